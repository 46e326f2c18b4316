#include "survey.h"

#include <algorithm>
#include <unordered_map>

#include "names.h"
#include "plan/course.h"

namespace keelson::rollout {
namespace {

// A node that refuses pods must not have them replaced as fast as it can refuse them.
constexpr std::chrono::seconds least_lifetime{10};

std::size_t form_index(std::vector<std::string>& forms, const std::string& id) {
  const auto found = std::ranges::find(forms, id);
  if (found != forms.end()) return static_cast<std::size_t>(found - forms.begin());
  forms.push_back(id);
  return forms.size() - 1;
}

Replica replica_of(const PodFacts& pod, const Timing& timing, const Surroundings& around,
                   Timers& timers) {
  Replica replica{.stage = pod.stage,
                  .ready = pod.serving(),
                  .unreachable = around.unreachable_nodes.contains(pod.node),
                  .fixed = around.fixed_pods.contains(pod.uid),
                  .deletion_cost = pod.deletion_cost};
  replica.available =
      replica.ready && !replica.unreachable && timers.reached(pod.available_at(timing.min_ready));

  // Until the kubelet has reported the pod unready, it may still be in routing, and a Ready seen
  // after opening the gate could be the old one.
  if (pod.stage == Stage::draining && !pod.ready) {
    replica.stoppable = timers.drained(pod, timing.drain_delay);
    replica.can_open = true;
  } else if (pod.stage == Stage::starting && !pod.ready) {
    replica.stoppable = true;
    replica.can_open = timers.restarted(pod) && pod.containers_ready && !replica.unreachable;
  } else if (pod.stage == Stage::finished) {
    replica.stoppable = timers.reached(pod.created + least_lifetime);
  }
  return replica;
}

class Surveyor {
 public:
  Surveyor(const Spec& spec, const Ledger& stored, const Surroundings& around, Timers& timers)
      : spec_(spec), stored_(stored), around_(around), timers_(timers) {
    for (const Ledger::Closing& intent : stored.closing) closing_[intent.uid] = intent.version;
  }

  void add_shard(const ShardSpec& spec, const Holdings& holdings) {
    ShardSurvey& found = result_.shards.emplace_back(
        ShardSurvey{.spec = &spec, .set = holdings.set, .size = size_of(spec, holdings.set.get())});
    Shard& shard = result_.group.shards.emplace_back(Shard{
        .size = found.size, .max_unavailable = spec.max_unavailable, .max_surge = spec.max_surge});
    shard.paused = spec_.paused || spec.retiring;
    int& recorded = result_.ledger.sizes[spec.key] = found.size;
    if (shard.paused) {
      const auto earlier = stored_.sizes.find(spec.key);
      recorded = earlier == stored_.sizes.end() ? 0 : earlier->second;
      shard.size = std::min(shard.size, recorded);
    }
    add_replicas(holdings, found, shard);

    const auto ready = std::ranges::count(shard.replicas, true, &Replica::ready);
    shard.counted = stored_.counted.contains(spec.key) || (found.size > 0 && ready >= found.size);
    if (shard.counted) result_.ledger.counted.insert(spec.key);
    shard.counted = shard.counted && !spec.retiring;

    std::vector<int> pods(found.forms.size());
    for (const Replica& replica : shard.replicas) pods[replica.form] += is_live(replica) ? 1 : 0;
    for (std::size_t form = 0; form < pods.size(); ++form) {
      if (pods[form] > 0) census_[spec.key][found.forms[form]] = pods[form];
    }
  }

  Survey finish() && {
    Group& group = result_.group;
    group.max_unavailable = spec_.max_unavailable;
    group.latest_percent = spec_.latest_percent.value_or(0);
    group.rounding = spec_.rounding;
    group.drain_order = spec_.drain_order;

    result_.ledger.sequence = stored_.sequence;
    if (group.shards.empty()) return std::move(result_);
    result_.ledger.established =
        stored_.established || result_.ledger.counted.size() == group.shards.size();
    const Lineage& lineage = result_.ledger.lineage = advance(
        stored_.lineage, spec_.version(), census_, spec_.paused || group.latest_percent < 100);
    group.versions = lineage.versions.size();
    group.latest = lineage.latest;
    for (std::size_t index = 0; index < group.shards.size(); ++index) {
      ShardSurvey& found = result_.shards[index];
      Shard& shard = group.shards[index];
      for (const Version& version : lineage.versions) {
        shard.form_of.push_back(form_index(found.forms, version.at(found.spec->key)));
      }
      for (const std::string& id : found.forms) {
        const auto known = around_.templates.find(id);
        Form& form = shard.forms.emplace_back();
        if (found.set && known != around_.templates.end()) form.shape = known->second->shape;
      }
    }
    return std::move(result_);
  }

