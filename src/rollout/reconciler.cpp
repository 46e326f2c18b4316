#include "reconciler.h"

#include <keelson/core/log.h>

#include "ownership.h"
#include "plan/planner.h"
#include "records.h"
#include "reporting.h"
#include "steps.h"
#include "writes.h"

namespace keelson::rollout {
namespace {

// A cache that hasn't caught up by then never will, as after etcd was restored from a backup.
constexpr std::chrono::minutes knowledge_lifetime{2};

// What runs while the spec can't be used: the last one that could, paused. Updates that are under
// way end in service, and lost replicas are replaced.
Spec last_usable_spec(const Pass& pass) {
  const Spec& written = pass.memory.spec;
  Spec spec{.max_unavailable = written.max_unavailable,
            .latest_percent = written.latest_percent,
            .rounding = written.rounding,
            .paused = true,
            .timing = written.timing,
            .ignored = written.ignored};
  const Lineage& lineage = pass.stored.lineage;
  if (lineage.versions.empty()) return spec;
  for (const auto& [key, id] : lineage.versions[lineage.latest]) {
    const auto size = pass.stored.sizes.find(key);
    spec.shards.push_back({.key = key,
                           .set_name = set_name_of(pass.target, key),
                           .replicas = size == pass.stored.sizes.end() ? 0 : size->second,
                           .max_unavailable = written.max_unavailable,
                           .pod_template = {.id = id}});
  }
  return spec;
}

// Makes all that the spec needs before pods. Gives why the spec can't be used, or nothing.
Result<std::optional<std::string>> prepare(Pass& pass) {
  const Spec& spec = pass.memory.spec;
  if (!spec.error.empty()) return spec.error;
  // Shards that are in the ledger have passed this check.
  if (!std::ranges::all_of(spec.shards, [&](const ShardSpec& shard) {
        return pass.stored.sizes.contains(shard.key);
      })) {
    if (auto foreign = find_foreign_workers(gather(pass, spec))) return foreign;
  }
  if (auto refused = KEELSON_TRY(admit_templates(pass))) return refused;
  KEELSON_TRY(maintain_sets(pass));
  KEELSON_TRY(extend_history(pass));
  return std::nullopt;
}

Surroundings surroundings_of(const Pass& pass,
                             const std::vector<Shared<RevisionFacts>>& revisions) {
  Surroundings around{.fixed_pods = pass.memory.fixed_pods};
  for (const auto& revision : revisions) {
    if (const auto& each = revision->pod_template) around.templates[each->id] = &*each;
  }
  for (Key& node : pass.feeds.nodes.keys({pass.feeds.unreachable_nodes, ""})) {
    around.unreachable_nodes.insert(std::move(node.name));
  }
  return around;
}

Result<> tidy_up(Pass& pass, const Survey& found, const std::vector<Shared<Document>>& removed) {
  Batch batch(pass, {Errand::remove_sets});
  for (const Shared<Document>& set : removed) {
    if (set->terminating) continue;
    // Of all that we delete, only this can't be undone by a later pass.
    KEELSON_TRY(pass.confirm(true));
    batch.add(Errand::remove_sets, writes::delete_by_uid(rolling_sets(), *set), set.get(),
              pass.on_deleted(set));
  }
  KEELSON_TRY(batch.send());

  std::set<std::string_view> in_use;
  for (const ShardSurvey& shard : found.shards)
    in_use.insert(shard.forms.begin(), shard.forms.end());
  return prune_records(pass, std::move(in_use));
}

Result<> run(Pass& pass, EventRecorder& events) {
  Memory& memory = pass.memory;
  const std::optional<std::string> invalid = KEELSON_TRY(prepare(pass));
  const Spec fallback = invalid ? last_usable_spec(pass) : Spec();
  const Spec& spec = invalid ? fallback : memory.spec;
  const std::vector<Holdings> holdings = gather(pass, spec);
  if (KEELSON_TRY(adopt_workers(pass, holdings))) return {};

  const auto revisions = memory.knowledge.revisions(*pass.root);
  const Surroundings around = surroundings_of(pass, revisions);
  Survey found = survey(spec, pass.stored, holdings, around, memory.timers);
  const Plan decided = plan(found.group);
  Steps steps(pass, found, around);
  steps.announce(decided);

  const auto removed = invalid ? std::vector<Shared<Document>>() : removed_sets(pass, spec);
  Findings findings{
      .target = pass.target,
      .spec = spec,
      .survey = found,
      .plan = decided,
      .invalid = invalid,
      .paused = memory.spec.paused,
      .refused = memory.refusals.empty() ? "" : memory.refusals.begin()->second.message,
      .removed_shards = removed.size(),
      .now = memory.timers.wall()};
  for (std::size_t index = 0; index < found.shards.size(); ++index) {
    findings.shards.push_back(ShardReport::of(found, decided, index, spec.timing, memory.timers));
  }

  if (!KEELSON_TRY(report_root(pass, findings, steps.need_ledger(), events))) return {};
  KEELSON_TRY(steps.take());
  KEELSON_TRY(report_shards(pass, findings));

  if (!spec.paused && std::ranges::all_of(findings.shards, &ShardReport::complete)) {
    memory.fixed_pods.clear();
    KEELSON_TRY(tidy_up(pass, found, removed));
  }
  return {};
}

}  // namespace

Reconciler::Reconciler(Manager& manager, std::shared_ptr<const Feeds> feeds)
    : manager_(manager), feeds_(std::move(feeds)), events_(manager.events("keelson-rollout")) {}

Result<Next> Reconciler::reconcile(const Target& target, std::stop_token stop) {
  Result<Next> next = attempt(target, stop, false);
  if (next || next.error().reason != reason_unconfirmed) return next;

  Memory& memory = memory_of(target);
  memory.last_learned = manager_.clock().now();
  const Result<> read = memory.knowledge.refresh(manager_.client(), stop);
  if (failed_with(read, Code::not_found)) return Next::done();
  KEELSON_TRY(read);
  return attempt(target, stop, true);
}

Result<Next> Reconciler::attempt(const Target& target, const std::stop_token& stop, bool fresh) {
  const Clock& clock = manager_.clock();
  Memory& memory = memory_of(target);
  memory.timers.begin(clock.now(), clock.wall());
  if (memory.last_learned && memory.timers.reached(*memory.last_learned + knowledge_lifetime)) {
    memory.knowledge = Knowledge(*feeds_, target);
    memory.last_learned.reset();
  }

  const Shared<Document> root = memory.knowledge.root();
  if (!root || root->terminating || (root->owner && root->owner->is_a(shard_groups()))) {
    forget(target);
    return Next::done();
  }
  if (root->uid != memory.uid) {
    memory = Memory{.uid = root->uid, .knowledge = Knowledge(*feeds_, target)};
    memory.timers.begin(clock.now(), clock.wall());
  }
  if (root->generation != memory.generation) {
    memory.generation = root->generation;
    memory.spec = Spec::of(target, root->spec());
    memory.refusals.clear();
  }

  if (!memory.knowledge.is_outdated(*root)) {
    Pass pass{manager_.client(),
              *feeds_,
              stop,
              target,
              memory,
              root,
              KEELSON_TRY(Ledger::of(root->status())),
              fresh};
    KEELSON_TRY(run(pass, events_));
  }
  if (memory.last_learned) memory.timers.reached(*memory.last_learned + knowledge_lifetime);
  const std::optional<Duration> wake = memory.timers.wake();
  if (!wake) return Next::done();
  return Next::after(std::max(Duration::zero(), memory.timers.now() + *wake - clock.now()));
}

Memory& Reconciler::memory_of(const Target& target) {
  const std::scoped_lock lock(mutex_);
  const Slot slot{target.kind, target.key};
  auto found = memories_.find(slot);
  if (found == memories_.end()) {
    found = memories_.emplace(slot, Memory{.knowledge = Knowledge(*feeds_, target)}).first;
  }
  return found->second;
}

void Reconciler::forget(const Target& target) {
  const std::scoped_lock lock(mutex_);
  memories_.erase({target.kind, target.key});
}

}  // namespace keelson::rollout
