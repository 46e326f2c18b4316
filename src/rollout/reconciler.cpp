#include "reconciler.h"

#include <fmt/format.h>

#include <keelson/core/hash.h>

#include "claims.h"
#include "ownership.h"
#include "plan/planner.h"
#include "records.h"
#include "reporting.h"
#include "spec_in_force.h"
#include "steps.h"
#include "takeover/takeover.h"

namespace keelson::rollout {
namespace {

// A cache that hasn't caught up by then never will, as after etcd was restored from a backup.
constexpr std::chrono::minutes knowledge_lifetime{2};

// A pass reads every pod of its group. In a stream of events, resting between passes lets one serve
// many, which bounds their share of a core.
constexpr int rest_factor = 10;
constexpr std::chrono::milliseconds longest_rest{20};

struct Preparation {
  std::optional<Obstacle> obstacle;
  bool interrupted = false;  ///< Nothing may be planned or reported before another pass.
};

// Makes all that the spec needs before pods.
Result<Preparation> prepare(Pass& pass, EventRecorder& events) {
  const Spec& spec = pass.memory.spec;
  if (!spec.error.empty()) return Preparation{Obstacle{spec.error}};
  if (auto obstacle = KEELSON_TRY(admit_templates(pass))) return Preparation{obstacle};
  if (auto obstacle = KEELSON_TRY(record_payloads(pass))) return Preparation{obstacle};
  // Shards that are in the ledger are ours already.
  const auto known = [&](const ShardSpec& shard) { return pass.stored.sizes.contains(shard.key); };
  if (!std::ranges::all_of(spec.shards, known) &&
      !KEELSON_TRY(take_over(pass, gather(pass, spec), events))) {
    return Preparation{.interrupted = true};
  }
  KEELSON_TRY(maintain_sets(pass));
  KEELSON_TRY(extend_history(pass));
  return Preparation{};
}

Surroundings surroundings_of(Pass& pass, const std::vector<Shared<RevisionFacts>>& revisions) {
  Surroundings around{.fixed_pods = pass.memory.fixed_pods};
  around.health = [&memory = pass.memory](const ShardSpec& shard, const PodFacts& pod,
                                          bool applied) -> std::optional<Health> {
    const Shared<CheckPlan>& check = memory.check_plans.find(shard, pod.template_id, pod.part);
    if (!check) return std::nullopt;
    return memory.checkups.of(check, pod, applied);
  };
  for (const auto& revision : revisions) {
    if (const auto& each = revision->pod_template) around.templates[each->id] = &*each;
  }
  for (Key& node : pass.feeds.nodes.keys({pass.feeds.troubled_nodes, "unreachable"})) {
    around.unreachable_nodes.insert(std::move(node.name));
  }
  for (Key& node : pass.feeds.nodes.keys({pass.feeds.troubled_nodes, "cordoned"})) {
    around.cordoned_nodes.insert(std::move(node.name));
  }
  return around;
}

// All that the survey of one shard takes from outside it.
std::uint64_t grounds_of(const Pass& pass, const Spec& spec, const Surroundings& around) {
  std::string text =
      fmt::format("{} {} {} {} {}|{}|{}", pass.root->generation, spec.paused, spec.shards.size(),
                  &spec == &pass.memory.spec, fmt::join(around.unreachable_nodes, " "),
                  fmt::join(around.cordoned_nodes, " "), fmt::join(around.fixed_pods, " "));
  for (const ShardSpec& shard : spec.shards) text.append(shard.key).append(shard.pod_template.id);
  for (const auto& [id, known] : around.templates) text += id;
  return hash64(text);
}

// Brings the ledger's headway up to date, and says whether there has been none for too long.
bool is_overdue(Pass& pass, const Findings& findings, Ledger& ledger) {
  Ledger::Headway now{.since = findings.now};
  std::int64_t size = 0;
  bool busy = !findings.refused.empty();
  for (std::size_t index = 0; index < findings.current_shards().size(); ++index) {
    now.distance += findings.plan.shards[index].distance;
    size += findings.survey.shards[index].size;
    busy = busy || findings.shards[index].wait == Wait::own_pods;
  }
  if (!busy || findings.paused) return false;

  now.course = fmt::format("{}/{}{}", pass.root->generation, size,
                           findings.plan.merging_into ? "/merging" : "");
  const std::optional<Ledger::Headway>& before = pass.stored.headway;
  const bool closer = !before || before->course != now.course || now.distance < before->distance;
  ledger.headway = closer ? now : *before;
  const Timing& timing = findings.spec.timing;
  return pass.memory.timers.reached(ledger.headway->since + timing.deadline + timing.min_ready +
                                    timing.drain_delay);
}

Result<> tidy_up(Pass& pass, const Survey& found) {
  KEELSON_TRY(delete_removed_sets(pass));
  KEELSON_TRY(delete_scaled_claims(pass, found));
  std::set<std::string_view> in_use;
  for (const ShardSurvey& shard : found.shards)
    in_use.insert(shard.forms.begin(), shard.forms.end());
  return prune_records(pass, std::move(in_use));
}

// What a survey was made under.
struct Setting {
  const Spec& spec;
  const std::optional<Obstacle>& obstacle;
  std::size_t removed_shards;
  const Surroundings& around;
  const std::vector<Shared<RevisionFacts>>& revisions;
};

Result<> act(Pass& pass, const Services& services, EventRecorder& events, const Setting& setting,
             Survey& found) {
  Memory& memory = pass.memory;
  const Plan decided = plan(found.group);
  Steps steps(pass, found, setting.around);
  KEELSON_TRY(steps.announce(decided));

  Findings findings{.target = pass.target,
                    .spec = setting.spec,
                    .survey = found,
                    .plan = decided,
                    .obstacle = setting.obstacle,
                    .paused = memory.spec.paused,
                    .removed_shards = setting.removed_shards,
                    .now = memory.timers.wall()};
  if (!memory.refusals.empty()) findings.refused = memory.refusals.begin()->second.error.message;
  for (std::size_t index = 0; index < found.shards.size(); ++index) {
    findings.shards.push_back(memory.memos.report(found, decided, index));
  }
  findings.overdue = is_overdue(pass, findings, found.ledger);
  const bool complete = std::ranges::all_of(findings.current_shards(), &ShardReport::complete);
  services.metrics->saw_progress(pass.target, *pass.root, setting.revisions,
                                 complete && !setting.obstacle);

  if (!KEELSON_TRY(report_root(pass, findings, steps, events))) return {};
  KEELSON_TRY(steps.take());
  KEELSON_TRY(report_shards(pass, findings));

  if (setting.spec.paused || !complete || memory.recording) return {};
  memory.fixed_pods.clear();
  return tidy_up(pass, found);
}

Result<> run(Pass& pass, const Services& services, EventRecorder& events) {
  Memory& memory = pass.memory;
  const auto [obstacle, interrupted] = KEELSON_TRY(prepare(pass, events));
  if (interrupted) return {};
  const auto removed = obstacle ? std::vector<Shared<Document>>() : removed_sets(pass);
  std::optional<Spec> amended;
  if (obstacle) amended = last_usable_spec(pass);
  if (!removed.empty()) amended = with_retiring_shards(pass, removed);
  const Spec& spec = amended ? *amended : memory.spec;
  const auto revisions = memory.knowledge.revisions(*pass.root);
  Surroundings around = surroundings_of(pass, revisions);
  memory.reactions.begin();
  memory.memos.begin(spec, grounds_of(pass, spec, around), memory.timers);
  std::vector<Holdings> holdings = gather(pass, spec, &memory.memos);
  if (KEELSON_TRY(adopt_workers(pass, holdings))) return {};

  around.routes = services.routing.in(pass.target.key.ns);
  memory.check_plans.update(*pass.root, spec, revisions);
  memory.checkups.begin();
  Survey found = survey(spec, pass.stored, holdings, around, memory.timers, memory.memos.shards());
  memory.checkups.end();
  KEELSON_TRY(
      act(pass, services, events, {spec, obstacle, removed.size(), around, revisions}, found));
  memory.memos.keep(std::move(holdings), std::move(found));
  return {};
}

}  // namespace

Reconciler::Reconciler(Manager& manager, Services services, std::function<void(const Target&)> wake)
    : manager_(manager),
      services_(std::move(services)),
      feeds_(*services_.feeds),
      wake_(std::move(wake)),
      events_(manager.events("keelson-rollout")),
      reactions_(manager.metrics().histogram(
          "keelson_rollout_reaction_seconds",
          "From the arrival of a pod's event until the resulting request is sent.", {},
          {0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, 0.05, 0.075, 0.1, 0.15, 0.25, 0.5, 1, 2.5,
           10})) {}

Result<Next> Reconciler::reconcile(const Target& target, std::stop_token stop) {
  Result<Next> next = attempt(target, stop, false);
  if (next || next.error().reason != reason_unconfirmed) return next;

  // A write that landed after the server was read would be missed.
  Memory& memory = memory_of(target);
  if (!memory.outbox.idle()) return Next::done();
  memory.last_learned = manager_.clock().now();
  memory.memos.forget();
  const Result<> read = memory.knowledge.refresh(manager_.client(), stop);
  if (failed_with(read, Code::not_found)) return Next::done();
  KEELSON_TRY(read);
  return attempt(target, stop, true);
}

Result<Next> Reconciler::attempt(const Target& target, const std::stop_token& stop, bool fresh) {
  const Clock& clock = manager_.clock();
  Memory& memory = memory_of(target);
  const Instant start = Instant::clock::now();
  memory.timers.begin(clock.now(), clock.wall());
  KEELSON_TRY(collect_answers(memory, target));
  if (start < memory.rested && !fresh) return Next::after(memory.rested - start);
  if (memory.last_learned && memory.timers.reached(*memory.last_learned + knowledge_lifetime) &&
      memory.outbox.idle()) {
    memory.knowledge = Knowledge(feeds_, target);
    memory.last_learned.reset();
    memory.memos.forget();
  }

  Shared<Document> root = memory.knowledge.root();
  if (!root || root->terminating || (root->owner && root->owner->is_a(shard_groups()))) {
    forget(target);
    return Next::done();
  }
  if (root->uid != memory.uid) {
    memory = Memory{.uid = root->uid, .knowledge = Knowledge(feeds_, target)};
    const auto wake = [wake = wake_, target] { wake(target); };
    memory.checkups = Checkups(services_.prober, wake);
    memory.outbox = Outbox(*services_.steps, wake, reactions_);
    memory.timers.begin(clock.now(), clock.wall());
  }
  if (root->generation != memory.generation) {
    // What was decided for the old spec lands first. Each answer brings another reconcile.
    if (!memory.outbox.idle()) return Next::done();
    memory.generation = root->generation;
    memory.spec = Spec::of(target, root->spec());
    memory.refusals.clear();
    services_.metrics->saw_spec(target, *root);
  }

  if (memory.recording && memory.recording->blocks) return Next::done();
  if (memory.recording) root = memory.recording->root;
  if (!memory.knowledge.is_outdated(*root)) {
    Ledger stored =
        memory.recording ? memory.recording->ledger : KEELSON_TRY(Ledger::of(root->status()));
    Pass pass{manager_.client(), feeds_, stop, target, memory, root, std::move(stored), fresh};
    KEELSON_TRY(run(pass, services_, events_));
    const Instant end = Instant::clock::now();
    memory.rested = end + std::min<Duration>(rest_factor * (end - start), longest_rest);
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
    found = memories_.emplace(slot, Memory{.knowledge = Knowledge(feeds_, target)}).first;
  }
  return found->second;
}

void Reconciler::forget(const Target& target) {
  const std::scoped_lock lock(mutex_);
  memories_.erase({target.kind, target.key});
}

}  // namespace keelson::rollout