 private:
  void add_replicas(const Holdings& holdings, ShardSurvey& found, Shard& shard) {
    // Those of an earlier set of this name, like any that are being deleted, take their pods along.
    std::unordered_map<std::string_view, std::pair<Shared<WorkerFacts>, bool>> workers;
    for (const Shared<WorkerFacts>& worker : holdings.workers) {
      if (holdings.set && worker->ours && worker->owner_uid == holdings.set->uid &&
          !worker->terminating) {
        workers[worker->uid] = {worker, false};
      }
    }

    for (const Shared<PodFacts>& pod : holdings.pods) {
      if (pod->owner_uid.empty()) continue;
      Replica replica{.stage = Stage::leaving,
                      .unreachable = around_.unreachable_nodes.contains(pod->node)};
      Member member{.pod = pod};
      if (const auto worker = workers.find(pod->owner_uid); worker != workers.end()) {
        replica = replica_of(*pod, spec_.timing, around_, timers_);
        member.worker = worker->second.first;
        worker->second.second = true;
      }
      replica.form = form_index(found.forms, pod->template_id);
      shard.replicas.push_back(replica);
      found.members.push_back(std::move(member));

      if (const auto intent = closing_.find(pod->uid);
          intent != closing_.end() && intent->second == pod->version) {
        result_.ledger.closing.push_back({pod->uid, pod->version});
        result_.in_doubt.push_back(pod);
      }
    }

    for (const Ledger::Creating& intent : stored_.creating) {
      if (intent.shard != found.spec->key || !holdings.set ||
          !around_.templates.contains(intent.template_id)) {
        continue;
      }
      Member member{.unborn_name = intent.worker};
      const auto name = [](const auto& worker) -> const std::string& { return worker->key.name; };
      const auto named = std::ranges::lower_bound(holdings.workers, intent.worker, {}, name);
      if (named != holdings.workers.end() && name(*named) == intent.worker) {
        const auto worker = workers.find((*named)->uid);
        if (worker == workers.end() || std::exchange(worker->second.second, true)) continue;
        member.worker = *named;
      }
      shard.replicas.push_back({.form = form_index(found.forms, intent.template_id),
                                .stage = Stage::unborn,
                                .stoppable = true});
      found.members.push_back(std::move(member));
      result_.ledger.creating.push_back(intent);
    }

    for (const auto& [uid, worker] : workers) {
      if (!worker.second) found.vacant.push_back(worker.first);
    }
  }

  const Spec& spec_;
  const Ledger& stored_;
  const Surroundings& around_;
  Timers& timers_;
  std::unordered_map<std::string_view, std::uint64_t> closing_;
  Census census_;
  Survey result_;
};

}  // namespace

int size_of(const ShardSpec& shard, const Document* set) {
  if (set == nullptr || shard.hash.empty()) return shard.replicas.value_or(1);
  if (shard.replicas &&
      set->annotation(group_replicas_annotation) != std::to_string(*shard.replicas)) {
    return *shard.replicas;
  }
  return static_cast<int>(set->spec()["replicas"].int_or());
}

Survey survey(const Spec& spec, const Ledger& stored, const std::vector<Holdings>& holdings,
              const Surroundings& around, Timers& timers) {
  Surveyor surveyor(spec, stored, around, timers);
  for (std::size_t index = 0; index < spec.shards.size(); ++index) {
    surveyor.add_shard(spec.shards[index], holdings[index]);
  }
  timers.end_survey();
  return std::move(surveyor).finish();
}

}  // namespace keelson::rollout
