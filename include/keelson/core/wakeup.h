#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>

// Not for users.
namespace keelson::detail {

/// A condition variable whose waits a stop token ends, for paths that every event takes.
/// `std::condition_variable_any` notifies under a mutex of its own, so the thread that it wakes
/// often blocks again at once. For the same reason, notify this after unlocking.
class Wakeup {
 public:
  using TimePoint = std::chrono::steady_clock::time_point;

  void notify() { changed_.notify_all(); }

  /// Returns `ready()`. `lock` is held on entry, on return and while `ready` runs.
  template <class Ready>
  bool wait_until(std::unique_lock<std::mutex>& lock, const std::stop_token& stop, TimePoint until,
                  const Ready& ready) {
    if (ready()) return true;
    std::mutex& mutex = *lock.mutex();
    lock.unlock();  // Making the callback may run it, and destroying it waits for it.
    {
      const std::stop_callback on_stop(stop, [&] {
        const std::lock_guard between_checks(mutex);
        notify();
      });
      std::unique_lock waiting(mutex);
      changed_.wait_until(waiting, until, [&] { return stop.stop_requested() || ready(); });
    }
    lock.lock();
    return ready();
  }

 private:
  std::condition_variable changed_;
};

}  // namespace keelson::detail
