// The operator's side of the model: what it sees, and what its steps do.

#include <algorithm>
#include <utility>

#include "model.h"

namespace keelson::etcd::plan {

Answer Model::answer_of(int ordinal) const {
  const Place& place = at(ordinal);
  const Data& self = *place.pod->running;
  const Raft& raft = clusters[self.cluster];
  const std::size_t writes = place.claim->folders.at(place.pod->folder).writes;
  Answer answer{.id = self.id,
                .leader = raft.leader,
                .version = place.pod->build.version,
                .applied = writes * 5000,
                .db_size = place.bloated ? 90 * live_bytes : live_bytes,
                .db_size_in_use = live_bytes,
                .no_space = raft.no_space};
  const bool votes = !std::ranges::find(raft.members, self.id, &Member::id)->learner;
  if (votes && raft.leader != 0 && quorate(self.cluster) && writes == raft.writes) {
    answer.members = raft.members;
  }
  return answer;
}

Observation Model::observe() const {
  Observation seen{.now = now, .restore = restore, .backup = backup};
  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    const Place& place = at(ordinal);
    Slot& slot = seen.at(ordinal);
    if (place.claim) slot.volume = place.claim->facts;
    if (!place.pod) continue;
    slot.pod = place.pod->facts;
    if (!place.pod->running || place.unseen) continue;
    slot.revision = place.claim->folders.at(place.pod->folder).writes + 1;
    if (quorate(place.pod->running->cluster)) slot.answer = answer_of(ordinal);
  }
  const Record listed = take_note(goal, record, seen);
  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    const auto& pod = at(ordinal).pod;
    if (!pod) continue;
    const KnownMember* member = listed.find(ordinal);
    const bool stale_list =
        pod->facts.start == Start::join && member != nullptr && !member->started &&
        !std::ranges::is_permutation(listed.members, pod->roster, {}, &Member::id);
    seen.at(ordinal).pod->outdated =
        stale_list || pod->build.number != build.number ||
        pod->peer_tls != (member != nullptr ? member->peer_tls : goal.peer_tls);
  }
  return seen;
}

bool Model::pass(Mishaps mishaps) {
  if (!delayed_.empty() && chance(0.3)) {
    apply(delayed_.front());
    delayed_.erase(delayed_.begin());
  }
  const Plan plan = decide(goal, record, observe());
  std::vector<Step> steps = plan.chores;
  if (plan.change) steps.push_back(*plan.change);
  const bool busy = !steps.empty() || plan.record != record;
  hold = plan.hold;
  if (chance(mishaps.crash)) return busy;
  record = plan.record;
  forgotten_ = forgotten_ && record.epoch == 0;
  // A commit whose claim went before anything ran on it has never happened.
  if (!record.seeding && std::exchange(committed_epoch_, 0) > record.epoch) clusters.pop_back();

  for (const Step& step : steps) {
    if (chance(mishaps.crash)) continue;
    const Place& place = at(step.ordinal);
    const auto& callee = at(step.through.empty() ? 0 : step.through.front()).pod;
    const Sent sent{step, place.pod ? place.pod->uid : 0, place.claim ? place.claim->version : 0,
                    callee && callee->running ? callee->running->cluster : 0};
    // The API server ends a create before it answers that it has timed out.
    const bool may_linger = step.kind != Step::Kind::start_pod &&
                            step.kind != Step::Kind::create_volume &&
                            step.kind != Step::Kind::run_seed_job;
    if (may_linger && chance(mishaps.delay)) {
      delayed_.push_back(sent);
      continue;
    }

    const bool had_quorum = has_quorum();
    const auto voters =
        had_quorum ? std::ranges::count(clusters.back().members, false, &Member::learner) : 0;
    const bool needed = had_quorum && place.pod && place.pod->facts.ready;
    if (!apply(sent)) continue;
    taken.push_back(step);
    if (!chance(mishaps.crash)) note_done(record, step, now);
    if (step.kind == Step::Kind::stop_pod) {
      expect(!needed || voters <= 2 || record.seeding || has_quorum(),
             "no restart takes the quorum from three or more voters");
    } else {
      expect(!had_quorum || has_quorum(), "no change of members takes the quorum");
    }
  }
  return busy;
}

bool Model::settle() {
  int quiet = 0;
  for (int round = 0; round < 1500 && quiet < 8; ++round) {
    tick();
    quiet = pass({}) || !delayed_.empty() ? 0 : quiet + 1;
    if (quiet > 3) now += std::chrono::minutes(8);
  }
  return quiet == 8;
}

