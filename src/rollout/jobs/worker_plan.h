#pragma once

// What to do next for a worker that has no RollingSet. Plain values: no object, no clock.

#include <cstdint>
#include <optional>
#include <vector>

#include "facts.h"
#include "recovery_policy.h"

namespace keelson::rollout::jobs {

/// What it takes to give a pod its worker's template.
enum class Fit : std::uint8_t { current, quiet_update, drained_update, replacement };

/// Why a pod is being replaced.
enum class Cause : std::uint8_t { none, outdated, reclaimed, broken, dead };

struct PodState {
  Stage stage = Stage::open;
  Gate gate = Gate::serving;
  Fit fit = Fit::current;
  Cause trouble = Cause::none;  ///< Or `broken` or `dead`.
  bool scheduled = true;
  bool serving = false;
  bool available = false;
  bool unhealthy = false;  ///< It has an HTTP checker, and fails that or is unready.
  bool can_open = false;
  bool stoppable = false;  ///< Its gate has been closed for long enough.
  bool kept = false;       ///< It is not to be deleted yet.
  bool dismissed = false;  ///< Another has taken its place for good.
  bool unreachable = false;
  // What its spec or metadata has yet to get.
  bool needs_resize = false;
  bool needs_details = false;
  bool needs_promotion = false;
};

/// What has come of the work that the spec describes now.
enum class Outcome : std::uint8_t { not_begun, begun, succeeded };

struct Situation {
  /// At most two: the one that the worker stands for, and a backup or one on its way out.
  std::vector<PodState> pods;
  std::optional<std::size_t> current;  ///< Never one that is leaving.
  Outcome outcome = Outcome::not_begun;
  Cause cause = Cause::none;  ///< On record.
  bool quota_left = true;

  bool deleting = false;
  bool released = false;
  bool reclaim = false;
  bool valid = true;
  bool completes = false;  ///< Its pod is meant to exit.
  bool online = true;
  bool graceful = true;
  RecoveryPolicy recovery;
};

enum class Act : std::uint8_t {
  wait,
  create,
  set_gate,
  update,
  resize,
  send_details,
  promote,
  remove,
  clear_reclaim,
  delete_worker,
  let_go,  ///< Remove the worker's finalizer.
};

struct Move {
  Act act = Act::wait;
  std::size_t pod = 0;
  Gate gate = Gate::none;

  bool operator==(const Move&) const = default;
};

/// `cause` and `swap` go on record before `move` is made.
struct Decision {
  Move move;
  Cause cause = Cause::none;
  bool swap = false;  ///< The other pod becomes the current one.
  bool out_of_quota = false;
};

Decision decide(const Situation& situation);

}  // namespace keelson::rollout::jobs
