// A cluster without a quorum, and starting again from a snapshot.

#include <algorithm>
#include <utility>

#include "plan/planning.h"

namespace keelson::etcd::plan {
namespace {

Outcome& outcome_of_seeding(Record& record) {
  return record.seeding->rebuild ? record.rebuild : record.restore;
}

}  // namespace

// Nothing is deleted here but pods whose volumes stay.
void Planning::run_without_quorum() {
  for (const KnownMember& member : record_.members) {
    if (member.ordinal >= 0) tend(member);
  }
  if (!survey_.dispute().empty()) {
    record_.hopeless_since.reset();
    hold({"MembershipDisputed", survey_.dispute()});
    return;
  }
  if (survey_.hopeless()) {
    consider_rebuild();
  } else {
    record_.hopeless_since.reset();
    hold({"NoQuorum",
          "too few voters answer, and the operator waits for them to return on their data. If a "
          "volume is gone for good, delete its claim",
          seen_.now - *record_.quorum_lost < patience});
  }
  if (!record_.seeding) restart_failing();
}

void Planning::consider_rebuild() {
  const std::optional<Time> since = std::exchange(record_.hopeless_since, std::nullopt);
  const auto wait = [&](const std::string& why) {
    hold({"QuorumLost", "too few voters have their data for a quorum. " + why});
  };
  if (!goal_.rebuild_from_survivor && !goal_.rebuild_from_backup) {
    return wait("Nothing was deleted. Restore a backup, or set spec.healing.rebuildFrom");
  }
  if (survey_.has_stranger())
    return wait("A member that the operator can't stop rules out a rebuild");

  const Member* freshest = nullptr;
  const Member* retrying = nullptr;
  for (const Member& member : record_.members) {
    const Slot& slot = seen_.at(member.ordinal);
    if (survey_.lost(member) || (member.learner && !member.started && !slot.revision)) continue;
    // It keeps the clock running, or a long wait would start afresh with each turn of a crash loop.
    if (survey_.retrying(member)) {
      retrying = &member;
      continue;
    }
    // It may hold the latest writes, and it may yet form a quorum if the record is one step behind.
    if (!slot.revision) {
      return wait("The rebuild waits for " + survey_.name(member.ordinal) +
                  " to run. If its volume is gone too, delete its claim");
    }
    // An empty store is at revision 1.
    if (member.learner && *slot.revision <= 1) continue;
    if (survey_.doomed(member)) {
      return wait("A rebuild would stop " + survey_.name(member.ordinal) +
                  ", whose volume would go with its pod. Copy its data, and delete the pod");
    }
    if (freshest == nullptr || *slot.revision > *seen_.at(freshest->ordinal).revision) {
      freshest = &member;
    }
  }

  if (goal_.rebuild_from_backup && seen_.backups_unknown) {
    return wait("The rebuild waits until the backups can be listed");
  }
  const bool has_backup = goal_.rebuild_from_backup && seen_.backup;
  const bool from_survivor = goal_.rebuild_from_survivor && freshest != nullptr &&
                             !(has_backup && seen_.backup->epoch == record_.epoch &&
                               seen_.backup->revision > *seen_.at(freshest->ordinal).revision);
  if (!from_survivor && !has_backup) {
    return wait(goal_.rebuild_from_backup ? "There is no verified backup to rebuild from"
                                          : "No member with data is left. Restore a backup");
  }
  record_.hopeless_since = since.value_or(seen_.now);
  // What failed once is tried again, but not at once.
  const bool failed =
      !record_.rebuild.id.empty() && record_.rebuild.phase == Outcome::Phase::failed;
  const Duration delay = failed ? std::max(goal_.rebuild_after, patience) : goal_.rebuild_after;
  if (seen_.now - *record_.hopeless_since < delay || !record_.spent_job.empty()) {
    return wait("The rebuild begins at " + format_time(std::chrono::time_point_cast<Time::duration>(
                                               *record_.hopeless_since + delay)));
  }
  if (retrying != nullptr) {
    return wait("The rebuild waits to see whether " + survey_.name(retrying->ordinal) +
                " finds its data this time");
  }

  Source source = from_survivor ? Source{} : seen_.backup->source;
  const auto second = std::chrono::floor<std::chrono::seconds>(seen_.now.time_since_epoch());
  source.id = "rebuild-" + std::to_string(record_.epoch) + "-" + std::to_string(second.count());
  if (from_survivor) {
    source.description = "the database of " + survey_.name(freshest->ordinal) + " at revision " +
                         std::to_string(*seen_.at(freshest->ordinal).revision);
  }
  begin_seeding(std::move(source), from_survivor ? freshest->ordinal : first_voter(), true);
}

// The record must say so before the first pod is stopped, so this pass does nothing else.
void Planning::begin_seeding(Source source, int ordinal, bool rebuild) {
  plan_.chores.clear();
  record_.seeding = {.source = std::move(source),
                     .rebuild = rebuild,
                     .ordinal = ordinal,
                     .epoch = survey_.epoch() + 1,
                     .peer_tls = goal_.peer_tls};
  record_.hopeless_since.reset();
  const Source& from = record_.seeding->source;
  outcome_of_seeding(record_) = {
      .id = from.id, .message = "Stopping every member, to start again from " + from.description};
}

void Planning::seed() {
  const Seeding& seeding = *record_.seeding;
  const Slot& slot = seen_.at(seeding.ordinal);
  if (slot.volume && slot.volume->mark.folder == seeding.folder()) return commit_seeding();

  // Once the commit may be on its way, there is no going back.
  if (seeding.stage != Seeding::Stage::succeeded) {
    if (!seeding.rebuild && (!seen_.restore || seen_.restore->id != seeding.source.id)) {
      return give_up_seeding(record_, "the request was withdrawn");
    }
    if (seeding.rebuild && survey_.witness()) return give_up_seeding(record_, "the quorum is back");
    if (seeding.rebuild && !goal_.rebuild_from_survivor && !goal_.rebuild_from_backup) {
      return give_up_seeding(record_, "spec.healing.rebuildFrom was turned off");
    }
  }
  const bool usable = slot.volume && !slot.volume->deleting && !slot.volume->lost;
  if (!usable && (seeding.stage != Seeding::Stage::stopping || seeding.source.location.is_null())) {
    return give_up_seeding(record_, "claim " + survey_.claim(seeding.ordinal) + " has gone");
  }
  if (stop_for_seeding()) return;

  if (seeding.stage == Seeding::Stage::succeeded) {
    // This one write is the commit: from then on, the other volumes are of an earlier epoch.
    chore({.kind = Kind::mark_volume,
           .ordinal = seeding.ordinal,
           .mark = {.epoch = seeding.epoch, .folder = seeding.folder()}});
    return;
  }
  record_.seeding->stage = Seeding::Stage::running;
  Outcome& outcome = outcome_of_seeding(record_);
  outcome.phase = Outcome::Phase::seeding;
  outcome.message = "Restoring " + seeding.source.description;
  hold({"Seeding", "a Job is restoring " + seeding.source.description, true});
  chore({.kind = Kind::run_seed_job,
         .ordinal = seeding.ordinal,
         .mark = slot.volume->mark,
         .peer_tls = seeding.peer_tls});
}

// Says whether there is more to do before the Job may run.
bool Planning::stop_for_seeding() {
  bool busy = false;
  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    const Slot& slot = seen_.at(ordinal);
    if (slot.pod) {
      busy = true;
      if (!slot.pod->deleting) chore({.kind = Kind::stop_pod, .ordinal = ordinal});
      // Forcing it out could leave an old member serving beside the new cluster.
      hold({"Stopping",
            "waiting for pod " + survey_.name(ordinal) + " to stop" +
                (slot.pod->overdue ? ". If its node is off for good, delete the node" : ""),
            !slot.pod->overdue});
    }
  }
  if (busy) return true;

