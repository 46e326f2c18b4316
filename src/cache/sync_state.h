#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <stop_token>

#include <keelson/core/clock.h>
#include <keelson/core/result.h>

namespace keelson::detail {

/// How a watcher is doing, for those who ask or wait. Thread-safe.
class SyncState {
 public:
  void listed();
  void failed(const Error& error);
  void recovered();
  void count_event() { events_.fetch_add(1, std::memory_order_relaxed); }

  /// As Informer::wait_synced, whose `timeout` runs out at `deadline`.
  Result<> wait(Clock& clock, Duration timeout, Instant deadline, const std::stop_token& stop);

  [[nodiscard]] std::optional<Error> last_error() const;
  [[nodiscard]] std::uint64_t lists() const { return lists_; }
  [[nodiscard]] std::uint64_t events() const { return events_; }
  [[nodiscard]] std::uint64_t failures() const { return failures_; }

 private:
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::optional<Error> error_;
  std::uint64_t reported_ = 0;  // The number of failures when wait() last returned one.
  std::atomic<std::uint64_t> lists_ = 0;
  std::atomic<std::uint64_t> events_ = 0;
  std::atomic<std::uint64_t> failures_ = 0;
};

}  // namespace keelson::detail
