#include "hub/fair_pool.h"

#include <algorithm>
#include <utility>

namespace keelson::edge::hub {

FairPool::FairPool(PoolLimits limits) : limits_(limits) {
  for (int started = 0; started < limits_.threads; ++started) {
    threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }
}

// All at once, or those that are joined last would start further jobs meanwhile.
FairPool::~FairPool() {
  for (std::jthread& thread : threads_) thread.request_stop();
}

bool FairPool::add(const std::string& node, std::size_t bytes, Job job) {
  const std::lock_guard lock(mutex_);
  if (bytes > limits_.bytes || bytes_ + bytes > limits_.all_bytes) return false;
  const auto at = shares_.try_emplace(node).first;
  Share& share = at->second;
  if (share.waiting.size() + share.running >= limits_.jobs || share.bytes + bytes > limits_.bytes) {
    return false;
  }
  share.waiting.emplace_back(bytes, std::move(job));
  share.bytes += bytes;
  bytes_ += bytes;
  offer_turn(at);
  return true;
}

void FairPool::work(const std::stop_token& stop) {
  std::condition_variable_any bell;
  std::unique_lock lock(mutex_);
  while (await_turn(bell, lock, stop)) {
    const auto at = turns_.front();
    turns_.pop_front();
    Share& share = at->second;
    auto [bytes, job] = std::move(share.waiting.front());
    share.waiting.pop_front();
    share.has_turn = false;
    ++share.running;
    offer_turn(at);

    lock.unlock();
    std::exchange(job, nullptr)(stop);
    lock.lock();

    --share.running;
    share.bytes -= bytes;
    bytes_ -= bytes;
    offer_turn(at);
    if (share.running == 0 && share.waiting.empty()) shares_.erase(at);
  }
}

bool FairPool::await_turn(std::condition_variable_any& bell, std::unique_lock<std::mutex>& lock,
                          const std::stop_token& stop) {
  while (turns_.empty() && !stop.stop_requested()) {
    idle_.push_back(&bell);
    bell.wait(lock, stop, [&] { return std::ranges::find(idle_, &bell) == idle_.end(); });
    std::erase(idle_, &bell);
  }
  return !stop.stop_requested();
}

void FairPool::offer_turn(Shares::iterator share) {
  Share& its = share->second;
  if (its.has_turn || its.waiting.empty() || its.running >= limits_.running) return;
  its.has_turn = true;
  turns_.push_back(share);
  if (idle_.empty()) return;
  idle_.back()->notify_one();
  idle_.pop_back();
}

}  // namespace keelson::edge::hub
