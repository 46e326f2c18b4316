#include "survey.h"

#include <algorithm>
#include <unordered_map>

#include "names.h"
#include "plan/course.h"
#include "plan/ordinals.h"
#include "recovery.h"
#include "replica_state.h"

namespace keelson::rollout {
namespace {

std::size_t form_index(std::vector<std::string>& forms, std::string_view id) {
  const auto found = std::ranges::find(forms, id);
  if (found != forms.end()) return static_cast<std::size_t>(found - forms.begin());
  forms.emplace_back(id);
  return forms.size() - 1;
}

class Surveyor {
 public:
  Surveyor(const Spec& spec, const Ledger& stored, const Surroundings& around, Timers& timers)
      : spec_(spec), stored_(stored), around_(around), timers_(timers) {
    for (const Ledger::Closing& intent : stored.closing) closing_[intent.uid] = intent.version;
  }

  void add_shard(const ShardSpec& spec, const Holdings& holdings) {
    ShardSurvey& found =
        result_.shards.emplace_back(ShardSurvey{.spec = &spec,
                                                .holdings = &holdings,
                                                .set = holdings.set,
                                                .size = size_of(spec, holdings.set.get())});
    Shard& shard = result_.group.shards.emplace_back(Shard{
        .size = found.size, .max_unavailable = spec.max_unavailable, .max_surge = spec.max_surge});
    shard.paused = spec_.paused || spec.retiring;
    int& recorded = result_.ledger.sizes[spec.key] = found.size;
    if (shard.paused) {
      const auto earlier = stored_.sizes.find(spec.key);
      recorded = earlier == stored_.sizes.end() ? 0 : earlier->second;
      shard.size = std::min(shard.size, recorded);
    }
    shard.level = spec.conduct.level;
    const auto newest = around_.templates.find(spec.pod_template.id);
    shard.has_disks = newest != around_.templates.end() && !newest->second->claims.empty();
    add_replicas(holdings, found, shard);
    judge_fates(result_, spec_, stored_, around_, timers_);
    let_go_of_the_lost(found, shard);
    for (std::size_t index = 0; index < shard.replicas.size(); ++index) {
      shard.replicas[index].ordinal = found.members[index].ordinal;
    }
    Ordinals::mark(shard, found.size);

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
        if (found.set && known != around_.templates.end()) {
          form = {known->second->shape, known->second->calm_shape};
        }
      }
    }
    return std::move(result_);
  }

 private:
  void add_replicas(const Holdings& holdings, ShardSurvey& found, Shard& shard) {
    Roster roster = roster_of(holdings, found.spec->key, stored_.creating, around_.templates);
    found.members = std::move(roster.members);
    found.vacant = std::move(roster.vacant);
    ReplicaReader reader(found, spec_.timing, around_, timers_);
    shard.replicas.reserve(found.members.size());
    for (Member& member : found.members) {
      shard.replicas.push_back(reader.read(member));
      shard.replicas.back().form = form_index(found.forms, member.template_id);
      if (member.intent != nullptr) result_.ledger.creating.push_back(*member.intent);
      if (!closing_.empty()) member.for_each_part([this](const Part& part) { doubt(part.pod); });
    }

    // A worker without a pod may have to keep its place. A gang's pods do that for it.
    if (!spec_.recovery.covers_deletions() || !found.spec->pod_template.parts.empty()) return;
    for (Shared<WorkerFacts>& worker : std::exchange(found.vacant, {})) {
      shard.replicas.push_back(
          {.form = form_index(found.forms, worker->template_id), .stage = Stage::leaving});
      found.members.push_back(
          {{nullptr, worker}, {}, nullptr, worker->template_id, worker->ordinal});
    }
  }

  void doubt(const Shared<PodFacts>& pod) {
    const auto intent = pod ? closing_.find(pod->uid) : closing_.end();
    if (intent == closing_.end() || intent->second != pod->version) return;
    result_.ledger.closing.push_back({pod->uid, pod->version});
    if (!pod->foreseen) result_.in_doubt.push_back(pod);
  }

  static void let_go_of_the_lost(ShardSurvey& found, Shard& shard) {
    for (std::size_t index = found.members.size(); index-- > 0;) {
      const Member& member = found.members[index];
      if (member.pod || member.intent != nullptr) break;
      if (shard.replicas[index].stage == Stage::dead) continue;
      found.vacant.push_back(member.worker);
      found.members.erase(found.members.begin() + static_cast<std::ptrdiff_t>(index));
      shard.replicas.erase(shard.replicas.begin() + static_cast<std::ptrdiff_t>(index));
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
