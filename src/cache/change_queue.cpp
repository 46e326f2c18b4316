#include "change_queue.h"

namespace keelson::detail {

void ChangeQueue::push(const Key& key, const Change& change) {
  const std::lock_guard lock(mutex_);
  ++pushed_;
  if (merged_.empty() && ordered_.size() < limit_) {
    ordered_.push_back({change, pushed_});
  } else if (const auto [at, fresh] = merged_.try_emplace(key, change); !fresh) {
    Change& net = at->second;
    if (net.before && !net.gone) net.gone = change.gone;
    net.after = change.after;
    if (!net.before && !net.after) merged_.erase(at);
  }
  arrived_.notify_one();
}

std::optional<Change> ChangeQueue::next(const std::stop_token& stop,
                                        std::optional<std::uint64_t> up_to) {
  std::unique_lock lock(mutex_);
  handled_ = taken_;
  progressed_.notify_all();
  const auto done = [&] { return up_to && taken_ >= *up_to; };
  while (ordered_.empty() && !done()) {
    if (!arrived_.wait(lock, stop, [this] { return pushed_ > taken_; })) return std::nullopt;
    if (ordered_.empty()) release_merged();
  }
  if (done() || stop.stop_requested()) return std::nullopt;
  Entry entry = std::move(ordered_.front());
  ordered_.pop_front();
  taken_ = entry.covers;
  return std::move(entry.change);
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