bool Model::apply(const Sent& sent) {
  using Kind = Step::Kind;
  const Step& step = sent.step;
  Place& place = at(step.ordinal);
  const bool same_pod = place.pod && place.pod->uid == sent.pod_uid;
  const bool same_claim = place.claim && place.claim->version == sent.claim_version;
  switch (step.kind) {
    case Kind::create_volume:
      if (place.claim) return false;
      place.claim = {.facts = {step.mark}, .version = ++serial_};
      place.bloated = false;
      return true;
    case Kind::mark_volume:
      if (!same_claim) return false;
      if (step.mark.folder != place.claim->facts.mark.folder) commit(step.ordinal, step.mark);
      place.claim->facts.mark = step.mark;
      place.claim->version = ++serial_;
      return true;
    case Kind::delete_volume:
      if (!same_claim) return false;
      for (const Member& member : clusters.back().members) {
        expect(member.ordinal != step.ordinal || data_of(member) == nullptr,
               "no member's data is deleted");
      }
      place.claim->facts.deleting = true;
      return true;
    case Kind::start_pod:
      if (place.pod) return false;
      if (step.start == Start::join) {
        for (const auto& [folder, data] : place.claim->folders) {
          expect(data.id == step.member, "a new member inherits no volume");
        }
      }
      place.pod = {.facts = {.start = step.start,
                             .created = now,
                             .serving = step.serving,
                             .quota_bytes = build.quota_bytes},
                   .uid = ++serial_,
                   .build = build,
                   .peer_tls = step.peer_tls,
                   .folder = step.mark.folder};
      for (const Member& member : record.members) place.pod->roster.push_back(member.id);
      return true;
    case Kind::adopt_pod:
      if (same_pod) place.pod->facts.owner = Pod::Owner::us;
      return same_pod;
    case Kind::seal_pod:
      if (same_pod) place.pod->facts.start = Start::resume;
      return same_pod;
    case Kind::serve:
    case Kind::stop_serving:
      if (same_pod) place.pod->facts.serving = step.kind == Kind::serve;
      return same_pod;
    case Kind::stop_pod:
      if (!same_pod) return false;
      kill(step.ordinal);
      place.pod->facts.deleting = true;
      return true;
    case Kind::force_out_pod:
      if (same_pod) place.pod.reset();
      return same_pod;
    case Kind::run_seed_job:
      run_seed_job(step);
      return true;
    case Kind::remove_seed_job:
      return true;
    default:
      return apply_to_etcd(sent);
  }
}

bool Model::apply_to_etcd(const Sent& sent) {
  using Kind = Step::Kind;
  const Step& step = sent.step;
  Raft& raft = clusters[sent.cluster];
  if (!quorate(sent.cluster) || raft.leader == 0) return false;
  // A change commits after all earlier writes, and on the same quorum.
  const auto complete = [&](const Member& member) {
    return runs(sent.cluster, member) && disk(member.ordinal).writes == raft.writes;
  };
  if (std::ranges::none_of(raft.members, complete)) return false;
  for (const Member& member : raft.members) {
    if (!member.learner && runs(sent.cluster, member)) disk(member.ordinal).writes = raft.writes;
  }

  if (step.kind == Kind::add_learner) {
    for (const Member& member : raft.members) {
      if (member.learner || member.ordinal == step.ordinal) return false;
    }
    raft.members.push_back(
        {step.ordinal, static_cast<MemberId>(++serial_), true, false, step.peer_tls});
    return true;
  }
  if (step.kind == Kind::defragment) at(step.ordinal).bloated = false;
  if (step.kind == Kind::disarm) raft.no_space = false;
  if (step.member == 0) return true;

  const auto member = std::ranges::find(raft.members, step.member, &Member::id);
  if (member == raft.members.end()) return false;
  if (step.kind == Kind::promote) {
    expect(member->started, "only a learner that has run is promoted");
    member->learner = false;
  } else if (step.kind == Kind::secure_peer) {
    expect(!member->learner, "a learner's URL is never changed");
    member->peer_tls = true;
  } else if (step.kind == Kind::move_leader) {
    if (!complete(*member)) return false;
    raft.leader = member->id;
  } else {
    // No etcd removes its last voter.
    if (!member->learner && std::ranges::count(raft.members, false, &Member::learner) == 1) {
      return false;
    }
    if (runs(sent.cluster, *member)) kill(member->ordinal);
    raft.members.erase(member);
  }
  return true;
}

void Model::run_seed_job(const Step& step) {
  expect(std::ranges::none_of(places, [](const Place& place) { return place.pod.has_value(); }),
         "every member is stopped before a Job restores");
  const Seeding& seeding = *record.seeding;
  auto& folders = at(step.ordinal).claim->folders;
  const bool from_disk = seeding.source.location.is_null();
  if (jobs_fail || (from_disk && !folders.contains(step.mark.folder))) {
    return note_seed_job_ended(record, false, "it failed");
  }
  if (!chance(0.5)) return;
  const auto backed_up = static_cast<std::size_t>(seeding.source.location.int_or());
  folders[seeding.folder()] = {
      .cluster = SIZE_MAX - 1,
      .writes = from_disk ? folders.at(step.mark.folder).writes : backed_up};
  if (chance(0.8)) note_seed_job_ended(record, true, "");
}

void Model::commit(int ordinal, const Mark& mark) {
  expect(record.seeding.has_value(), "nothing is committed that was given up");
  if (!record.seeding) return;
  committed_epoch_ = mark.epoch;
  auto& folders = at(ordinal).claim->folders;
  const bool wiped = !folders.contains(mark.folder);
  const std::size_t writes = wiped ? 0 : folders.at(mark.folder).writes;
  if (record.seeding->rebuild) {
    expect(!recoverable(), "only a cluster that can never have a quorum is rebuilt");
    expect(wiped || !goal.rebuild_from_backup || backup->epoch != record.epoch ||
               std::cmp_greater_equal(writes + 1, backup->revision),
           "a rebuild loses nothing that the backup holds");
    for (const Member& member : clusters.back().members) {
      const Data* data = data_of(member);
      if (data == nullptr || at(member.ordinal).claim->facts.deleting || wiped) continue;
      // No rebuild waits for a learner that was never seen to start.
      const KnownMember* known = record.find(member.ordinal);
      if (!record.seeding->source.location.is_null() && (known == nullptr || !known->started))
        continue;
      expect(!goal.rebuild_from_survivor || data->writes <= writes,
             "a rebuild takes the freshest survivor");
    }
  }
  const auto id = static_cast<MemberId>(++serial_);
  clusters.push_back(
      {.members = {{ordinal, id, false, true, record.seeding->peer_tls}}, .writes = writes});
  if (!wiped) folders[mark.folder] = {clusters.size() - 1, id, writes};
}

}  // namespace keelson::etcd::plan
