#include "plan/planner.h"

#include <algorithm>
#include <utility>

#include "plan/planning.h"

namespace keelson::etcd::plan {
namespace {

// A volume from a later restore than the record knows shows that the record is an old copy.
Record unless_superseded(const Record& record, const Observation& seen) {
  const bool superseded = std::ranges::any_of(seen.slots, [&](const Slot& slot) {
    return slot.volume && slot.volume->mark.epoch > record.epoch;
  });
  if (record.epoch == 0 || record.seeding || !superseded) return record;
  return {.version = record.version, .restore = record.restore};
}

}  // namespace

Planning::Planning(const Goal& goal, const Record& record, const Observation& seen)
    : goal_(goal),
      seen_(seen),
      record_(unless_superseded(record, seen)),
      survey_(goal, record_, seen) {}

void Planning::take_note() {
  const auto witness = survey_.witness();
  if (!witness) {
    if (record_.epoch != 0 && !record_.quorum_lost) record_.quorum_lost = seen_.now;
    for (KnownMember& member : record_.members) member.down_since.reset();
    return;
  }
  record_.epoch = survey_.epoch();
  record_.quorum_lost.reset();
  record_.hopeless_since.reset();
  note_members(seen_.at(*witness).answer->members);
  if (!survey_.no_space()) record_.clearing.reset();
  if (record_.seeding) return;
  for (Outcome* outcome : {&record_.restore, &record_.rebuild}) {
    if (outcome->phase == Outcome::Phase::seeding) outcome->phase = Outcome::Phase::succeeded;
  }
  if (survey_.settled()) record_.activity = Activity::none;
}

void Planning::note_members(const std::vector<Member>& list) {
  std::vector<KnownMember> members;
  for (const Member& listed : list) {
    const auto before = std::ranges::find(record_.members, listed.id, &Member::id);
    KnownMember member = before == record_.members.end() ? KnownMember{} : *before;
    static_cast<Member&>(member) = listed;
    member.promoting = member.promoting && member.learner;
    if (listed.ordinal >= 0) {
      const auto& answer = seen_.at(listed.ordinal).answer;
      if (answer && answer->id == listed.id) member.version = answer->version;
    }
    record_.version = std::max(record_.version, member.version);
    if (survey_.healthy(member)) {
      member.down_since.reset();
    } else if (!member.down_since) {
      member.down_since = seen_.now;
    }
    members.push_back(member);
  }
  std::ranges::stable_sort(members, {}, &Member::ordinal);
  record_.members = std::move(members);
}

Plan Planning::decide() {
  take_note();
  if (!record_.spent_job.empty()) chore({.kind = Kind::remove_seed_job});

  if (seen_.rewriting && !record_.seeding) {
    hold({"Defragmenting", "waiting for a member to compact or defragment its database", true});
  }

  const auto foreign = std::ranges::find_if(seen_.slots, [](const Slot& slot) {
    return slot.pod && slot.pod->owner == Pod::Owner::other;
  });
  if (foreign != seen_.slots.end()) {
    hold({"ControlledElsewhere", "pod " +
                                     survey_.name(static_cast<int>(foreign - seen_.slots.begin())) +
                                     " has another controller. Delete that with --cascade=orphan"});
  } else if (record_.seeding) {
    seed();
  } else if (seen_.restore && seen_.restore->id != record_.restore.id) {
    if (record_.spent_job.empty()) begin_seeding(*seen_.restore, first_voter(), false);
  } else if (record_.epoch == 0) {
    begin_life();
  } else if (survey_.witness()) {
    run_with_quorum();
  } else {
    run_without_quorum();
  }
  plan_.record = record_;
  return std::move(plan_);
}

// No quorum has been seen yet. Any volume that may hold data is adopted, and rules out founding.
void Planning::begin_life() {
  std::optional<int> founder;
  bool inherited = false;
  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    const Slot& slot = seen_.at(ordinal);
    if (!slot.volume && !slot.pod) continue;
    const bool founding =
        slot.volume ? slot.volume->mark == Mark{.epoch = 1} : slot.pod->start == Start::found;
    if (founding && !founder) {
      founder = ordinal;
    } else {
      inherited = true;
    }
  }

