#include <algorithm>
#include <cassert>
#include <deque>
#include <map>
#include <unordered_map>

#include <keelson/runtime/work_queue.h>

namespace keelson {
namespace {

double in_seconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

struct QueueMetrics {
  QueueMetrics() = default;
  QueueMetrics(const Metrics& all, const Metrics::Labels& labels)
      : depth(all.gauge("workqueue_depth", "Keys that wait for a worker.", labels)),
        adds(all.counter("workqueue_adds_total", "Keys added that weren't waiting yet.", labels)),
        retries(all.counter("workqueue_retries_total", "Keys added after a failure.", labels)),
        waited(all.histogram("workqueue_queue_duration_seconds", "How long keys waited.", labels)),
        worked(all.histogram("workqueue_work_duration_seconds", "How long work took.", labels)),
        unfinished(all.gauge("workqueue_unfinished_work_seconds",
                             "The summed age of work in progress.", labels)),
        longest(all.gauge("workqueue_longest_running_processor_seconds",
                          "The age of the oldest work in progress.", labels)) {}

  Gauge depth;
  Counter adds;
  Counter retries;
  Histogram waited;
  Histogram worked;
  Gauge unfinished;
  Gauge longest;
};

}  // namespace

struct WorkQueue::State {
  using Timers = std::multimap<Instant, Key>;

  explicit State(const WorkQueueOptions& options)
      : clock(options.clock != nullptr ? *options.clock : Clock::system()),
        backoff(options.backoff) {}

  // All of these need the mutex.

  void add(const Key& key) {
    if (!wanted.try_emplace(key, clock.now()).second) return;
    metrics.adds.add();
    if (!active.contains(key)) make_ready(key);
  }

  void make_ready(const Key& key) {
    ready.push_back(key);
    changed.notify_one();
  }

  void add_at(const Key& key, Instant due) {
    const auto [timer, fresh] = timer_of.try_emplace(key);
    if (!fresh && timer->second->first <= due) return;
    if (!fresh) timers.erase(timer->second);
    timer->second = timers.emplace(due, key);
    // Every idle worker sleeps until the first timer.
    if (timer->second == timers.begin()) changed.notify_all();
  }

  [[nodiscard]] Instant first_due() const {
    return timers.empty() ? Instant::max() : timers.begin()->first;
  }

  void fire_timers() {
    while (!timers.empty() && first_due() <= clock.now()) {
      const auto timer = timers.extract(timers.begin());
      timer_of.erase(timer.mapped());
      add(timer.mapped());
    }
  }

  std::optional<Key> pop() {
    fire_timers();
    if (ready.empty()) return std::nullopt;
    Key key = std::move(ready.front());
    ready.pop_front();
    const Instant now = clock.now();
    metrics.waited.observe(in_seconds(now - wanted.extract(key).mapped()));
    active.emplace(key, now);
    return key;
  }

  void refresh_gauges() {
    fire_timers();
    Duration total{};
    Duration longest{};
    const Instant now = clock.now();
    for (const auto& [key, since] : active) {
      total += now - since;
      longest = std::max(longest, now - since);
    }
    metrics.depth.set(static_cast<double>(wanted.size()));
    metrics.unfinished.set(in_seconds(total));
    metrics.longest.set(in_seconds(longest));
  }

  Clock& clock;
  Backoff backoff;
  std::mutex mutex;
  std::condition_variable_any changed;
  std::unordered_map<Key, Instant> wanted;  // Added, and not taken since.
  std::unordered_map<Key, Instant> active;  // Taken, and not done.
  std::deque<Key> ready;                    // Wanted, and not active.
  Timers timers;
  std::unordered_map<Key, Timers::iterator> timer_of;
  std::unordered_map<Key, int> failures;
  QueueMetrics metrics;
  std::shared_ptr<void> scrape_hook;
};

WorkQueue::WorkQueue(const WorkQueueOptions& options) : state_(std::make_unique<State>(options)) {
  if (!options.metrics) return;
  state_->metrics = {*options.metrics, {{"name", options.name}, {"controller", options.name}}};
  state_->scrape_hook = options.metrics->before_scrape([state = state_.get()] {
    const std::lock_guard lock(state->mutex);
    state->refresh_gauges();
  });
}

WorkQueue::~WorkQueue() = default;

void WorkQueue::add(const Key& key) {
  const std::lock_guard lock(state_->mutex);
  state_->add(key);
}

void WorkQueue::add_after(const Key& key, Duration delay) {
  const std::lock_guard lock(state_->mutex);
  if (delay <= Duration::zero()) {
    state_->add(key);
  } else {
    state_->add_at(key, state_->clock.after(delay));
  }
}

Duration WorkQueue::retry(const Key& key) {
  const std::lock_guard lock(state_->mutex);
  int& failures = state_->failures[key];
  failures = std::min(failures + 1, 64);
  const Duration delay = state_->backoff.delay(failures);
  state_->metrics.retries.add();
  state_->add_at(key, state_->clock.after(delay));
  return delay;
}

void WorkQueue::forget(const Key& key) {
  const std::lock_guard lock(state_->mutex);
  state_->failures.erase(key);
}

std::optional<Key> WorkQueue::take(const std::stop_token& stop) {
  State& state = *state_;
  std::unique_lock lock(state.mutex);
  while (!stop.stop_requested()) {
    if (auto key = state.pop()) return key;
    const Instant due = state.first_due();
    state.clock.wait_until(state.changed, lock, due, stop,
                           [&] { return !state.ready.empty() || state.first_due() < due; });
  }
  // The signal for a key may have been spent on this worker.
  if (!state.ready.empty()) state.changed.notify_one();
  return std::nullopt;
}

std::optional<Key> WorkQueue::try_take() {
  const std::lock_guard lock(state_->mutex);
  return state_->pop();
}

void WorkQueue::done(const Key& key) {
  const std::lock_guard lock(state_->mutex);
  const auto taken = state_->active.extract(key);
  assert(taken && "done() takes a key from take(), once");
  if (!taken) return;
  state_->metrics.worked.observe(in_seconds(state_->clock.now() - taken.mapped()));
  if (state_->wanted.contains(key)) state_->make_ready(key);
}

std::size_t WorkQueue::size() const {
  const std::lock_guard lock(state_->mutex);
  state_->fire_timers();
  return state_->ready.size();
}

}  // namespace keelson
