#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

namespace keelson {

// Handles to one series each. They are cheap to copy and thread-safe, and may outlive their
// registry. A default one does nothing.

class Counter {
 public:
  void add(double amount = 1) const;
  [[nodiscard]] double value() const;

 private:
  friend class Metrics;
  std::shared_ptr<void> series_;
};

class Gauge {
 public:
  void set(double value) const;
  void add(double amount) const;
  [[nodiscard]] double value() const;

 private:
  friend class Metrics;
  std::shared_ptr<void> series_;
};

class Histogram {
 public:
  void observe(double value) const;

 private:
  friend class Metrics;
  std::shared_ptr<void> series_;
};

/// A registry of Prometheus metrics. Thread-safe; copies share it.
///
/// The same name and labels give the same series, which is never removed: keep the values of
/// labels few. A name that isn't valid, or is in use for another type, throws
/// `std::invalid_argument`.
class Metrics {
 public:
  using Labels = std::map<std::string, std::string>;

  Metrics();

  [[nodiscard]] Counter counter(const std::string& name, const std::string& help,
                                const Labels& labels = {}) const;
  [[nodiscard]] Gauge gauge(const std::string& name, const std::string& help,
                            const Labels& labels = {}) const;
  /// `buckets` are upper bounds, ascending. The default suits seconds, from 1 ms to a minute.
  [[nodiscard]] Histogram histogram(const std::string& name, const std::string& help,
                                    const Labels& labels = {},
                                    const std::vector<double>& buckets = {}) const;

  /// Runs `refresh` before each scrape, for gauges that are computed on demand. Once the result is
  /// destroyed, it isn't running and won't run again.
  [[nodiscard]] std::shared_ptr<void> before_scrape(std::function<void()> refresh) const;

  /// For series that come and go: at each scrape, `append` adds whole families of other names to
  /// the text. The result works as that of `before_scrape`.
  [[nodiscard]] std::shared_ptr<void> add_source(std::function<void(std::string&)> append) const;

  /// Every series, in the text format that `/metrics` serves.
  [[nodiscard]] std::string text() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace keelson
