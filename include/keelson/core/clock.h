#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include <keelson/core/time.h>

namespace keelson {

/// The source of time, so that tests can drive it. Thread-safe. Whoever takes a `Clock&` needs it
/// to outlive them.
class Clock {
 public:
  Clock() = default;
  Clock(const Clock&) = delete;
  Clock& operator=(const Clock&) = delete;
  virtual ~Clock() = default;

  /// The machine's clock. It is never destroyed.
  [[nodiscard]] static Clock& system();

  /// Monotonic time.
  [[nodiscard]] virtual Instant now() const = 0;
  /// Calendar time, which may jump.
  [[nodiscard]] virtual Time wall() const = 0;

  /// Waits on `changed` until `ready()`, the deadline or a stop, and returns `ready()`. `lock` is
  /// held on entry, on return and while `ready` runs. `Instant::max()` means no deadline.
  virtual bool wait_until(std::condition_variable_any& changed, std::unique_lock<std::mutex>& lock,
                          Instant deadline, const std::stop_token& stop,
                          const std::function<bool()>& ready) = 0;

  /// False if stopped.
  bool sleep_until(Instant deadline, const std::stop_token& stop = {});
  bool sleep_for(Duration duration, const std::stop_token& stop = {});

  /// `now() + duration`, saturating, so that `Duration::max()` means never.
  [[nodiscard]] Instant after(Duration duration) const;
};

/// Stands still until a test moves it.
class ManualClock final : public Clock {
 public:
  /// Starts at 2024-01-01T00:00:00Z.
  ManualClock();
  explicit ManualClock(Time start);
  ~ManualClock() override;

  /// Moves both times and wakes whoever is due.
  void advance(Duration duration);

  /// Blocks until `count` threads wait for a deadline that is still ahead, so that the next
  /// `advance` can't slip in before they have read the time. False after 30 real seconds.
  [[nodiscard]] bool await_sleepers(std::size_t count = 1);

  [[nodiscard]] Instant now() const override;
  [[nodiscard]] Time wall() const override;
  bool wait_until(std::condition_variable_any& changed, std::unique_lock<std::mutex>& lock,
                  Instant deadline, const std::stop_token& stop,
                  const std::function<bool()>& ready) override;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keelson
