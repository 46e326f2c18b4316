#include <algorithm>
#include <atomic>
#include <list>

#include <keelson/core/clock.h>

namespace keelson {
namespace {

class SystemClock final : public Clock {
 public:
  [[nodiscard]] Instant now() const override { return std::chrono::steady_clock::now(); }
  [[nodiscard]] Time wall() const override { return std::chrono::system_clock::now(); }

  bool wait_until(std::condition_variable_any& changed, std::unique_lock<std::mutex>& lock,
                  Instant deadline, const std::stop_token& stop,
                  const std::function<bool()>& ready) override {
    if (deadline == Instant::max()) return changed.wait(lock, stop, std::cref(ready));
    return changed.wait_until(lock, stop, deadline, std::cref(ready));
  }
};

// Lets a waiter give up its own lock and the clock's in one step, so it misses neither's signal.
struct BothLocks {
  std::unique_lock<std::mutex>& outer;
  std::unique_lock<std::mutex>& inner;

  void lock() {
    outer.lock();
    inner.lock();
  }
  void unlock() {
    inner.unlock();
    outer.unlock();
  }
};

}  // namespace

Clock& Clock::system() {
  static auto* const clock = new SystemClock();
  return *clock;
}

bool Clock::sleep_until(Instant deadline, const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  wait_until(never, lock, deadline, stop, [] { return false; });
  return !stop.stop_requested();
}

bool Clock::sleep_for(Duration duration, const std::stop_token& stop) {
  return sleep_until(after(duration), stop);
}

Instant Clock::after(Duration duration) const {
  const Instant start = now();
  return duration >= Instant::max() - start ? Instant::max() : start + duration;
}

struct ManualClock::State {
  struct Waiter {
    std::condition_variable_any* changed;
    Instant deadline;
  };

  Time start;
  std::atomic<Duration> elapsed{Duration::zero()};
  std::mutex mutex;
  std::condition_variable waiter_came;
  std::list<Waiter> waiters;
};

ManualClock::ManualClock() : ManualClock(Time(std::chrono::seconds(1'704'067'200))) {}
ManualClock::ManualClock(Time start) : state_(std::make_unique<State>()) { state_->start = start; }
ManualClock::~ManualClock() = default;

// Well past zero, so that a default Instant lies in the past as it does on a real clock.
Instant ManualClock::now() const {
  return Instant(std::chrono::hours(24)) + state_->elapsed.load();
}
Time ManualClock::wall() const { return state_->start + state_->elapsed.load(); }

void ManualClock::advance(Duration duration) {
  const std::lock_guard lock(state_->mutex);
  state_->elapsed = state_->elapsed.load() + duration;
  for (const State::Waiter& waiter : state_->waiters) {
    if (waiter.deadline <= now()) waiter.changed->notify_all();
  }
}

bool ManualClock::await_sleepers(std::size_t count) {
  std::unique_lock lock(state_->mutex);
  return state_->waiter_came.wait_for(lock, std::chrono::seconds(30), [&] {
    const auto asleep = std::ranges::count_if(state_->waiters, [&](const State::Waiter& waiter) {
      return waiter.deadline > now() && waiter.deadline != Instant::max();
    });
    return static_cast<std::size_t>(asleep) >= count;
  });
}

bool ManualClock::wait_until(std::condition_variable_any& changed,
                             std::unique_lock<std::mutex>& lock, Instant deadline,
                             const std::stop_token& stop, const std::function<bool()>& ready) {
  std::unique_lock own(state_->mutex);
  const auto waiter = state_->waiters.insert(state_->waiters.end(), {&changed, deadline});
  state_->waiter_came.notify_all();
  BothLocks both{lock, own};
  changed.wait(both, stop, [&] { return now() >= deadline || ready(); });
  state_->waiters.erase(waiter);
  return ready();
}

}  // namespace keelson
