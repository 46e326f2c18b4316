#include <list>
#include <mutex>

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <keelson/runtime/metrics.h>

namespace keelson {
namespace {

template <class Series>
Series& series_as(const std::shared_ptr<void>& series) {
  return *static_cast<Series*>(series.get());
}

}  // namespace

void Counter::add(double amount) const {
  if (series_) series_as<prometheus::Counter>(series_).Increment(amount);
}

double Counter::value() const {
  return series_ ? series_as<prometheus::Counter>(series_).Value() : 0;
}

void Gauge::set(double value) const {
  if (series_) series_as<prometheus::Gauge>(series_).Set(value);
}

void Gauge::add(double amount) const {
  if (series_) series_as<prometheus::Gauge>(series_).Increment(amount);
}

double Gauge::value() const { return series_ ? series_as<prometheus::Gauge>(series_).Value() : 0; }

void Histogram::observe(double value) const {
  if (series_) series_as<prometheus::Histogram>(series_).Observe(value);
}

struct Metrics::State {
  prometheus::Registry registry;
  std::mutex mutex;
  std::list<std::function<void(std::string&)>> sources;
};

Metrics::Metrics() : state_(std::make_shared<State>()) {}

Counter Metrics::counter(const std::string& name, const std::string& help,
                         const Labels& labels) const {
  auto& family = prometheus::BuildCounter().Name(name).Help(help).Register(state_->registry);
  Counter handle;
  handle.series_ = {state_, &family.Add(labels)};
  return handle;
}

Gauge Metrics::gauge(const std::string& name, const std::string& help, const Labels& labels) const {
  auto& family = prometheus::BuildGauge().Name(name).Help(help).Register(state_->registry);
  Gauge handle;
  handle.series_ = {state_, &family.Add(labels)};
  return handle;
}

Histogram Metrics::histogram(const std::string& name, const std::string& help, const Labels& labels,
                             const std::vector<double>& buckets) const {
  static const std::vector<double> seconds{0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                           0.5,   1,     2.5,  5,     10,   30,  60};
  auto& family = prometheus::BuildHistogram().Name(name).Help(help).Register(state_->registry);
  Histogram handle;
  handle.series_ = {state_, &family.Add(labels, buckets.empty() ? seconds : buckets)};
  return handle;
}

std::shared_ptr<void> Metrics::before_scrape(std::function<void()> refresh) const {
  return add_source([refresh = std::move(refresh)](std::string& /*text*/) { refresh(); });
}

std::shared_ptr<void> Metrics::add_source(std::function<void(std::string&)> append) const {
  std::unique_lock lock(state_->mutex);
  const auto entry = state_->sources.insert(state_->sources.end(), std::move(append));
  lock.unlock();
  return {&*entry, [state = state_, entry](void*) {
            const std::lock_guard erasing(state->mutex);
            state->sources.erase(entry);
          }};
}

std::string Metrics::text() const {
  std::string more;
  {
    const std::lock_guard lock(state_->mutex);
    for (const auto& append : state_->sources) append(more);
  }
  return prometheus::TextSerializer().Serialize(state_->registry.Collect()) + more;
}

}  // namespace keelson
