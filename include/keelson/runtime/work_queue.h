#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <keelson/core/backoff.h>
#include <keelson/core/clock.h>
#include <keelson/core/key.h>
#include <keelson/runtime/metrics.h>

namespace keelson {

struct WorkQueueOptions {
  Backoff backoff{
      .initial = std::chrono::milliseconds(5), .limit = std::chrono::seconds(1000), .jitter = 0};
  Clock* clock = nullptr;          ///< Null: the system's.
  std::optional<Metrics> metrics;  ///< Where to report `workqueue_*`.
  std::string name;                ///< Labels those metrics.
};

/// Keys that need work, first come first served. It holds a key once, never hands it to two
/// workers at a time, and hands it out again if it was added while being worked on. Thread-safe.
class WorkQueue {
 public:
  explicit WorkQueue(const WorkQueueOptions& options = {});
  WorkQueue(const WorkQueue&) = delete;
  WorkQueue& operator=(const WorkQueue&) = delete;
  ~WorkQueue();

  void add(const Key& key);
  /// A key has one timer: of two delays, the one that ends first holds.
  void add_after(const Key& key, Duration delay);
  /// Counts a failure, and adds the key after a delay that grows with each. Returns the delay.
  Duration retry(const Key& key);
  /// Resets the key's count of failures.
  void forget(const Key& key);

  /// Waits for a key, which the caller must pass to `done`. Nothing, once `stop` has fired.
  [[nodiscard]] std::optional<Key> take(const std::stop_token& stop);
  /// The same without waiting.
  [[nodiscard]] std::optional<Key> try_take();
  void done(const Key& key);

  /// The keys that could be taken now.
  [[nodiscard]] std::size_t size() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keelson
