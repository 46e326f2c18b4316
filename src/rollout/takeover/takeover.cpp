#include "takeover.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/hash.h>

#include "data/payloads.h"
#include "inheritance.h"
#include "names.h"
#include "writes.h"

namespace keelson::rollout {
namespace takeover {
namespace {

constexpr std::chrono::milliseconds cache_lag{200};

// The sets that the root has, or is about to adopt.
Shared<Document> set_named(Pass& pass, const std::string& name) {
  if (pass.target.kind == Target::Kind::rolling_set) return pass.root;
  for (const Shared<Document>& set : pass.memory.knowledge.sets()) {
    if (set->key.name == name && !set->terminating &&
        (set->owner_uid.empty() || set->owner_uid == pass.root->uid)) {
      return set;
    }
  }
  return nullptr;
}

bool belongs(const Stamp& worker, const Document* set) {
  return !worker.terminating &&
         (worker.owner_uid.empty() || (set != nullptr && worker.owner_uid == set->uid));
}

// The caches keep too little of each object, and this happens once.
Result<std::vector<Holding>> read_holdings(Pass& pass, const ShardSpec& shard,
                                           const Document* set) {
  const ListOptions options{.label_selector =
                                fmt::format("{}={}", set_label, label_value(shard.set_name))};
  const auto lean = [](const Object& object) -> Result<Json> {
    Json json = KEELSON_TRY(object.json());
    json["metadata"].erase("managedFields");
    return json;
  };
  std::vector<Holding> holdings;
  std::map<std::string, std::size_t> by_uid;
  const auto add_worker = [&](const Object& worker) -> Result<> {
    if (!belongs(WorkerFacts::of(worker), set)) return {};
    by_uid[std::string(worker.uid())] = holdings.size();
    holdings.push_back({.worker = KEELSON_TRY(lean(worker))});
    return {};
  };
  const auto add_pod = [&](const Object& pod) -> Result<> {
    const auto worker = by_uid.find(owner_family(pod));
    if (worker != by_uid.end()) holdings[worker->second].pod = KEELSON_TRY(lean(pod));
    return {};
  };
  const std::string& ns = pass.target.key.ns;
  KEELSON_TRY(pass.client.list_each(worker_nodes(), ns, options, add_worker, pass.stop));
  KEELSON_TRY(pass.client.list_each(core::v1::Pod::resource(), ns, options, add_pod, pass.stop));
  return holdings;
}

// The set's template, if kube-sharding made it from the group's spec as that is now. It may lack
// fields that are newer than kube-sharding.
Json synonym_of(const Document& group, const Document* set) {
  const Json& version = group.status()["shardGroupVersion"];
  const bool current = set != nullptr && !version.string_or().empty() &&
                       !group.status().contains("ledger") &&
                       group.status()["observedGeneration"].int_or() == group.generation &&
                       set->spec()["shardGroupVersion"] == version;
  return current ? set->spec()["template"] : Json();
}

Json relabelling(const Json& object, const ShardSpec& shard, const Heir& heir) {
  Json patch;
  Json& metadata = patch["metadata"];
  metadata["resourceVersion"] = object["metadata"]["resourceVersion"];
  metadata["labels"][shard_label] = label_value(shard.key);
  if (heir.ordinal >= 0) metadata["labels"][ordinal_label] = std::to_string(heir.ordinal);
  return patch;
}

Key key_of(const Json& object) {
  return {std::string(object["metadata"]["namespace"].string_or()),
          std::string(object["metadata"]["name"].string_or())};
}

Write claim_pod(const Holding& holding, const ShardSpec& shard, const Heir& heir) {
  Json patch = relabelling(holding.pod, shard, heir);
  Json& metadata = patch["metadata"];
  metadata["labels"][version_label] = heir.template_id;
  metadata["$deleteFromPrimitiveList/finalizers"].push_back(their_pod_finalizer);
  // kube-sharding leaves the role that a pod was made with.
  const Json& labels = holding.worker["metadata"]["labels"];
  metadata["labels"][role_label] = labels[role_label];
  if (const std::string_view part = part_of(holding.worker); !part.empty()) {
    metadata["labels"][part_label] = part;
    metadata["annotations"][gang_annotation] = fmt::format(
        "{}/{}", labels[gang_label].string_or(), heir.fate == Fate::stays ? "kept" : "released");
  }
  return Write::patch(core::v1::Pod::resource(), key_of(holding.pod),
                      Patch::strategic(std::move(patch)));
}

Write claim_worker(const Holding& holding, const ShardSpec& shard, const Heir& heir) {
  Json patch = relabelling(holding.worker, shard, heir);
  patch["metadata"]["labels"][manager_label] = manager_name;
  if (heir.fate != Fate::stays) {
    patch["spec"][heir.fate == Fate::released ? "releasing" : "reclaim"] = true;
  }
  return Write::patch(worker_nodes(), key_of(holding.worker), Patch::merge(std::move(patch)));
}

// Each list is written only after those before it, so that a crash loses no evidence.
struct Paperwork {
  std::vector<Write> records;
  std::vector<Write> payloads;
  std::vector<Write> pods;
  std::vector<Write> leaving;
  std::vector<Write> staying;

