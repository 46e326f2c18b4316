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

  void add_shard(const ShardSpec& spec, const Holdings& holdings, ShardMemo* memo) {
    const auto has_intent = [&](const Ledger::Creating& of) { return of.shard == spec.key; };
    if (memo == nullptr) {
      examine(spec, holdings, timers_);
    } else if (holdings.recalled && std::ranges::none_of(stored_.creating, has_intent)) {
      recall(spec, holdings, *memo);
    } else {
      examine(spec, holdings, *memo);
    }
    if (memo != nullptr && memo->due) timers_.wake_in(*memo->due - timers_.now());
    count(result_.shards.back(), result_.group.shards.back());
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
  void recall(const ShardSpec& spec, const Holdings& holdings, ShardMemo& memo) {
    ShardSurvey& found = result_.shards.emplace_back(std::move(memo.found));
    found.spec = &spec;
    found.holdings = &holdings;
    found.set = holdings.set;
    found.recalled = true;
    Shard& shard = result_.group.shards.emplace_back(std::move(memo.shard));
    shard.forms.clear();
    shard.form_of.clear();
    std::ranges::copy(memo.closing, std::back_inserter(result_.ledger.closing));
    std::ranges::copy_if(stored_.recoveries, std::back_inserter(result_.ledger.recoveries),
                         [&](const Ledger::Recovery& entry) { return entry.shard == spec.key; });
  }

  // It lasts unless it rests on the ledger, or on health checks, which end unless they are asked
  // for.
  void examine(const ShardSpec& spec, const Holdings& holdings, ShardMemo& memo) {
    const Ledger& ledger = result_.ledger;
    const auto entries = [&] {
      return result_.in_doubt.size() + ledger.creating.size() + ledger.removing.size();
    };
    const std::size_t entries_before = entries();
    const auto closing_before = std::ssize(ledger.closing);
    memo.timers.begin(timers_.now(), timers_.wall());
    examine(spec, holdings, memo.timers);
    memo.timers.end_survey();
    memo.closing.assign(ledger.closing.begin() + closing_before, ledger.closing.end());

    const auto is_stored = [&](const Ledger::Recovery& entry) {
      return entry.shard != spec.key ||
             std::ranges::find(stored_.recoveries, entry) != stored_.recoveries.end();
    };
    memo.lasts = entries() == entries_before && !result_.shards.back().checked &&
                 stored_.removing.empty() && std::ranges::all_of(ledger.recoveries, is_stored);
    memo.due.reset();
    if (const auto wake = memo.timers.wake()) memo.due = timers_.now() + *wake;
  }

  void examine(const ShardSpec& spec, const Holdings& holdings, Timers& timers) {
    ShardSurvey& found =
        result_.shards.emplace_back(ShardSurvey{.spec = &spec,
                                                .holdings = &holdings,
                                                .set = holdings.set,
                                                .size = size_of(spec, holdings.set.get())});
    Shard& shard = result_.group.shards.emplace_back(
        Shard{.max_unavailable = spec.max_unavailable, .max_surge = spec.max_surge});
    shard.paused = spec_.paused || spec.retiring;
    shard.level = spec.conduct.level;
    add_replicas(holdings, found, shard, timers);
    shard.has_disks = has_disks(found);
    judge_fates(result_, spec_, stored_, around_, timers);
    let_go_of_the_lost(found, shard);
    if (shard.has_disks) reserve_disks(found, shard);
    for (std::size_t index = 0; index < shard.replicas.size(); ++index) {
      shard.replicas[index].ordinal = found.members[index].ordinal;
    }
    Ordinals::mark(shard, found.size);
  }

  void count(const ShardSurvey& found, Shard& shard) {
    const ShardSpec& spec = *found.spec;
    shard.size = found.size;
    int& recorded = result_.ledger.sizes[spec.key] = found.size;
    if (shard.paused) {
      const auto earlier = stored_.sizes.find(spec.key);
      recorded = earlier == stored_.sizes.end() ? 0 : earlier->second;
      shard.size = std::min(shard.size, recorded);
    }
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

  void add_replicas(const Holdings& holdings, ShardSurvey& found, Shard& shard, Timers& timers) {
    Roster roster = roster_of(holdings, found.spec->key, stored_.creating, around_.templates);
    found.members = std::move(roster.members);
    found.vacant = std::move(roster.vacant);
    ReplicaReader reader(found, spec_.timing, around_, timers);
    shard.replicas.reserve(found.members.size());
    for (Member& member : found.members) {
      shard.replicas.push_back(reader.read(member));
      shard.replicas.back().form = form_index(found.forms, member.template_id);
      if (member.intent != nullptr) result_.ledger.creating.push_back(*member.intent);
      if (closing_.empty() && stored_.reserved.empty()) continue;
      member.for_each_part([this](const Part& part) {
        if (part.pod && may_be_closed(*part.pod)) doubt(part.pod);
      });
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

  [[nodiscard]] bool may_be_closed(const PodFacts& pod) const {
    if (pod.stage != Stage::open && !pod.foreseen) return false;
    const auto intent = closing_.find(pod.uid);
    if (intent != closing_.end() && intent->second == pod.version) return true;
    const std::uint64_t mark = Ledger::mark(pod.uid, pod.version);
    return stored_.reserves(mark) &&
           (around_.reserve == nullptr || !around_.reserve->is_untouched(mark));
  }

  void doubt(const Shared<PodFacts>& pod) {
    result_.ledger.closing.push_back({pod->uid, pod->version});
    if (!pod->foreseen) result_.in_doubt.push_back(pod);
  }

  // By any template that a pod has, or that one may yet be made from.
  [[nodiscard]] bool has_disks(const ShardSurvey& found) const {
    std::vector<std::string_view> ids(found.forms.begin(), found.forms.end());
    ids.emplace_back(found.spec->pod_template.id);
    for (const Version& version : stored_.lineage.versions) {
      if (const auto id = version.find(found.spec->key); id != version.end())
        ids.emplace_back(id->second);
    }
    return std::ranges::any_of(ids, [this](std::string_view id) {
      const auto known = around_.templates.find(id);
      return known != around_.templates.end() && !known->second->claims.empty();
    });
  }

  // A pod that has only lost its label or its owner still has its disk.
  static void reserve_disks(ShardSurvey& found, Shard& shard) {
    const auto reserve = [&](std::string_view template_id, int ordinal) {
      if (ordinal < 0 || std::ranges::count(found.members, ordinal, &Member::ordinal) > 0) return;
      shard.replicas.push_back(
          {.form = form_index(found.forms, template_id), .stage = Stage::leaving});
      Member& member = found.members.emplace_back();
      member.ordinal = ordinal;
      member.activity = "still holding its disk";
    };
    for (const Shared<WorkerFacts>& worker : found.vacant)
      reserve(worker->template_id, worker->ordinal);
    for (const Shared<PodFacts>& pod : found.holdings->pods) {
      if (pod->owner_uid.empty()) reserve(pod->template_id, pod->ordinal);
    }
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
              const Surroundings& around, Timers& timers, const std::vector<ShardMemo*>& memos) {
  Surveyor surveyor(spec, stored, around, timers);
  for (std::size_t index = 0; index < spec.shards.size(); ++index) {
    surveyor.add_shard(spec.shards[index], holdings[index], memos.empty() ? nullptr : memos[index]);
  }
  timers.end_survey();
  return std::move(surveyor).finish();
}

}  // namespace keelson::rollout
