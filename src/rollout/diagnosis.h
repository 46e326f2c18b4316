#pragma once

// When a pod counts as broken.

#include <optional>
#include <string_view>

#include "facts.h"
#include "recovery_policy.h"

namespace keelson::rollout {

/// kube-sharding's `badReason`.
enum class BadReason {
  none = 0,
  lost = 1,
  dead = 2,
  resource_not_match = 3,
  process_not_match = 4,
  not_ready = 5,
  reclaim = 6,
  release = 7,
};

/// A pod that is still as it is now at `time` is broken.
struct Deadline {
  BadReason reason = BadReason::none;
  Time time;
  std::string_view why;
};

/// The earliest, or nothing for a pod that owes nothing. `healthy` is its HTTP checker's verdict.
std::optional<Deadline> deadline_of(const PodFacts& pod, const RecoveryPolicy& policy,
                                    bool healthy);

}  // namespace keelson::rollout
