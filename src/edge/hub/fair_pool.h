#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace keelson::edge::hub {

struct PoolLimits {
  int threads = 32;
  // For each node. Jobs and bytes count until they have run.
  std::size_t running = 4;
  std::size_t jobs = 128;
  std::size_t bytes = std::size_t{8} << 20;
  std::size_t all_bytes = std::size_t{64} << 20;
};

/// Threads that take the nodes in turn, so that one with much to say delays only itself. A node's
/// jobs start in order. Thread-safe. Jobs that still wait when it is destroyed never run.
class FairPool {
 public:
  using Job = std::function<void(const std::stop_token&)>;

  explicit FairPool(PoolLimits limits);
  ~FairPool();

  /// False past a limit.
  [[nodiscard]] bool add(const std::string& node, std::size_t bytes, Job job);

 private:
  struct Share {
    std::deque<std::pair<std::size_t, Job>> waiting;
    std::size_t running = 0;
    std::size_t bytes = 0;
    bool has_turn = false;
  };
  using Shares = std::map<std::string, Share>;

  void work(const std::stop_token& stop);
  bool await_turn(std::condition_variable_any& bell, std::unique_lock<std::mutex>& lock,
                  const std::stop_token& stop);
  void offer_turn(Shares::iterator share);

  const PoolLimits limits_;
  std::mutex mutex_;
  // The last to fall idle is woken first. A thread keeps the stack and the buffers that it has
  // used, so a quiet hub should use the same few.
  std::vector<std::condition_variable_any*> idle_;
  Shares shares_;
  std::deque<Shares::iterator> turns_;
  std::size_t bytes_ = 0;
  std::vector<std::jthread> threads_;
};

}  // namespace keelson::edge::hub
