// Gives each member its volume and its pod, and clears away what former members have left.

#include "plan/planning.h"

namespace keelson::etcd::plan {

void Planning::tend(const KnownMember& member) {
  const int ordinal = member.ordinal;
  const Slot& slot = seen_.at(ordinal);
  const bool quorum = survey_.witness().has_value();
  const bool joining = member.learner && !member.started;
  const Mark mark{record_.epoch, member.id, slot.volume ? slot.volume->mark.folder : ""};

  if (slot.pod) tend_pod(member);
  if (survey_.lost(member) || (joining && !quorum)) return;

  if (!slot.volume) {
    if (joining) chore({.kind = Kind::create_volume, .ordinal = ordinal, .mark = mark});
  } else if (quorum && slot.volume->mark.member == 0) {
    chore({.kind = Kind::mark_volume, .ordinal = ordinal, .mark = mark});
  } else if (!joining) {
    start_on_data(ordinal, member.peer_tls, !member.learner && slot.volume->mark.member != 0);
  } else if (!slot.pod) {
    // Only a learner that has never run may start with nothing: a voter would forget its promises.
    chore({.kind = Kind::start_pod,
           .ordinal = ordinal,
           .member = member.id,
           .mark = mark,
           .start = Start::join,
           .peer_tls = member.peer_tls});
  }
}

void Planning::tend_pod(const KnownMember& member) {
  const int ordinal = member.ordinal;
  const Slot& slot = seen_.at(ordinal);
  const Pod& pod = *slot.pod;
  if (pod.deleting || clear_finished_pod(ordinal)) return;

  if (pod.start != Start::resume && (member.started || !member.learner)) {
    chore({.kind = Kind::seal_pod, .ordinal = ordinal});
  } else if (!survey_.witness()) {
    return;
  } else if (pod.owner == Pod::Owner::none) {
    chore({.kind = Kind::adopt_pod,
           .ordinal = ordinal,
           .reason = "Adopted",
           .message = "Took over pod " + survey_.name(ordinal)});
  } else if (member.learner) {
    if (pod.serving) chore({.kind = Kind::stop_serving, .ordinal = ordinal});
  } else if (!pod.serving && survey_.healthy(member) &&
             (!slot.volume || slot.volume->mark.member == member.id)) {
    // Clients come last, when neither the pod nor the volume can found a cluster any more.
    chore({.kind = Kind::serve, .ordinal = ordinal});
  }
}

// A quorum lists no member with this ordinal, and a removed ID can never return.
void Planning::clear_slot(int ordinal) {
  const Slot& slot = seen_.at(ordinal);
  if (slot.volume && slot.volume->mark.epoch == 0 && !slot.volume->deleting) {
    if (slot.pod && slot.pod->serving) chore({.kind = Kind::stop_serving, .ordinal = ordinal});
    if (ordinal < size()) {
      hold({"UnknownVolume", "claim " + survey_.claim(ordinal) +
                                 " belongs to no member, and the operator didn't make it. Delete "
                                 "it, so that a new member can take its name"});
    }
    return;
  }
  if (slot.pod && !slot.pod->deleting) {
    chore({.kind = Kind::stop_pod, .ordinal = ordinal});
  } else if (slot.pod && slot.pod->overdue) {
    chore({.kind = Kind::force_out_pod,
           .ordinal = ordinal,
           .reason = "PodForcedOut",
           .message = "Deleted pod " + survey_.name(ordinal) +
                      " without word from its node, since etcd has removed its member",
           .warning = true});
  }
  if (slot.volume && !slot.volume->deleting) {
    chore({.kind = Kind::delete_volume, .ordinal = ordinal});
  }
}

void Planning::start_on_data(int ordinal, bool peer_tls, bool serving) {
  const Slot& slot = seen_.at(ordinal);
  if (slot.pod || !survey_.current(ordinal) || slot.volume->deleting) return;
  chore({.kind = Kind::start_pod,
         .ordinal = ordinal,
         .mark = slot.volume->mark,
         .peer_tls = peer_tls,
         .serving = serving});
}

bool Planning::clear_finished_pod(int ordinal) {
  const auto& pod = seen_.at(ordinal).pod;
  if (!pod || !pod->finished || pod->deleting) return false;
  chore({.kind = Kind::stop_pod,
         .ordinal = ordinal,
         .reason = "MemberRestarted",
         .message = "Restarting " + survey_.name(ordinal) + " on its data: its pod has ended"});
  return true;
}

}  // namespace keelson::etcd::plan
