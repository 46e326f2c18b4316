// Who joins and who leaves. All of it runs with a quorum, on the list that the witness just gave.

#include <algorithm>
#include <tuple>

#include "plan/planning.h"

namespace keelson::etcd::plan {

// A lone member whose volume is going needs a second to hand its data to.
int Planning::size() const {
  const KnownMember* first = record_.find(0);
  return goal_.size == 1 && first != nullptr && !first->learner && survey_.doomed(*first)
             ? 2
             : goal_.size;
}

// etcd allows one learner, so the one that stays a learner joins last.
std::optional<int> Planning::next_to_join() const {
  for (int ordinal = 0; ordinal < size(); ++ordinal) {
    if (ordinal != goal_.learner && record_.find(ordinal) == nullptr) return ordinal;
  }
  if (goal_.learner && record_.find(*goal_.learner) == nullptr) return goal_.learner;
  return std::nullopt;
}

// The witness first. It is asked about itself only if there is nobody else.
std::vector<int> Planning::voters_to_ask_about(int subject) const {
  const int witness = *survey_.witness();
  std::vector<int> ordinals;
  for (const KnownMember& member : record_.members) {
    if (member.ordinal == witness || member.ordinal == subject) continue;
    if (!member.learner && survey_.healthy(member)) ordinals.push_back(member.ordinal);
  }
  if (witness != subject || ordinals.empty()) ordinals.insert(ordinals.begin(), witness);
  return ordinals;
}

bool Planning::drop_failed() {
  for (const KnownMember& member : record_.members) {
    if (survey_.healthy(member)) continue;
    const Slot& slot = seen_.at(member.ordinal);
    // A replacement would fail as well if the fault is in the spec. The kubelet's word guards
    // against a member that only the operator can't reach.
    const bool given_up = goal_.replace_after != Duration::zero() &&
                          down_for(member, goal_.replace_after) &&
                          !(slot.pod && slot.pod->ready && !slot.pod->deleting) &&
                          !(member.learner && slot.answer && slot.answer->id == member.id) &&
                          !(new_pods_fail() && !survey_.outdated(member));
    if (survey_.lost(member)) {
      if (remove(member, "its data is gone", Activity::recovering)) return true;
    } else if (member.ordinal >= size()) {
      if (remove(member, "the cluster is shrinking", Activity::scaling)) return true;
    } else if (given_up) {
      const std::string why = "it has been down for " + format_duration(goal_.replace_after);
      if (remove(member, why, Activity::recovering)) return true;
    }
  }
  return false;
}

bool Planning::settle_learner() {
  const KnownMember* learner = survey_.learner();
  if (learner == nullptr) return false;
  const std::string name = survey_.name(learner->ordinal);
  if (learner->ordinal >= size()) {
    return remove(*learner, "the cluster is shrinking", Activity::scaling);
  }
  if (survey_.doomed(*learner) && learner->started) {
    return remove(*learner, "its volume is being deleted", Activity::recovering);
  }
  if (learner->ordinal == goal_.learner) {
    if (!next_to_join()) return false;
    return remove(*learner, "etcd allows one learner, and a voter has to join first",
                  Activity::scaling);
  }
  // etcd 3.4 would promote a learner that has never started.
  if (survey_.steady(*learner)) {
    std::ranges::find(record_.members, learner->id, &Member::id)->promoting = true;
    return change({.kind = Kind::promote,
                   .ordinal = learner->ordinal,
                   .member = learner->id,
                   .through = {*survey_.witness()},
                   .reason = "MemberPromoted",
                   .message = name + " has caught up, and now votes"},
                  Activity::scaling);
  }
  const bool stuck = down_for(*learner, patience);
  hold({"LearnerCatchingUp", "waiting for " + name + " to start and catch up", !stuck});
  return !stuck;
}

bool Planning::grow() {
  const auto ordinal = next_to_join();
  if (!ordinal || survey_.learner() != nullptr) return false;
  const std::string name = survey_.name(*ordinal);
  const Slot& slot = seen_.at(*ordinal);
  if (slot.pod || slot.volume) {
    hold({"ClearingMember", "waiting for the old pod and claim of " + name + " to go", true});
    return false;
  }
  if (const KnownMember* waiting = unsteady_voter()) {
    hold({"VoterUnhealthy",
          name + " can't join until " + survey_.name(waiting->ordinal) + " is healthy",
          !down_for(*waiting, patience)});
    return false;
  }
  if (const std::string obstacle = version_obstacle(); !obstacle.empty()) {
    hold({"VersionRefused", obstacle});
    return false;
  }
  // Until one member listens with TLS, some may lack the certificate to call such a peer.
  const bool peer_tls = goal_.peer_tls && std::ranges::any_of(record_.members, &Member::peer_tls);
  return change({.kind = Kind::add_learner,
                 .ordinal = *ordinal,
                 .through = voters_to_ask_about(*ordinal),
                 .peer_tls = peer_tls,
                 .reason = "MemberAdded",
                 .message = "Added " + name + " as a learner"},
                Activity::scaling);
}

// Healthy voters leave only once all that should join have a vote.
bool Planning::shrink() {
  const KnownMember* learner = survey_.learner();
  if (next_to_join() || (learner != nullptr && learner->ordinal != goal_.learner)) return false;
  for (const KnownMember& member : record_.members) {
    if (survey_.doomed(member) && !member.learner) {
      return remove(member, "its volume is being deleted", Activity::recovering);
    }
  }
  const KnownMember& top = record_.members.back();
  return top.ordinal >= size() && remove(top, "the cluster is shrinking", Activity::scaling);
}

bool Planning::remove(const KnownMember& member, const std::string& why, Activity activity) {
  const std::string name = survey_.name(member.ordinal);
  if (!member.learner) {
    const int left = survey_.voters() - 1;
    const int healthy = survey_.healthy_voters() - (survey_.healthy(member) ? 1 : 0);
    if (healthy < quorum_of(left)) {
      hold({"WouldLoseQuorum", name + " should be removed, since " + why + ", but only " +
                                   std::to_string(healthy) + " of the other " +
                                   std::to_string(left) + " voters are healthy"});
      return false;
    }
    if (survey_.healthy(member)) {
      const auto serving = std::ranges::count_if(record_.members, [&](const Member& other) {
        return other.id != member.id && !other.learner && survey_.steady(other);
      });
      if (serving < quorum_of(left)) {
        hold({"VoterNotReady", name + " leaves once the other voters take clients", true});
        return false;
      }
      if (survey_.leads(member)) return move_leadership_from(member, activity);
    }
  }

  std::ranges::find(record_.members, member.id, &Member::id)->leaving = true;
  return change({.kind = Kind::remove_member,
                 .ordinal = member.ordinal,
                 .member = member.id,
                 .through = voters_to_ask_about(member.ordinal),
                 .reason = "MemberRemoved",
                 .message = "Removed " + name + ", since " + why,
                 .warning = activity == Activity::recovering},
                activity);
}

// To the voter that is least likely to be disturbed next.
bool Planning::move_leadership_from(const Member& member, Activity activity) {
  const auto drawbacks = [&](const Member& other) {
    return std::tuple(other.ordinal >= size(), survey_.doomed(other), survey_.outdated(other),
                      goal_.peer_tls && !other.peer_tls);
  };
  const Member* heir = nullptr;
  for (const Member& other : record_.members) {
    if (other.id == member.id || other.learner || !survey_.healthy(other)) continue;
    if (heir == nullptr || drawbacks(other) < drawbacks(*heir)) heir = &other;
  }
  if (heir == nullptr) return false;
  return change({.kind = Kind::move_leader,
                 .ordinal = heir->ordinal,
                 .member = heir->id,
                 .through = {member.ordinal},
                 .reason = "LeaderMoved",
                 .message = "Moved the leadership from " + survey_.name(member.ordinal) + " to " +
                            survey_.name(heir->ordinal)},
                activity);
}

}  // namespace keelson::etcd::plan
