#pragma once

#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>

#include <keelson/core/key.h>
#include <keelson/core/wakeup.h>

#include "packed.h"

namespace keelson::detail {

/// What happened to one name. `gone` with `after` is an object replaced by another.
struct Change {
  Packed before;  ///< Null if the name was free.
  Packed gone;    ///< If the object of `before` was deleted, its final state.
  Packed after;   ///< Null if the name is now free.
};

/// Changes on their way to one subscription. Pushing never waits. Past `limit` it keeps one change
/// for each name, so its size depends on the number of objects and not on the number of events.
/// Thread-safe, for one consumer.
class ChangeQueue {
 public:
  explicit ChangeQueue(std::size_t limit) : limit_(limit) {}

  void push(const Key& key, const Change& change);

  /// Says that the last change has been handled, and waits for another. Nothing if stopped, or
  /// once `up_to` pushes have been handed over.
  std::optional<Change> next(const std::stop_token& stop, std::optional<std::uint64_t> up_to = {});

  /// Waits until all that has been pushed so far has been handled. False if stopped.
  bool wait_caught_up(const std::stop_token& stop);

  [[nodiscard]] std::size_t size() const;
  [[nodiscard]] std::uint64_t pushed() const;

 private:
  struct Entry {
    Change change;
    std::uint64_t covers = 0;  // Once this is handled, so are that many pushes.
  };

  bool await_push(std::unique_lock<std::mutex>& lock, const std::stop_token& stop);
  void release_merged();

  const std::size_t limit_;
  mutable std::mutex mutex_;
  Wakeup arrived_;
  std::condition_variable_any progressed_;
  std::deque<Entry> ordered_;
  std::map<Key, Change> merged_;  // All of it is later than all of `ordered_`.
  std::uint64_t pushed_ = 0;
  std::uint64_t taken_ = 0;
  std::uint64_t handled_ = 0;
  int short_waits_ = 0;  // In a row.
  bool napping_ = false;
};

}  // namespace keelson::detail
