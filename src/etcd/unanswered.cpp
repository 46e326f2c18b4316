#include "unanswered.h"

#include <algorithm>
#include <utility>

#include "rpc/client.h"

namespace keelson::etcd {
namespace {

bool shows_effect(const plan::Answer& witness, const plan::Step& step) {
  using Kind = plan::Step::Kind;
  const std::vector<plan::Member>& members = witness.members;
  const auto member = std::ranges::find(members, step.member, &plan::Member::id);
  const bool listed = member != members.end();
  switch (step.kind) {
    case Kind::add_learner:
      return std::ranges::count(members, step.ordinal, &plan::Member::ordinal) != 0;
    case Kind::promote:
      return listed && !member->learner;
    case Kind::remove_member:
      return !listed;
    case Kind::move_leader:
      return witness.leader == step.member;
    case Kind::secure_peer:
      return listed && member->peer_tls;
    case Kind::disarm:
      return !witness.no_space;
    default:
      return false;
  }
}

}  // namespace

void Unanswered::note(const plan::Step& step, const Result<>& taken, Instant now) {
  if (step.through.empty()) return;  // It doesn't call etcd.
  if (taken) {
    if (step_ && step_->kind == step.kind) step_.reset();
  } else if (rpc::refusal_of(taken.error()) == rpc::Refusal::other) {
    step_ = step;
    tried_at_ = now;
  }
}

std::optional<plan::Step> Unanswered::take_if_done(const plan::Answer& witness, Instant now) {
  if (now - tried_at_ > patience) step_.reset();
  if (!step_ || !shows_effect(witness, *step_)) return std::nullopt;
  return std::exchange(step_, std::nullopt);
}

}  // namespace keelson::etcd
