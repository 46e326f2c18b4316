#include "run_pass.h"

#include <algorithm>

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

// Between thorough passes.
constexpr Duration shortest_interval = std::chrono::milliseconds(50);

Duration thorough_interval(std::size_t shards) {
  return std::clamp<Duration>(std::chrono::milliseconds(10 * shards), shortest_interval,
                              10 * shortest_interval);
}

struct Preparation {
  std::optional<Obstacle> obstacle;
  bool interrupted = false;  ///< Nothing may be planned or reported before another pass.
};

// Shards that are in the ledger are ours already.
bool has_every_shard(const Pass& pass) {
  return std::ranges::all_of(pass.memory.spec.shards, [&](const ShardSpec& shard) {
    return pass.stored.sizes.contains(shard.key);
  });
}

// Makes all that the spec needs before pods.
Result<Preparation> prepare(Pass& pass, EventRecorder& events) {
  const Spec& spec = pass.memory.spec;
  if (!spec.error.empty()) return Preparation{Obstacle{spec.error}};
  if (auto obstacle = KEELSON_TRY(admit_templates(pass))) return Preparation{obstacle};
  if (auto obstacle = KEELSON_TRY(record_payloads(pass))) return Preparation{obstacle};
  if (!has_every_shard(pass)) {
    // A takeover adds to `stored` what isn't on record yet, so the next pass reads it anew.
    pass.memory.ledger_source = nullptr;
    if (!KEELSON_TRY(take_over(pass, gather(pass, spec, sets_of(pass, spec)), events))) {
      return Preparation{.interrupted = true};
    }
  }
  KEELSON_TRY(maintain_sets(pass));
  KEELSON_TRY(extend_history(pass));
  return Preparation{};
}

Surroundings surroundings_of(Pass& pass, const std::vector<Shared<RevisionFacts>>& revisions) {
  Surroundings around{.fixed_pods = pass.memory.fixed_pods, .reserve = &pass.memory.reserve};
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

// What a pass plans under.
struct Setting {
  const Spec& spec;
  Groundwork& groundwork;
  bool thorough = false;
  std::optional<Obstacle> obstacle;
  std::size_t removed_shards = 0;
};

Findings findings_of(Pass& pass, const Setting& setting, Survey& found, const Plan& decided) {
  Memory& memory = pass.memory;
  Findings findings{.target = pass.target,
                    .spec = setting.spec,
                    .survey = found,
                    .plan = decided,
                    .shards = memory.memos.reports(found, decided),
                    .obstacle = setting.obstacle,
                    .paused = memory.spec.paused,
                    .removed_shards = setting.removed_shards,
                    .now = memory.timers.wall()};
  if (!memory.refusals.empty()) findings.refused = memory.refusals.begin()->second.error.message;
  findings.overdue = is_overdue(pass, findings, found.ledger);
  return findings;
}

Result<> act(Pass& pass, const Services& services, EventRecorder& events, const Setting& setting,
             Survey& found) {
  Memory& memory = pass.memory;
  const Plan decided = plan(found.group);
  Steps steps(pass, found, setting.groundwork.around);
  KEELSON_TRY(steps.announce(decided));
  const bool ledger_first = steps.need_ledger();
  if (!ledger_first) KEELSON_TRY(steps.take());
  if (!ledger_first && !setting.thorough) return {};

  const Findings findings = findings_of(pass, setting, found, decided);
  const bool complete = std::ranges::all_of(findings.current_shards(), &ShardReport::complete);
  services.metrics->saw_progress(pass.target, *pass.root, setting.groundwork.revisions,
                                 complete && !setting.obstacle);
  const bool runs_low = !memory.recording && memory.reserve.restock(found, pass.stored);
  if (!KEELSON_TRY(report_root(pass, findings, ledger_first || runs_low, steps.causes(), events))) {
    return {};
  }
  if (ledger_first) KEELSON_TRY(steps.take());
  if (!setting.thorough) return {};
  if (!KEELSON_TRY(report_shards(pass, findings))) {
    setting.groundwork.until = memory.timers.now() + shortest_interval;
    memory.timers.wake_in(shortest_interval);
  }

  if (setting.spec.paused || !complete || memory.recording) return {};
  memory.fixed_pods.clear();
  return tidy_up(pass, found);
}

Result<> observe_and_act(Pass& pass, const Services& services, EventRecorder& events,
                         const Setting& setting) {
  Memory& memory = pass.memory;
  Groundwork& groundwork = setting.groundwork;
  memory.reactions.begin();
  memory.memos.begin(setting.spec, groundwork.grounds, memory.timers);
  std::vector<Holdings> holdings = gather(pass, setting.spec, groundwork.sets, &memory.memos);
  if (KEELSON_TRY(adopt_workers(pass, holdings))) return {};

  groundwork.around.routes = services.routing.in(pass.target.key.ns);
  memory.checkups.begin();
  Survey found = survey(setting.spec, pass.stored, holdings, groundwork.around, memory.timers,
                        memory.memos.shards());
  memory.checkups.end();
  KEELSON_TRY(act(pass, services, events, setting, found));
  memory.memos.keep(std::move(holdings), std::move(found));
  return {};
}

Result<> run_thorough_pass(Pass& pass, const Services& services, EventRecorder& events) {
  Memory& memory = pass.memory;
  memory.groundwork.reset();
  const auto [obstacle, interrupted] = KEELSON_TRY(prepare(pass, events));
  if (interrupted) return {};
  const auto removed = obstacle ? std::vector<Shared<Document>>() : removed_sets(pass);
  std::optional<Spec> amended;
  if (obstacle) amended = last_usable_spec(pass);
  if (!removed.empty()) amended = with_retiring_shards(pass, removed);
  const Spec& spec = amended ? *amended : memory.spec;

  Groundwork groundwork{.until = memory.timers.now() + thorough_interval(spec.shards.size()),
                        .sets = sets_of(pass, spec),
                        .revisions = memory.knowledge.revisions(*pass.root)};
  groundwork.around = surroundings_of(pass, groundwork.revisions);
  groundwork.grounds = grounds_of(pass, spec, groundwork.around);
  memory.check_plans.update(*pass.root, spec, groundwork.revisions);
  KEELSON_TRY(
      observe_and_act(pass, services, events, {spec, groundwork, true, obstacle, removed.size()}));
  if (!amended) memory.groundwork = std::move(groundwork);
  return {};
}

}  // namespace

Result<> run_pass(Pass& pass, const Services& services, EventRecorder& events) {
  Memory& memory = pass.memory;
  std::optional<Groundwork>& groundwork = memory.groundwork;
  if (pass.fresh || !groundwork || groundwork->around.fixed_pods != memory.fixed_pods ||
      !has_every_shard(pass) || memory.timers.reached(groundwork->until)) {
    return run_thorough_pass(pass, services, events);
  }
  return observe_and_act(pass, services, events, {memory.spec, *groundwork});
}

}  // namespace keelson::rollout
