#pragma once

#include <chrono>
#include <optional>

#include <keelson/core/clock.h>
#include <keelson/core/result.h>

#include "plan/planner.h"

namespace keelson::etcd {

/// A call to etcd that timed out may be applied all the same, and then the next plan has no need of
/// it. This remembers the step until its effect shows, so that it still gets its event.
class Unanswered {
 public:
  /// An effect that shows later than this is taken for someone else's doing.
  static constexpr std::chrono::minutes patience{1};

  /// Call it for each try.
  void note(const plan::Step& step, const Result<>& taken, Instant now);
  /// Gives the step once, if the answer of a member with a quorum shows its effect.
  [[nodiscard]] std::optional<plan::Step> take_if_done(const plan::Answer& witness, Instant now);

 private:
  std::optional<plan::Step> step_;
  Instant tried_at_;
};

}  // namespace keelson::etcd
