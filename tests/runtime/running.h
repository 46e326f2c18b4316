#pragma once

#include <atomic>
#include <thread>

#include <keelson/runtime/manager.h>

namespace keelson::test {

/// Runs something in the background until it ends, is stopped, or goes out of scope.
class Running {
 public:
  explicit Running(std::function<Result<>(std::stop_token)> run)
      : thread_([this, run = std::move(run)](std::stop_token stop) {
          result_ = run(stop);
          ended_ = true;
        }) {}
  explicit Running(Manager& manager)
      : Running([&manager](std::stop_token stop) { return manager.run(stop); }) {}

  [[nodiscard]] bool ended() const { return ended_; }
  void request_stop() { thread_.request_stop(); }

  /// `ok`, or the error's text.
  std::string stop() {
    thread_.request_stop();
    thread_.join();
    return result_ ? "ok" : result_.error().text();
  }

 private:
  Result<> result_;
  std::atomic<bool> ended_ = false;
  std::jthread thread_;
};

}  // namespace keelson::test