  if (inherited) {
    for (int ordinal = 0; ordinal < max_members; ++ordinal) {
      if (!clear_finished_pod(ordinal)) start_on_data(ordinal, goal_.peer_tls, false);
    }
    if (!survey_.dispute().empty()) hold({"MembershipDisputed", survey_.dispute()});
    hold({"Adopting",
          "volumes or pods of an earlier cluster are here, and their members have no quorum yet. "
          "To start empty instead, delete their claims and pods",
          true});
    restart_failing();
    return;
  }
  if (seen_.awaits_restore || seen_.restore) {
    hold({"AwaitingRestore", "the cluster starts once a backup has been restored into it", true});
    return;
  }

  const int ordinal = founder.value_or(first_voter());
  const Slot& slot = seen_.at(ordinal);
  hold({"Founding", "waiting for " + survey_.name(ordinal) + " to start", true});
  if (!slot.volume) {
    chore({.kind = Kind::create_volume, .ordinal = ordinal, .mark = {.epoch = 1}});
  } else if (!slot.pod && !slot.volume->deleting) {
    chore({.kind = Kind::start_pod,
           .ordinal = ordinal,
           .mark = slot.volume->mark,
           .start = Start::found,
           .peer_tls = goal_.peer_tls,
           .reason = "Founded",
           .message = "Starting a new cluster with " + survey_.name(ordinal)});
  } else if (slot.pod && !slot.pod->deleting && !slot.pod->ready &&
             (slot.pod->outdated || slot.pod->finished || slot.pod->start != Start::found)) {
    chore({.kind = Kind::stop_pod, .ordinal = ordinal});
  }
}

void Planning::run_with_quorum() {
  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    if (const KnownMember* member = record_.find(ordinal)) {
      tend(*member);
    } else if (!survey_.has_stranger()) {
      clear_slot(ordinal);
    }
  }
  if (survey_.has_stranger()) {
    hold({"UnknownMember",
          "etcd lists a member whose peer URL is not one of this cluster's. Members are neither "
          "changed nor restarted until you remove it"});
    return;
  }
  if (seen_.rewriting) return;
  // In order of urgency. Only the first that has something to do does it.
  for (const auto stage : {&Planning::drop_failed, &Planning::restart_failing,
                           &Planning::clear_no_space, &Planning::settle_learner, &Planning::grow,
                           &Planning::shrink, &Planning::roll, &Planning::defragment_bloated}) {
    if ((this->*stage)()) return;
  }
}

bool Planning::down_for(const KnownMember& member, Duration duration) const {
  return member.down_since && seen_.now - *member.down_since >= duration;
}

// The spec was checked when it was accepted, but nothing was known then of adopted members.
std::string Planning::version_obstacle() const {
  return upgrade_obstacle(record_.oldest_version(), record_.version, goal_.version, goal_.logs_in);
}

bool Planning::change(Step step, Activity activity) {
  plan_.change = std::move(step);
  // A creation or a recovery includes whatever it takes.
  const bool lasting =
      record_.activity == Activity::creating || record_.activity == Activity::recovering;
  if (activity == Activity::recovering || (activity != Activity::none && !lasting)) {
    record_.activity = activity;
  }
  return true;
}

bool Planning::hold(Hold why) {
  if (!plan_.hold || (plan_.hold->passing && !why.passing)) plan_.hold = std::move(why);
  return true;
}

Plan decide(const Goal& goal, const Record& record, const Observation& seen) {
  return Planning(goal, record, seen).decide();
}

Record take_note(const Goal& goal, const Record& record, const Observation& seen) {
  Planning planning(goal, record, seen);
  planning.take_note();
  return planning.record();
}

void note_done(Record& record, const Step& step, Time now) {
  if (step.kind == Step::Kind::remove_seed_job) record.spent_job.clear();
  if (step.kind == Step::Kind::compact) record.clearing = {.began = now, .revision = step.revision};
  if (step.kind == Step::Kind::disarm) record.clearing.reset();
  if (step.kind == Step::Kind::defragment && record.clearing) {
    record.clearing->defragmented.push_back(step.ordinal);
  }
}

}  // namespace keelson::etcd::plan
