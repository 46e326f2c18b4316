// Restarts of members on their data: to heal them, and to roll out a new spec.

#include <algorithm>

#include "plan/planning.h"

namespace keelson::etcd::plan {

// Pods of the spec have been tried, and none of them runs.
bool Planning::new_pods_fail() const {
  bool tried = false;
  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    const Slot& slot = seen_.at(ordinal);
    const KnownMember* member = record_.find(ordinal);
    if (member != nullptr ? survey_.lost(*member) : record_.epoch != 0) continue;
    // Nothing can join without a quorum, whatever its pod is like.
    if (member != nullptr && !member->started && !survey_.witness()) continue;
    if (!slot.pod) {
      tried = tried || survey_.current(ordinal);
    } else if (!slot.pod->outdated && !slot.pod->no_data) {
      if (slot.revision) return false;
      tried = true;
    }
  }
  return tried;
}

const KnownMember* Planning::unsteady_voter() const {
  const auto found = std::ranges::find_if(record_.members, [&](const Member& member) {
    return !member.learner && !survey_.steady(member);
  });
  return found == record_.members.end() ? nullptr : &*found;
}

std::string Planning::pause_note(const Member& member) const {
  if (member.learner || survey_.voters() > 2) return {};
  return survey_.voters() == 1 ? ". It is the only voter, so writes pause meanwhile"
                               : ". There are only two voters, so writes pause meanwhile";
}

// A pod that neither we nor its kubelet find healthy adds nothing to a quorum. This also runs
// without one, so that a corrected spec brings a cluster back.
bool Planning::restart_failing() {
  const bool stopping = std::ranges::any_of(seen_.slots, [](const Slot& slot) {
    return slot.pod && slot.pod->deleting && !slot.pod->overdue;
  });
  if (stopping || seen_.rewriting || !version_obstacle().empty()) return false;
  const Duration hang =
      (goal_.replace_after == Duration::zero() ? Goal{}.replace_after : goal_.replace_after) / 2;

  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    const Slot& slot = seen_.at(ordinal);
    const KnownMember* member = record_.find(ordinal);
    if (!slot.pod || slot.pod->deleting || slot.pod->finished) continue;
    // It gives its metrics but takes no call: it trusts an authority that has expired or gone.
    const bool shuts_us_out =
        slot.pod->outdated && slot.revision && !slot.answer &&
        (!survey_.witness() || survey_.healthy_voters() >= quorum_of(survey_.voters()));
    if (slot.pod->ready && !shuts_us_out) continue;
    if (!survey_.current(ordinal) || slot.volume->deleting || slot.pod->diskless) continue;
    if (member != nullptr ? survey_.healthy(*member) || survey_.lost(*member)
                          : record_.epoch != 0) {
      continue;
    }
    // One that runs may only be waiting for the others.
    const auto since =
        member != nullptr && member->down_since ? member->down_since : record_.quorum_lost;
    const Duration waited = seen_.now - std::max(since.value_or(Time{}), slot.pod->created);
    const bool mendable =
        slot.pod->outdated && !new_pods_fail() && (!slot.revision || waited >= patience / 3);
    const bool hung = survey_.witness() && waited >= hang && !slot.pod->outdated &&
                      !(member->learner && slot.answer);
    if (!mendable && !hung) continue;
    return change({.kind = Kind::stop_pod,
                   .ordinal = ordinal,
                   .reason = "MemberRestarted",
                   .message = "Restarting " + survey_.name(ordinal) + " on its data: " +
                              (mendable ? "it doesn't answer, and its pod is out of date"
                                        : "it has been down for " + format_duration(hang)),
                   .warning = !mendable},
                  mendable ? Activity::upgrading : Activity::none);
  }
  return false;
}

bool Planning::roll() {
  if (survey_.up_to_date()) return false;
  // Peer URLs move to TLS once every pod has the certificate to call them with.
  const bool restarting = std::ranges::any_of(
      record_.members, [&](const Member& member) { return survey_.outdated(member); });
  // The highest ordinal first, the leader last, and a learner's URL after the voters'.
  const auto rank = [&](const Member& member) {
    return !restarting && member.learner ? 2 : survey_.leads(member) ? 1 : 0;
  };
  const KnownMember* next = nullptr;
  for (const KnownMember& member : record_.members) {
    if (restarting ? !survey_.outdated(member) : member.peer_tls) continue;
    if (survey_.doomed(member) || seen_.at(member.ordinal).pod.value_or(Pod{}).deleting) continue;
    if (next == nullptr || rank(member) <= rank(*next)) next = &member;
  }
  if (next == nullptr) return false;
  const std::string name = survey_.name(next->ordinal);

  if (const std::string obstacle = version_obstacle(); !obstacle.empty()) {
    hold({"VersionRefused", obstacle});
    return false;
  }
  const KnownMember* waiting = unsteady_voter();
  // A learner that fails with the new pod is a warning to heed.
  const KnownMember* learner = survey_.learner();
  if (waiting == nullptr && learner != nullptr && learner != next && !survey_.healthy(*learner) &&
      (new_pods_fail() || !down_for(*learner, patience))) {
    waiting = learner;
  }
  if (waiting != nullptr) {
    const bool stuck = down_for(*waiting, patience);
    hold({"WouldLoseQuorum",
          "no other member is restarted until " + survey_.name(waiting->ordinal) + " is healthy",
          !stuck});
    return !stuck;
  }
  if (survey_.leads(*next) && move_leadership_from(*next, Activity::upgrading)) return true;

  if (restarting) {
    const std::string note = pause_note(*next);
    return change({.kind = Kind::stop_pod,
                   .ordinal = next->ordinal,
                   .reason = note.empty() ? "MemberRestarted" : "WritesPaused",
                   .message = "Restarting " + name + " to bring it up to date" + note,
                   .warning = !note.empty()},
                  Activity::upgrading);
  }
  // Before 3.5.31, changing a learner's URL makes it a voter.
  if (next->learner) return remove(*next, "it has to join again with TLS", Activity::upgrading);
  return change({.kind = Kind::secure_peer,
                 .ordinal = next->ordinal,
                 .member = next->id,
                 .through = {*survey_.witness()},
                 .reason = "PeerSecured",
                 .message = "Moved the peer URL of " + name + " to https"},
                Activity::upgrading);
}

}  // namespace keelson::etcd::plan
