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
                     .through = {witness},
                     .revision = revision,
                     .reason = "Compacted",
                     .message = "The database is full: dropped the history before revision " +
                                std::to_string(revision),
                     .warning = true};
  if (!record_.clearing) return change(compact, Activity::none);

  // Until it restarts, a member raises the alarm by the quota that it started with.
  const auto quota_of = [&](const Member& member) {
    const std::int64_t own = seen_.at(member.ordinal).pod->quota_bytes;
    return own != 0 ? own : goal_.quota_bytes;
  };
  const auto is_full = [&](const Member& member) {
    return seen_.at(member.ordinal).answer->db_size >= quota_of(member) / 20 * 19;
  };
  const Member* next = nullptr;
  const Member* full = nullptr;
  for (const Member& member : record_.members) {
    // A learner can't be defragmented.
    if (member.learner || !survey_.healthy(member)) continue;
    if (is_full(member)) full = &member;
    if (std::ranges::count(record_.clearing->defragmented, member.ordinal) != 0) continue;
    if (next == nullptr || survey_.leads(*next)) next = &member;
  }
  if (next != nullptr) return defragment(*next);
  // It would raise the alarm again, and joining anew gives it a compact copy.
  if (const KnownMember* learner = survey_.learner();
      learner != nullptr && full == nullptr && survey_.healthy(*learner) && is_full(*learner)) {
    return remove(*learner, "its database is full", Activity::recovering);
  }

  if (full == nullptr) {
    return change({.kind = Kind::disarm,
                   .through = {witness},
                   .reason = "SpaceCleared",
                   .message = "Cleared the NOSPACE alarm: writes work again"},
                  Activity::none);
  }
  // Keys have been deleted since.
  if (revision > record_.clearing->revision && seen_.now - record_.clearing->began >= patience) {
    return change(compact, Activity::none);
  }
  hold({"DatabaseFull", "the live keys fill the quota of " + std::to_string(quota_of(*full)) +
                            " bytes. Delete some, or raise quota-backend-bytes in extraArgs"});
  // Other changes go on: a larger quota takes a roll.
  return false;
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
                 .through = {member.ordinal},
                 .reason = "Defragmented",
                 .message = "Defragmented " + survey_.name(member.ordinal) + pause_note(member)},
                Activity::none);
}

}  // namespace keelson::etcd::plan
