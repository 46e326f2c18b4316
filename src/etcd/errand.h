#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <stop_token>
#include <thread>
#include <utility>

#include <keelson/core/result.h>

#include "plan/planner.h"

namespace keelson::etcd {

/// A step that may take minutes, on a thread of its own, so that passes go on and the status stays
/// true. Destroying it cancels the work, and waits for that.
class Errand {
 public:
  Errand(plan::Step step, std::function<Result<>(const std::stop_token&)> work)
      : step_(std::move(step)),
        thread_([this, call = std::move(work)](const std::stop_token& stop) {
          result_ = call(stop);
          ended_ = true;
        }) {}

  [[nodiscard]] const plan::Step& step() const { return step_; }
  /// Nothing until it has ended. It doesn't wait.
  [[nodiscard]] std::optional<Result<>> outcome() const {
    if (!ended_) return std::nullopt;
    return result_;
  }

 private:
  plan::Step step_;
  Result<> result_;
  std::atomic<bool> ended_ = false;
  std::jthread thread_;  // Last, so that it is joined first.
};

}  // namespace keelson::etcd