  const int ordinal = record_.seeding->ordinal;
  const auto& volume = seen_.at(ordinal).volume;
  if (!volume) {
    chore({.kind = Kind::create_volume, .ordinal = ordinal, .mark = {.epoch = survey_.epoch()}});
  } else if (volume->lost && !volume->deleting) {
    chore({.kind = Kind::delete_volume, .ordinal = ordinal});
  }
  return !volume || volume->deleting || volume->lost;
}

void Planning::commit_seeding() {
  const Seeding seeding = *record_.seeding;
  Outcome& outcome = outcome_of_seeding(record_);
  outcome.phase = Outcome::Phase::seeding;
  outcome.message = "Started again from " + seeding.source.description;
  if (seeding.rebuild && record_.quorum_lost) {
    outcome.message += ". Any write after that is lost. The quorum was first missed at " +
                       format_time(*record_.quorum_lost);
  }
  if (!seeding.note.empty()) outcome.message += ". " + seeding.note;

  KnownMember founder;
  founder.ordinal = seeding.ordinal;
  founder.started = true;
  founder.peer_tls = seeding.peer_tls;
  record_.activity = record_.epoch == 0 ? Activity::creating : Activity::recovering;
  record_.epoch = seeding.epoch;
  record_.members = {founder};
  record_.quorum_lost = seen_.now;
  record_.clearing.reset();
  record_.spent_job = seeding.source.id;
  record_.seeding.reset();
}

void give_up_seeding(Record& record, const std::string& why) {
  Outcome& outcome = outcome_of_seeding(record);
  outcome.phase = Outcome::Phase::failed;
  outcome.message = "Gave up starting again from " + record.seeding->source.description +
                    ", and left the members' data as it was: " + why;
  record.spent_job = record.seeding->source.id;
  record.seeding.reset();
}

void note_seed_job_ended(Record& record, bool succeeded, const std::string& message) {
  if (!succeeded) return give_up_seeding(record, message);
  record.seeding->stage = Seeding::Stage::succeeded;
  record.seeding->note = message;
}

}  // namespace keelson::etcd::plan
