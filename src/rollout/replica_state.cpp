#include "replica_state.h"

#include <algorithm>

#include <fmt/format.h>

#include "names.h"

namespace keelson::rollout {
namespace {

// A node that refuses pods must not have them replaced as fast as it can refuse them.
constexpr std::chrono::seconds least_lifetime{10};

// Null until every part has an address.
Json gang_info_of(const Member& gang) {
  Json info;
  bool known = gang.whole;
  gang.for_each_part([&](const Part& part) {
    known = known && part.alive() && !part.pod->ip.empty();
    info[part.pod->part] = Json::object({{"name", part.pod->part}, {"ip", part.pod->ip}});
  });
  return known ? Json(info.dump()) : Json();
}

}  // namespace

ReplicaReader::ReplicaReader(ShardSurvey& shard, const Timing& timing, const Surroundings& around,
                             Timers& timers)
    : shard_(shard),
      timing_(timing),
      around_(around),
      timers_(timers),
      newest_(shard.spec->pod_template),
      details_(newest_.details.empty() ? "" : newest_.details.dump()) {
  // `online` speaks for the newest template. An older one stays as its pods have it.
  std::map<std::string_view, bool> online;
  for (const Shared<PodFacts>& pod : shard.holdings->pods) {
    if (pod->template_id == newest_.id && !shard.spec->is_only_on_record()) continue;
    bool& is = online.try_emplace(pod->template_id, shard.spec->conduct.online).first->second;
    if (pod->stage == Stage::open) is = pod->gate != Gate::offline;
  }
  for (const auto& [id, is] : online) {
    others_online_ = others_online_ || (is && id != newest_.id);
    if (!is) shard.offline.emplace(id);
  }
  if (!shard.spec->conduct.online && !online.contains(newest_.id)) shard.offline.insert(newest_.id);
}

Replica ReplicaReader::read(Member& member) {
  if (member.intent != nullptr) return {.stage = Stage::unborn, .stoppable = true};
  if (!member.pod->gang.empty()) return read_gang(member);
  const Replica replica = read_part(member, member);
  if (member.alive()) check_details(member.pod, {});
  return replica;
}

Replica ReplicaReader::read_part(Part& part, Member& member) {
  const PodFacts& pod = *part.pod;
  Replica replica{.stage = part.worker ? pod.stage : Stage::leaving,
                  .unreachable = around_.unreachable_nodes.contains(pod.node),
                  .fixed = around_.fixed_pods.contains(pod.uid),
                  .deletion_cost = pod.deletion_cost,
                  .gateless = !pod.gated};
  if (replica.stage == Stage::finished) {
    replica.stoppable = timers_.reached(pod.created + least_lifetime);
  }
  if (!part.alive()) return replica;

  const bool applied = pod.stage != Stage::starting || timers_.restarted(pod);
  const auto health = around_.health ? around_.health(*shard_.spec, pod, applied) : std::nullopt;
  if (health) {
    shard_.checked = true;
    part.failing = health->fails() || !health->problem.empty();
    part.dead = health->state == Health::State::dead;
    // Once its containers are back, it must prove again that it has its data.
    replica.unfit = health->fails() || !pod.containers_ready;
    if (!health->problem.empty())
      member.waits_for = fmt::format("{}: {}", pod.key.name, health->problem);
  }
  if (pod.stage != Stage::open) {
    read_closed(pod, applied, replica, member);
    if (health && !health->passes()) replica.can_open = false;
    if (health && !health->passes() && applied && pod.containers_ready) {
      member.activity = pod.stage == Stage::starting ? "not acknowledged" : "unhealthy";
    }
    return replica;
  }

  const bool is_newest = pod.template_id == newest_.id;
  const bool offline = pod.gate == Gate::offline;
  if (is_newest && offline == shard_.spec->conduct.online && !shard_.spec->is_only_on_record()) {
    shard_.chores.push_back({offline ? Chore::Kind::publish : Chore::Kind::unpublish, part.pod});
  }
  // Replicas that are kept out of routing are no substitute for those that are in it.
  const bool hidden = is_newest && offline && others_online_;
  const Route route = around_.routes.of(pod);
  replica.ready = pod.serving() && !hidden;
  replica.available = replica.ready && !replica.unreachable && !replica.unfit && !route.pending &&
                      timers_.reached(pod.available_at(timing_.min_ready));
  if (hidden) member.activity = "offline";
  if (replica.ready && replica.unfit) member.activity = "unhealthy";
  if (route.pending) {
    member.activity = "being published";
    member.waits_for = route.holder;
  }
  if (std::string slice = around_.routes.withdrawing_from(pod); !slice.empty()) {
    shard_.withdrawing = true;
    member.waits_for = std::move(slice);
  }
  return replica;
}

void ReplicaReader::read_closed(const PodFacts& pod, bool applied, Replica& replica,
                                Member& member) {
  // Until the kubelet has reported the pod unready, it may still be in routing, and a Ready seen
  // after opening the gate could be the old one.
  const bool noticed = !pod.foreseen && (!pod.ready || !pod.leaves_routing());
  if (pod.stage == Stage::draining) {
    const Route route = around_.routes.of(pod);
    const Duration delay = pod.gate == Gate::updating ? Duration::zero() : timing_.drain_delay;
    replica.stoppable = noticed && !route.routed && timers_.drained(pod, delay);
    replica.can_open = noticed;
    if (noticed && route.routed) member.waits_for = route.holder;
    return;
  }
  replica.stoppable = noticed;
  replica.can_open = noticed && applied && pod.containers_ready && !replica.unreachable;
  if (pod.restart->resize != Resize::done) member.activity = "being resized";
  if (!replica.fixed && timers_.resize_due(pod)) {
    member.for_each_part([&](const Part& part) {
      if (part.pod.get() == &pod) shard_.chores.push_back({Chore::Kind::resize, part.pod});
    });
  }
}

// The worst part speaks for all. It counts as open while any gate is, so that all get closed.
Replica ReplicaReader::read_gang(Member& gang) {
  const Json info = gang_info_of(gang);
  Replica whole{.stage = Stage::leaving,
                .ready = gang.whole,
                .available = gang.whole,
                .stoppable = true,
                .can_open = gang.whole,
                .deletion_cost = gang.pod->deletion_cost};
  std::set<Stage> stages;
  gang.for_each_part([&](Part& part) {
    const Replica one = read_part(part, gang);
    stages.insert(one.stage);
    const bool lags = part.pod->template_id != gang.template_id;
    const bool informed = part.alive() && check_details(part.pod, info);
    whole.ready = whole.ready && one.ready && !lags;
    whole.available = whole.available && one.available && !lags;
    whole.stoppable = whole.stoppable && (one.stoppable || one.stage == Stage::leaving);
    whole.can_open = whole.can_open && !lags &&
                     (one.stage == Stage::open || (one.can_open && informed && !info.is_null()));
    whole.unreachable = whole.unreachable || one.unreachable;
    whole.fixed = whole.fixed || one.fixed;
    whole.gateless = whole.gateless || one.gateless;
    whole.unfit = whole.unfit || one.unfit || (lags && one.stage == Stage::open);
    if (lags && part.alive() && one.stoppable && !one.fixed) {
      shard_.chores.push_back({Chore::Kind::catch_up, part.pod, std::string(gang.template_id)});
    }
  });
  for (const Stage stage : {Stage::finished, Stage::draining, Stage::starting, Stage::open}) {
    if (stages.contains(stage)) whole.stage = stage;
  }
  whole.can_open =
      whole.can_open && (stages.contains(Stage::starting) || stages.contains(Stage::draining));
  return whole;
}

bool ReplicaReader::check_details(const Shared<PodFacts>& pod, const Json& gang_info) {
  const bool follows = pod->template_id == newest_.id && !shard_.spec->is_only_on_record();
  if (pod->part.empty()) {
    if (!follows || pod->details == details_) return true;
    shard_.chores.push_back({Chore::Kind::details, pod, {}, newest_.details});
    return false;
  }
  if (gang_info.is_null()) return true;
  const PodTemplate* part = follows ? newest_.find_part(pod->part) : nullptr;
  Json details = part != nullptr ? part->details : Json::parse(pod->details).value_or(Json());
  details["annotations"][gang_info_annotation] = gang_info;
  if (details.dump() == pod->details) return true;
  shard_.chores.push_back({Chore::Kind::details, pod, {}, std::move(details)});
  return false;
}

}  // namespace keelson::rollout
