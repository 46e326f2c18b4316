#pragma once

#include <chrono>
#include <map>
#include <span>
#include <utility>

#include <keelson/core/clock.h>
#include <keelson/core/result.h>

#include "plan/planner.h"

namespace keelson::etcd {

/// Tells a refusal that passes by itself from one that should have, and hasn't.
class Refusals {
 public:
  static constexpr std::chrono::seconds patience{30};

  /// Whether the step has failed in a way that is not yet worth reporting. Call it for each try.
  [[nodiscard]] bool excuses(const plan::Step& step, const Result<>& taken, Instant now);
  /// For a try that went well, but leaves the step to be taken again.
  void forget(const plan::Step& step) { since_.erase({step.kind, step.ordinal}); }
  /// A step that is no longer wanted starts afresh if it is wanted again.
  void keep_only(std::span<const plan::Step> wanted);

 private:
  std::map<std::pair<plan::Step::Kind, int>, Instant> since_;  // By kind and ordinal.
};

}  // namespace keelson::etcd
