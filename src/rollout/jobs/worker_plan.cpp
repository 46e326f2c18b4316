#include "worker_plan.h"

#include <algorithm>

namespace keelson::rollout::jobs {
namespace {

using Strategy = RecoveryPolicy::Strategy;

Move either(Move first, Move second) { return first.act != Act::wait ? first : second; }

Move retire(const Situation& at, std::size_t index) {
  const PodState& pod = at.pods[index];
  if (pod.stage == Stage::leaving) return {};
  const bool never_routed = pod.stage == Stage::starting && pod.gate == Gate::none;
  if (at.graceful && pod.stage != Stage::finished && !never_routed) {
    if (pod.gate != Gate::draining) return {Act::set_gate, index, Gate::draining};
    if (!pod.stoppable) return {};
  }
  return pod.kept ? Move() : Move{Act::remove, index};
}

Move retire_others(const Situation& at, std::optional<std::size_t> spared) {
  Move move;
  for (std::size_t index = 0; index < at.pods.size(); ++index) {
    if (index != spared) move = either(move, retire(at, index));
  }
  return move;
}

Move update(const Situation& at, std::size_t index) {
  const PodState& pod = at.pods[index];
  const bool stays_routed = at.online && (pod.fit == Fit::quiet_update || !at.graceful);
  if (pod.stage == Stage::open || (pod.gate == Gate::updating && !stays_routed)) {
    const bool routed = stays_routed && pod.gate != Gate::offline;
    return {Act::set_gate, index, routed ? Gate::updating : Gate::draining};
  }
  return pod.stoppable ? Move{Act::update, index} : Move();
}

// Brings a pod that stays to its template, and into service.
Move tend(const Situation& at, std::size_t index) {
  const PodState& pod = at.pods[index];
  if (pod.stage == Stage::finished) return {};
  if (pod.fit == Fit::quiet_update || pod.fit == Fit::drained_update) return update(at, index);
  if (pod.needs_resize) return {Act::resize, index};

  const Gate open = at.online ? Gate::serving : Gate::offline;
  if (pod.stage != Stage::open) {
    if (pod.can_open) return {Act::set_gate, index, open};
    if (pod.gate == Gate::updating && !at.online) return {Act::set_gate, index, Gate::draining};
  } else if (pod.unhealthy) {
    return {Act::set_gate, index, Gate::draining};
  } else if ((pod.gate == Gate::offline) == at.online) {
    return {Act::set_gate, index, open};
  }
  if (pod.needs_promotion && index == at.current) return {Act::promote, index};
  return pod.needs_details ? Move{Act::send_details, index} : Move();
}

Cause cause_without_pod(const Situation& at) {
  if (at.cause != Cause::none) return at.cause;
  if (at.outcome == Outcome::not_begun) return Cause::outdated;
  if (at.recovery.strategy == Strategy::not_recover) return Cause::none;
  return at.recovery.covers_deletions() ? Cause::dead : Cause::broken;
}

Cause cause_of(const Situation& at) {
  if (at.reclaim || at.cause == Cause::reclaimed) return Cause::reclaimed;
  if (!at.current) return cause_without_pod(at);
  const PodState& pod = at.pods[*at.current];
  if (pod.stage == Stage::finished ? at.outcome == Outcome::not_begun
                                   : pod.fit == Fit::replacement) {
    return Cause::outdated;
  }
  if (at.recovery.strategy == Strategy::not_recover) return Cause::none;
  // A pod that crashes in a loop looks better now and then. Only serving again clears it.
  const bool was_ill = at.cause == Cause::broken || at.cause == Cause::dead;
  const bool relapsed = was_ill && !pod.serving && pod.fit == Fit::current;
  return std::max(pod.trouble, relapsed ? at.cause : Cause::none);
}

// Whether two of its pods must never run at once.
bool is_exclusive(const Situation& at) {
  return at.completes || at.recovery.strategy == Strategy::direct_release;
}

Decision replace(const Situation& at, Cause cause) {
  if (!at.current) {
    const bool room = at.pods.size() < (is_exclusive(at) ? 1U : 2U);
    return {either(retire_others(at, std::nullopt), room ? Move{Act::create} : Move()), cause};
  }
  const std::size_t index = *at.current;
  const PodState& pod = at.pods[index];
  const bool old_first = is_exclusive(at) || pod.stage == Stage::finished || !pod.scheduled ||
                         (cause == Cause::dead && at.recovery.strategy == Strategy::rebuild_dead);
  const Move own = old_first ? retire(at, index) : tend(at, index);
  if (at.pods.size() == 1) return {old_first ? own : either(own, {Act::create}), cause};

  const std::size_t other = 1 - index;
  const PodState& backup = at.pods[other];
  if (backup.dismissed || backup.stage == Stage::leaving || backup.trouble != Cause::none ||
      backup.fit == Fit::replacement) {
    return {either(retire(at, other), own), cause};
  }
  if (backup.available && backup.fit == Fit::current) return {.swap = true};
  return {either(tend(at, other), own), cause};
}

}  // namespace

Decision decide(const Situation& situation) {
  const Situation& at = situation;
  if (at.deleting) {
    // A pod on a node that doesn't answer may never go.
    const bool empty = std::ranges::all_of(at.pods, [](const PodState& pod) {
      return pod.stage == Stage::leaving && pod.unreachable;
    });
    return {empty ? Move{Act::let_go} : retire_others(at, std::nullopt), at.cause};
  }
  if (at.released) return {{Act::delete_worker}, at.cause};
  if (!at.valid) return {{}, at.cause};
  if (at.outcome == Outcome::succeeded) {
    return {at.reclaim ? Move{Act::clear_reclaim} : retire_others(at, at.current)};
  }

  const Cause cause = cause_of(at);
  if (at.reclaim) return {{Act::clear_reclaim}, cause};
  const bool out_of_quota = cause == Cause::dead && at.cause != Cause::dead && !at.quota_left;
  if (cause != Cause::none && !out_of_quota) return replace(at, cause);
  return {
      .move = either(at.current ? tend(at, *at.current) : Move(), retire_others(at, at.current)),
      .out_of_quota = out_of_quota};
}

}  // namespace keelson::rollout::jobs
