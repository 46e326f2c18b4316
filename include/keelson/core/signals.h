#pragma once

#include <stop_token>
#include <thread>

namespace keelson {

/// While it lives, SIGINT, SIGTERM and SIGHUP request a stop instead of ending the process. A
/// second Ctrl-C or SIGTERM ends it at once. Under nohup, SIGHUP stays ignored.
/// Several may exist at a time, on any threads; each of them sees the signal.
class StopOnSignal {
 public:
  StopOnSignal();
  StopOnSignal(const StopOnSignal&) = delete;
  StopOnSignal& operator=(const StopOnSignal&) = delete;
  ~StopOnSignal();

  /// Its callbacks run on an ordinary thread, not in a signal handler.
  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }

 private:
  std::stop_source source_;
  int leave_ = -1;
  std::thread watcher_;
};

}  // namespace keelson
