#include "plan/survey.h"

#include <algorithm>

namespace keelson::etcd::plan {
namespace {

// Members aren't asked at one instant, so a learner that keeps up still seems to lag a little.
constexpr std::uint64_t learner_slack = 1000;

bool same_members(const std::vector<Member>& a, const std::vector<Member>& b) {
  return std::ranges::is_permutation(a, b, {}, &Member::id, &Member::id);
}

}  // namespace

const KnownMember* Record::find(int ordinal) const {
  const auto found = std::ranges::find(members, ordinal, &Member::ordinal);
  return found == members.end() ? nullptr : &*found;
}

Version Record::oldest_version() const {
  Version oldest;
  for (const KnownMember& member : members) {
    if (member.version && (!oldest || member.version < oldest)) oldest = member.version;
  }
  return oldest;
}

Survey::Survey(const Goal& goal, const Record& record, const Observation& seen)
    : goal_(goal), record_(record), seen_(seen) {
  find_witness();
}

// A pod's address may have passed to a member of another cluster, which has other peer URLs.
bool Survey::proves_quorum(int ordinal) const {
  const Slot& slot = seen_.at(ordinal);
  if (!slot.answer || (slot.volume && !current(ordinal))) return false;
  const auto self = std::ranges::find(slot.answer->members, slot.answer->id, &Member::id);
  const MemberId marked = slot.volume ? slot.volume->mark.member : 0;
  return self != slot.answer->members.end() && self->ordinal == ordinal &&
         (marked == 0 || marked == self->id);
}

// Volumes are deleted on the word of the witness, so a list that may be a rival's is not believed.
void Survey::find_witness() {
  std::optional<int> best;
  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    const Slot& slot = seen_.at(ordinal);
    if (!proves_quorum(ordinal)) continue;
    if (best && !same_members(seen_.at(*best).answer->members, slot.answer->members)) {
      dispute_ = name(*best) + " and " + name(ordinal) +
                 " each have a quorum, but list different members. If that lasts, they are two "
                 "clusters: delete the claims and pods of the one that you don't want";
      return;
    }
    if (!best || slot.answer->id == slot.answer->leader) best = ordinal;
  }
  if (!best) return;
  if (const auto vanished = vanished_from(seen_.at(*best).answer->members)) {
    dispute_ = name(*best) + " says that it is the only member, but the operator never removed " +
               name(*vanished) + ". If " + name(*best) + " has the data that you want, delete " +
               claim(*vanished) + " and its pod";
    return;
  }
  witness_ = best;
}

// A cluster that was founded anew has one member, and can have the same IDs as the first.
std::optional<int> Survey::vanished_from(const std::vector<Member>& list) const {
  if (list.size() != 1) return std::nullopt;
  for (const KnownMember& member : record_.members) {
    if (member.ordinal < 0 || member.ordinal == list.front().ordinal) continue;
    if (!member.learner && !member.leaving && !lost(member)) return member.ordinal;
  }
  return std::nullopt;
}

int Survey::epoch() const {
  int newest = std::max(1, record_.epoch);
  for (const Slot& slot : seen_.slots) {
    if (slot.volume) newest = std::max(newest, slot.volume->mark.epoch);
  }
  return newest;
}

bool Survey::current(int ordinal) const {
  const auto& volume = seen_.at(ordinal).volume;
  return volume && std::max(1, volume->mark.epoch) == epoch();
}

bool Survey::healthy(const Member& member) const {
  if (!witness_ || member.ordinal < 0) return false;
  const Slot& slot = seen_.at(member.ordinal);
  if (!slot.pod || slot.pod->deleting || !slot.answer || slot.answer->id != member.id) return false;
  if (!member.learner) return proves_quorum(member.ordinal);
  return member.started && slot.answer->leader != 0 &&
         slot.answer->applied + learner_slack >= seen_.at(*witness_).answer->applied;
}

