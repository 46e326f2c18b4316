#include "change_queue.h"

namespace keelson::detail {

void ChangeQueue::push(const Key& key, const Change& change) {
  std::unique_lock lock(mutex_);
  ++pushed_;
  if (merged_.empty() && ordered_.size() < limit_) {
    ordered_.push_back({change, pushed_});
  } else if (const auto [at, fresh] = merged_.try_emplace(key, change); !fresh) {
    Change& net = at->second;
    if (net.before && !net.gone) net.gone = change.gone;
    net.after = change.after;
    if (!net.before && !net.after) merged_.erase(at);
  }
  if (napping_) return;
  lock.unlock();
  arrived_.notify();
}

std::optional<Change> ChangeQueue::next(const std::stop_token& stop,
                                        std::optional<std::uint64_t> up_to) {
  std::unique_lock lock(mutex_);
  handled_ = taken_;
  progressed_.notify_all();
  const auto done = [&] { return up_to && taken_ >= *up_to; };
  while (ordered_.empty() && !done()) {
    if (!await_push(lock, stop)) return std::nullopt;
    if (ordered_.empty()) release_merged();
  }
  if (done() || stop.stop_requested()) return std::nullopt;
  Entry entry = std::move(ordered_.front());
  ordered_.pop_front();
  taken_ = entry.covers;
  return std::move(entry.change);
}

// Waking for each object of a list would cost more than storing it. So a consumer that keeps being
// woken at once takes short naps instead, until one brings nothing.
bool ChangeQueue::await_push(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  using Steady = std::chrono::steady_clock;
  constexpr auto at_once = std::chrono::microseconds(250);
  constexpr auto nap = std::chrono::milliseconds(5);
  constexpr int most_short_waits = 8;

  const auto pushed = [this] { return pushed_ > taken_; };
  if (pushed()) return true;
  if (short_waits_ >= most_short_waits) {
    napping_ = true;
    const bool brought = arrived_.wait_until(lock, stop, Steady::now() + nap, pushed);
    napping_ = false;
    if (brought) return true;
    short_waits_ = 0;
  }
  const auto began = Steady::now();
  if (!arrived_.wait_until(lock, stop, Steady::time_point::max(), pushed)) return false;
  short_waits_ = Steady::now() - began < at_once ? short_waits_ + 1 : 0;
  return true;
}

void ChangeQueue::release_merged() {
  for (auto& [key, change] : merged_) ordered_.push_back({std::move(change), taken_});
  merged_.clear();
  if (!ordered_.empty()) {
    ordered_.back().covers = pushed_;
    return;
  }
  handled_ = taken_ = pushed_;  // They all cancelled out.
  progressed_.notify_all();
}

bool ChangeQueue::wait_caught_up(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const std::uint64_t wanted = pushed_;
  return progressed_.wait(lock, stop, [&] { return handled_ >= wanted; });
}

std::size_t ChangeQueue::size() const {
  const std::lock_guard lock(mutex_);
  return ordered_.size() + merged_.size();
}

std::uint64_t ChangeQueue::pushed() const {
  const std::lock_guard lock(mutex_);
  return pushed_;
}

}  // namespace keelson::detail
