#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include <keelson/net/http.h>

namespace keelson::net::detail {

using Task = std::function<void()>;

inline Deadline now() { return std::chrono::steady_clock::now(); }

/// A thread that takes no signals. They stay with the program's own threads, and a write to a
/// closed socket fails instead of raising SIGPIPE.
std::thread start_quiet_thread(const char* name, Task body);

/// The I/O thread, and all that the rest of this layer sees of Asio. Only `post` and `stop` may be
/// called from other threads. Once a Timer, Readiness or Lookup is destroyed, its tasks don't run.
class EventLoop {
 public:
  EventLoop();
  ~EventLoop();

  void post(Task task);
  /// Joins the thread. Tasks that have not run never will.
  void stop();

 private:
  friend class Timer;
  friend class Readiness;
  friend class Lookup;
  struct State;
  std::unique_ptr<State> state_;
};

class Timer {
 public:
  explicit Timer(EventLoop& loop);
  ~Timer();

  /// Replaces what was set before.
  void set(Deadline when, Task task);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Waits on a descriptor, which must outlive it. While a wait is pending, another in the same
/// direction is ignored.
class Readiness {
 public:
  Readiness(EventLoop& loop, int descriptor);
  ~Readiness();

  void when_readable(Task task);
  void when_writable(Task task);
  /// Keeps traffic from waking the thread until the next wait. Does nothing while one is pending.
  void rest();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// Finds the IP addresses of a host, off the I/O thread.
class Lookup {
 public:
  using Done = std::function<void(Result<std::vector<std::string>>)>;

  Lookup(EventLoop& loop, const std::string& host, Done done);
  ~Lookup();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace keelson::net::detail
