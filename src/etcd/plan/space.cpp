// Gives back the space in members' databases.

#include <algorithm>

#include "plan/planning.h"

namespace keelson::etcd::plan {

bool Planning::clear_no_space() {
  if (!survey_.no_space()) return false;
  // Writes fail anyway, so a member that stays down doesn't hold this up.
  for (const KnownMember& member : record_.members) {
    if (!survey_.healthy(member) && !down_for(member, patience)) return true;
  }
  const int witness = *survey_.witness();
  const std::int64_t revision = seen_.at(witness).revision.value_or(0);
  const Step compact{.kind = Kind::compact,
                     .through = witness,
                     .revision = revision,
                     .reason = "Compacted",
                     .message = "The database is full: dropped the history before revision " +
                                std::to_string(revision),
                     .warning = true};
  if (!record_.clearing) return change(compact, Activity::none);

  const Member* next = nullptr;
  const std::int64_t roomy = goal_.quota_bytes / 20 * 19;
  std::int64_t largest = 0;
  for (const Member& member : record_.members) {
    // A learner can't be defragmented.
    if (member.learner || !survey_.healthy(member)) continue;
    largest = std::max(largest, seen_.at(member.ordinal).answer->db_size);
    if (std::ranges::count(record_.clearing->defragmented, member.ordinal) != 0) continue;
    if (next == nullptr || survey_.leads(*next)) next = &member;
  }
  if (next != nullptr) return defragment(*next);
  // It would raise the alarm again, and joining anew gives it a compact copy.
  if (const KnownMember* learner = survey_.learner();
      learner != nullptr && largest < roomy && survey_.healthy(*learner) &&
      seen_.at(learner->ordinal).answer->db_size >= roomy) {
    return remove(*learner, "its database is full", Activity::recovering);
  }

  if (largest < roomy) {
    return change({.kind = Kind::disarm,
                   .through = witness,
                   .reason = "SpaceCleared",
                   .message = "Cleared the NOSPACE alarm: writes work again"},
                  Activity::none);
  }
  // Keys have been deleted since.
  if (revision > record_.clearing->revision && seen_.now - record_.clearing->began >= patience) {
    return change(compact, Activity::none);
  }
  return hold(
      {"DatabaseFull", "the live keys fill the quota of " + std::to_string(goal_.quota_bytes) +
                           " bytes. Delete some, or raise quota-backend-bytes in extraArgs"});
}

bool Planning::defragment_bloated() {
  if (goal_.defragment_above == 0 || !survey_.settled()) return false;
  const Member* next = nullptr;
  for (const Member& member : record_.members) {
    const Answer& answer = *seen_.at(member.ordinal).answer;
    const std::int64_t unused = answer.db_size - answer.db_size_in_use;
    if (member.learner || unused < std::max(goal_.defragment_above, answer.db_size_in_use))
      continue;
    if (next == nullptr || survey_.leads(*next)) next = &member;
  }
  return next != nullptr && defragment(*next);
}

bool Planning::defragment(const Member& member) {
  if (survey_.leads(member) && move_leadership_from(member, Activity::none)) return true;
  return change({.kind = Kind::defragment,
                 .ordinal = member.ordinal,
                 .through = member.ordinal,
                 .reason = "Defragmented",
                 .message = "Defragmented " + survey_.name(member.ordinal) + pause_note(member)},
                Activity::none);
}

}  // namespace keelson::etcd::plan
