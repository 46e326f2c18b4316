#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "link/loop.h"
#include "link/sockets.h"

namespace keelson::edge {

/// The inside of a Loop. Tasks that have not run when it is destroyed never will.
class Poller {
 public:
  using Task = std::function<void()>;

  Poller(Descriptor epoll, Descriptor bell);
  ~Poller();

  // From any thread.

  void post(Task task);
  /// Waits until `task` has run on the loop's thread.
  void run(const Task& task);
  /// Runs what may block, such as looking up a name, on a second thread that starts when needed.
  void run_aside(Task task);

  // Only on the loop's thread.

  /// Calls `ready` for as long as the descriptor is ready in a way that `want` has asked for, or
  /// has failed, and perhaps at other times. Call `forget` before closing it.
  [[nodiscard]] Result<> watch(int descriptor, Task ready);
  void want(int descriptor, bool read, bool write);
  void forget(int descriptor);
  void at(Instant when, Task task);

  std::atomic<std::uint64_t> bytes_sent = 0;
  std::atomic<std::uint64_t> bytes_received = 0;
  std::atomic<std::size_t> bytes_unsent = 0;

 private:
  struct Watched {
    Task ready;
    std::uint32_t events = 0;
  };

  void turn();
  void serve_aside(const std::stop_token& stop);
  void ring() const;

  Descriptor epoll_;
  Descriptor bell_;
  std::unordered_map<int, Watched> watched_;
  std::multimap<Instant, Task> timers_;
  std::mutex mutex_;
  std::condition_variable_any aside_changed_;
  std::deque<Task> posted_;
  std::deque<Task> aside_;
  std::jthread aside_thread_;
  std::jthread thread_;
};

}  // namespace keelson::edge