bool Survey::steady(const Member& member) const {
  if (!healthy(member)) return false;
  const Pod& pod = *seen_.at(member.ordinal).pod;
  // An alarm may fail every pod's probe, and only a restart raises the quota.
  const bool ready = pod.ready || no_space();
  return pod.start == Start::resume && (member.learner || (ready && pod.serving));
}

bool Survey::lost(const Member& member) const {
  if (member.ordinal < 0) return false;
  const Slot& slot = seen_.at(member.ordinal);
  // The volume says whose it is, whether or not something runs on it.
  if (slot.volume && slot.volume->mark.member != 0 && slot.volume->mark.member != member.id) {
    return true;
  }
  if (slot.revision) return false;
  if (slot.pod && slot.pod->no_data) return true;
  if (slot.pod && slot.pod->ready) return false;
  if (!slot.volume) return member.started || !member.learner;
  return slot.volume->deleting || slot.volume->lost;
}

bool Survey::retrying(const Member& member) const {
  if (member.ordinal < 0) return false;
  const Slot& slot = seen_.at(member.ordinal);
  return slot.pod && slot.pod->retrying && !slot.pod->ready && !slot.revision && !lost(member);
}

bool Survey::doomed(const Member& member) const {
  if (member.ordinal < 0) return false;
  const Slot& slot = seen_.at(member.ordinal);
  return slot.pod &&
         (slot.pod->diskless || !slot.volume || slot.volume->deleting || slot.volume->lost);
}

bool Survey::outdated(const Member& member) const {
  if (member.ordinal < 0) return false;
  const auto& pod = seen_.at(member.ordinal).pod;
  return pod && pod->outdated;
}

bool Survey::leads(const Member& member) const {
  return witness_ && seen_.at(*witness_).answer->leader == member.id;
}

int Survey::voters() const {
  return static_cast<int>(std::ranges::count(record_.members, false, &Member::learner));
}

int Survey::healthy_voters() const {
  return static_cast<int>(std::ranges::count_if(
      record_.members, [&](const Member& member) { return !member.learner && healthy(member); }));
}

const KnownMember* Survey::learner() const {
  const auto found = std::ranges::find(record_.members, true, &Member::learner);
  return found == record_.members.end() ? nullptr : &*found;
}

bool Survey::has_stranger() const {
  return std::ranges::any_of(record_.members,
                             [](const Member& member) { return member.ordinal < 0; });
}

bool Survey::hopeless() const {
  if (witness_ || !dispute_.empty() || record_.members.empty()) return false;
  const auto too_few = [&](bool promoted) {
    int lead = 0;
    for (const KnownMember& member : record_.members) {
      if (member.learner && !(promoted && member.promoting)) continue;
      lead += lost(member) || retrying(member) ? -1 : 1;
    }
    return lead <= 0;
  };
  return too_few(false) || too_few(true);
}

bool Survey::no_space() const { return witness_ && seen_.at(*witness_).answer->no_space; }

bool Survey::corrupt() const {
  return std::ranges::any_of(seen_.slots,
                             [](const Slot& slot) { return slot.answer && slot.answer->corrupt; });
}

bool Survey::complete() const {
  return std::ssize(record_.members) == goal_.size &&
         std::ranges::all_of(record_.members, [&](const Member& member) {
           return member.ordinal >= 0 && member.ordinal < goal_.size &&
                  (!member.learner || member.ordinal == goal_.learner);
         });
}

bool Survey::up_to_date() const {
  return std::ranges::none_of(record_.members, [&](const Member& member) {
    return outdated(member) || (goal_.peer_tls && !member.peer_tls);
  });
}

bool Survey::settled() const {
  return complete() && up_to_date() &&
         std::ranges::all_of(record_.members, [&](const Member& member) {
           return steady(member) && !doomed(member);
         });
}

std::string Survey::name(int ordinal) const {
  return goal_.name + "-etcd-" + std::to_string(ordinal);
}

}  // namespace keelson::etcd::plan