  std::set<std::string> recorded;
  Version previous;  ///< For each shard, the older template with the most replicas, if it has one.
  bool host_network = false;

  void add(const Pass& pass, const ShardSpec& shard, const std::vector<Heir>& heirs) {
    std::map<std::string_view, int> older;
    int most = 0;
    for (const Heir& heir : heirs) {
      if (heir.older && recorded.insert(heir.template_id).second) {
        records.push_back(writes::store_template(*pass.root, *heir.older));
      }
      if (heir.older && !older.contains(heir.template_id)) add_payload(pass, shard, heir);
      if (heir.older && ++older[heir.template_id] > most) {
        most = older[heir.template_id];
        previous[shard.key] = heir.template_id;
      }
      for (const Holding* member : heir.members) add(shard, heir, *member);
    }
  }

  // Without it an older pod would go unchecked, and `rollout undo` would drop its `customInfo`.
  void add_payload(const Pass& pass, const ShardSpec& shard, const Heir& heir) {
    if (!pass.memory.check_plans.book().find(shard.key, heir.template_id).is_null()) return;
    ShardSpec earlier{
        .key = shard.key, .pod_template = {.id = heir.template_id}, .fields = heir.payload};
    earlier.fields["healthCheckerConfig"] = shard.fields["healthCheckerConfig"];
    if (payload_of(earlier.fields).is_null()) return;
    if (auto record = payload_record(0, {earlier})) {
      payloads.push_back(writes::store_record(*pass.root, "payloads",
                                              "t" + short_hash(shard.key + heir.template_id), 0,
                                              std::move(*record)));
    }
  }

