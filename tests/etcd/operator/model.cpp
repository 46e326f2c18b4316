// The world's side of the model: kubelets, raft, a client and faults.

#include "model.h"

#include <algorithm>

namespace keelson::etcd::plan {

bool Model::chance(double probability) {
  return static_cast<double>(random_() % 10'000) < probability * 10'000;
}

int Model::pick(int low, int high) {
  return low + static_cast<int>(random_() % static_cast<std::uint64_t>(high - low + 1));
}

void Model::expect(bool holds, const char* guarantee) {
  if (!holds && violation.empty()) violation = guarantee;
}

bool Model::runs(std::size_t cluster, const Member& member) const {
  const auto& pod = at(member.ordinal).pod;
  return pod && pod->running && pod->running->cluster == cluster && pod->running->id == member.id;
}

bool Model::quorate(std::size_t cluster) const {
  int lead = 0;
  for (const Member& member : clusters[cluster].members) {
    if (!member.learner) lead += runs(cluster, member) ? 1 : -1;
  }
  return lead > 0;
}

const Model::Data* Model::data_of(const Member& member) const {
  const auto& claim = at(member.ordinal).claim;
  if (!claim) return nullptr;
  for (const auto& [folder, data] : claim->folders) {
    if (data.cluster + 1 == clusters.size() && data.id == member.id) return &data;
  }
  return nullptr;
}

bool Model::recoverable() const {
  int lead = 0;
  for (const Member& member : clusters.back().members) {
    if (member.learner) continue;
    const bool kept = data_of(member) != nullptr && (!at(member.ordinal).claim->facts.deleting ||
                                                     runs(clusters.size() - 1, member));
    lead += kept ? 1 : -1;
  }
  return lead > 0;
}

bool Model::converged() const {
  if (!has_quorum() || std::ssize(clusters.back().members) != goal.size) return false;
  if (clusters.back().no_space) return false;
  for (int ordinal = goal.size; ordinal < max_members; ++ordinal) {
    if (at(ordinal).pod || at(ordinal).claim) return false;
  }
  return std::ranges::all_of(clusters.back().members, [&](const Member& member) {
    const Place& place = at(member.ordinal);
    return runs(clusters.size() - 1, member) && member.ordinal < goal.size &&
           (!member.learner || member.ordinal == goal.learner) &&
           member.peer_tls == goal.peer_tls && place.pod->peer_tls == goal.peer_tls &&
           place.pod->build.number == build.number && place.pod->facts.start == Start::resume &&
           place.pod->facts.serving != member.learner && !place.claim->facts.deleting &&
           (!place.bloated || member.learner) && data_of(member)->writes == clusters.back().writes;
  });
}

void Model::kill(int ordinal) {
  if (auto& pod = at(ordinal).pod) {
    pod->running.reset();
    pod->facts.ready = false;
  }
}

void Model::wipe(int ordinal) {
  kill(ordinal);
  if (at(ordinal).claim) at(ordinal).claim->folders.clear();
}

void Model::change_build(bool broken) {
  build = {++serial_, broken, goal.version, goal.quota_bytes};
}

void Model::take_backup() {
  if (!has_quorum() || record.epoch == 0 || record.seeding) return;
  const auto writes = static_cast<std::int64_t>(clusters.back().writes);
  backup = {{.description = "the backup", .location = writes}, writes + 1, record.epoch};
}

void Model::forget() {
  record = {};
  forgotten_ = true;
}

void Model::tick(double liveliness) {
  now += std::chrono::seconds(2);
  for (int ordinal = 0; ordinal < max_members; ++ordinal) {
    Place& place = at(ordinal);
    if (place.node_down) kill(ordinal);
    if (place.pod && place.pod->facts.deleting && place.node_down) place.pod->facts.overdue = true;
    if (place.pod && !place.node_down && chance(liveliness)) run_kubelet(ordinal);
    if (place.claim && place.claim->facts.deleting && !place.pod && chance(liveliness)) {
      place.claim.reset();
    }
  }
  for (std::size_t cluster = 0; cluster < clusters.size(); ++cluster) run_raft(cluster, liveliness);
}

void Model::run_kubelet(int ordinal) {
  auto& pod = at(ordinal).pod;
  if (pod->facts.deleting) {
    pod.reset();
  } else if (pod->running) {
    pod->facts.ready = quorate(pod->running->cluster) && !clusters[pod->running->cluster].no_space;
  } else if (at(ordinal).claim && !pod->build.broken && !pod->facts.finished) {
    start_etcd(ordinal);
  }
}

void Model::start_etcd(int ordinal) {
  Container& pod = *at(ordinal).pod;
  auto& folders = at(ordinal).claim->folders;
  const bool empty = !folders.contains(pod.folder) && pod.facts.start == Start::resume;
  // In its crash loop it is sometimes seen to run.
  pod.facts.retrying = empty && pod.facts.no_data && chance(0.2);
  pod.facts.no_data = empty && !pod.facts.retrying;
  if (empty) return;

  if (!folders.contains(pod.folder) && pod.facts.start == Start::found) {
    // Without a record or any data, nothing tells the operator of an earlier cluster.
    const bool traceless = forgotten_ && std::ranges::all_of(places, [](const Place& place) {
                             return !place.claim || place.claim->folders.empty();
                           });
    expect(clusters.empty() || clusters.back().writes == 0 || traceless,
           "a cluster is founded only once");
    // As in etcd, a founder's ID follows from its name.
    const auto id = static_cast<MemberId>(ordinal) + 1'000'000;
    clusters.push_back({.members = {{ordinal, id, false, true, pod.peer_tls}}});
    folders[pod.folder] = {clusters.size() - 1, id};
  } else if (!folders.contains(pod.folder)) {
    std::vector<Member>& members = clusters.back().members;
    const auto self = std::ranges::find(members, ordinal, &Member::ordinal);
    if (self == members.end() || !has_quorum() ||
        !std::ranges::is_permutation(members, pod.roster, {}, &Member::id)) {
      return;
    }
    expect(self->learner, "a voter never starts on an empty disk");
    self->started = true;
    folders[pod.folder] = {clusters.size() - 1, self->id};
  }

  const Data& data = folders.at(pod.folder);
  const bool member = std::ranges::count(clusters[data.cluster].members, data.id, &Member::id) != 0;
  if (member) pod.running = data;
}

void Model::run_raft(std::size_t cluster, double liveliness) {
  Raft& raft = clusters[cluster];
  if (!quorate(cluster)) {
    raft.leader = 0;
    return;
  }
  expect(cluster + 1 == clusters.size(), "a cluster that was replaced never has a quorum again");

  const Member* leader = nullptr;
  bool served = false;
  int voters = 0;
  for (const Member& member : raft.members) {
    if (member.learner) continue;
    ++voters;
    if (!runs(cluster, member)) continue;
    if (live_bytes >= at(member.ordinal).pod->build.quota_bytes) raft.no_space = true;
    served =
        served || (at(member.ordinal).pod->facts.serving && at(member.ordinal).pod->facts.ready);
    const bool electable = disk(member.ordinal).writes == raft.writes;
    if (electable && (leader == nullptr || member.id == raft.leader)) leader = &member;
  }
  expect(leader != nullptr, "a quorum has every acknowledged write");
  if (leader == nullptr) return;
  raft.leader = leader->id;

  // A write reaches a bare majority, and the others in their own time.
  served = served && !raft.no_space;
  if (served) ++raft.writes;
  int owed = served ? voters / 2 : 0;
  for (const Member& member : raft.members) {
    if (!runs(cluster, member)) continue;
    if (&member == leader || (!member.learner && owed-- > 0) || chance(liveliness)) {
      disk(member.ordinal).writes = raft.writes;
    }
  }
}

}  // namespace keelson::etcd::plan
