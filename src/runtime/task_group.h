#pragma once

#include <functional>
#include <mutex>
#include <stop_token>
#include <string>
#include <thread>
#include <vector>

#include <keelson/core/result.h>

namespace keelson::detail {

/// Threads that stop together: when the parent's token fires, or when one of them fails.
class TaskGroup {
 public:
  explicit TaskGroup(const std::stop_token& parent);
  TaskGroup(const TaskGroup&) = delete;
  TaskGroup& operator=(const TaskGroup&) = delete;
  ~TaskGroup();

  /// `name`, unless empty, becomes the operation of the task's error.
  void start(std::string name, std::function<Result<>(std::stop_token)> task);

  /// Waits for the stop and then for every task, and gives the first failure. A task that merely
  /// reports the stop hasn't failed.
  [[nodiscard]] Result<> wait();

 private:
  std::stop_source source_;
  std::stop_callback<std::function<void()>> forward_;
  std::mutex mutex_;
  Result<> result_;
  std::vector<std::jthread> threads_;
};

}  // namespace keelson::detail