  void add(const ShardSpec& shard, const Heir& heir, const Holding& member) {
    if (is_ours(member.worker)) return;
    (heir.fate == Fate::stays ? staying : leaving).push_back(claim_worker(member, shard, heir));
    if (member.pod.is_null()) return;
    host_network =
        host_network || (member.pod["spec"]["hostNetwork"].bool_or() &&
                         !member.worker["spec"]["template"]["spec"]["hostNetwork"].bool_or());
    if (!member.pod["metadata"]["labels"].contains(version_label)) {
      pods.push_back(claim_pod(member, shard, heir));
    }
  }
};

Result<bool> send_in_order(Pass& pass, Paperwork& work) {
  for (std::vector<Write>* step :
       {&work.records, &work.payloads, &work.pods, &work.leaving, &work.staying}) {
    if (step->empty()) continue;
    Batch batch(pass, {Errand::adopt});
    for (Write& write : *step) batch.add(Errand::adopt, std::move(write));
    if (!KEELSON_TRY(batch.send())) return false;
  }
  return true;
}

Result<> claim(Pass& pass, const std::vector<const ShardSpec*>& shards, EventRecorder& events) {
  KEELSON_TRY(pass.confirm());
  Paperwork work{.previous = pass.memory.spec.version()};
  bool has_history = false;
  for (const auto& revision : pass.memory.knowledge.revisions(*pass.root)) {
    if (revision->pod_template) work.recorded.insert(revision->pod_template->id);
    has_history = has_history || revision->number > 0;
  }
  const bool group = pass.target.kind == Target::Kind::shard_group;
  for (const ShardSpec* shard : shards) {
    const Shared<Document> set = set_named(pass, shard->set_name);
    const std::vector<Holding> holdings = KEELSON_TRY(read_holdings(pass, *shard, set.get()));
    const Json synonym = group ? synonym_of(*pass.root, set.get()) : Json();
    work.add(pass, *shard, heirs_of(holdings, shard->pod_template, synonym));
  }
  // So that `rollout undo` can end a canary that kube-sharding began.
  if (!has_history && work.previous != pass.memory.spec.version()) {
    work.records.push_back(writes::store_history(*pass.root, 1, work.previous));
  }

  const std::size_t count = work.leaving.size() + work.staying.size();
  pass.memory.timers.wake_in(cache_lag);
  const bool done = KEELSON_TRY(send_in_order(pass, work));
  const Object root = (group ? pass.feeds.groups : pass.feeds.sets).cache().get(pass.target.key);
  if (!root || count == 0) return {};
  if (const auto refusal = pass.memory.refusals.find(Errand::adopt);
      refusal != pass.memory.refusals.end()) {
    events.warning(root, "TakeoverRefused", refusal->second.error.message);
  }
  if (!done) return {};
  events.normal(root, "TakenOver", fmt::format("took over {} workers from kube-sharding", count));
  if (work.host_network) {
    events.warning(root, "HostNetwork",
                   "kube-sharding put these pods on the host's network; new ones will be on it "
                   "only if the template says hostNetwork: true");
  }
  return {};
}

// Without this, a shard that is in mid-rollout would pass for a new one, which no floor protects,
// and a paused one for empty. The evidence lasts until our first status replaces kube-sharding's.
void start_ledger(Pass& pass, const std::vector<Holdings>& holdings) {
  const Json& status = pass.root->status();
  if (status.contains("ledger") || status.empty()) return;
  const Json::Items& completed = status["onceCompletedShardNames"].items();
  const std::vector<ShardSpec>& shards = pass.memory.spec.shards;
  for (std::size_t index = 0; index < shards.size(); ++index) {
    const ShardSpec& shard = shards[index];
    if (holdings[index].workers.empty()) continue;
    pass.stored.sizes[shard.key] = size_of(shard, holdings[index].set.get());
    if (pass.target.kind == Target::Kind::rolling_set ||
        std::ranges::find(completed, Json(shard.set_name)) != completed.end()) {
      pass.stored.counted.insert(shard.key);
    }
  }
}

}  // namespace
}  // namespace takeover

Result<bool> take_over(Pass& pass, const std::vector<Holdings>& holdings, EventRecorder& events) {
  std::vector<const ShardSpec*> theirs;
  for (std::size_t index = 0; index < holdings.size(); ++index) {
    const auto& workers = holdings[index].workers;
    if (std::ranges::all_of(workers, &WorkerFacts::ours)) continue;
    const ShardSpec& shard = pass.memory.spec.shards[index];
    const Shared<Document> set = takeover::set_named(pass, shard.set_name);
    if (std::ranges::any_of(workers, [&](const Shared<WorkerFacts>& worker) {
          return !worker->ours && takeover::belongs(*worker, set.get());
        })) {
      theirs.push_back(&shard);
    }
  }
  if (theirs.empty()) {
    takeover::start_ledger(pass, holdings);
    return true;
  }
  KEELSON_TRY(takeover::claim(pass, theirs, events));
  return false;
}

}  // namespace keelson::rollout
