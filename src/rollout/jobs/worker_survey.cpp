#include "worker_survey.h"

#include <algorithm>

#include "change.h"
#include "diagnosis.h"
#include "names.h"
#include "takeover/spelling.h"

namespace keelson::rollout::jobs {
namespace {

// A node that refuses pods must not have them replaced as fast as it can refuse them.
constexpr std::chrono::seconds shortest_life{10};
// Nodes are not watched.
constexpr std::chrono::seconds node_check_period{30};

std::optional<PodTemplate> template_of(const core::v1::Pod& pod, const PodTemplate& wanted) {
  if (pod.label(version_label) == wanted.id) return wanted;
  Json record = Json::parse(pod.annotation(template_annotation).value_or("")).value_or(Json());
  if (!record.get("template").is_object()) return std::nullopt;
  record["template"] = takeover::respelled(record.get("template"), wanted.written);
  return PodTemplate::from_record(record);
}

Fit fit_of(const SurveyedPod& pod, WorkerMemory& memory) {
  const WorkerSpec& spec = memory.spec;
  const PodFacts& facts = pod.facts;
  if (!pod.pod_template || memory.fixed_pods.contains(facts.uid)) return Fit::replacement;
  if (facts.template_id == spec.pod_template.id) {
    const Resize resize = facts.restart ? facts.restart->resize : Resize::done;
    const bool stuck = resize == Resize::infeasible ||
                       (resize == Resize::deferred &&
                        memory.timers.reached(facts.since + spec.recovery.to_schedule));
    return stuck ? Fit::replacement : Fit::current;
  }
  const Change change = change_between(*pod.pod_template, spec.pod_template);
  // A container that is stopped for an update would pass for one that has finished.
  if (change.replaces || (change.restarts && (!facts.gated || spec.completes))) {
    return Fit::replacement;
  }
  const bool new_data = pod.pod_template->signature != spec.pod_template.signature;
  return change.restarts || new_data ? Fit::drained_update : Fit::quiet_update;
}

BadReason bad_reason_of(const SurveyedPod& pod, WorkerMemory& memory) {
  const PodFacts& facts = pod.facts;
  const std::optional<Health>& health = pod.outlook.health;
  if (facts.stage == Stage::leaving) return BadReason::none;
  if (facts.stage == Stage::finished || (health && health->state == Health::State::dead)) {
    return BadReason::dead;
  }

  // In a pod that runs to completion, some containers may have ended for good.
  if (memory.spec.completes && pod.object.status().phase() != "Pending") return BadReason::none;
  const auto deadline = deadline_of(facts, memory.spec.recovery, !health || !health->fails());
  return deadline && memory.timers.reached(deadline->time) ? deadline->reason : BadReason::none;
}

PodState examine(SurveyedPod& pod, const Routes& routes, WorkerMemory& memory) {
  const WorkerSpec& spec = memory.spec;
  const PodFacts& facts = pod.facts;
  Timers& timers = memory.timers;
  PodState state{.stage = facts.stage,
                 .gate = facts.gate,
                 .fit = fit_of(pod, memory),
                 .scheduled = !facts.node.empty(),
                 .needs_promotion = facts.backup};

  // An older pod must not be sent the payload of the new signature.
  const bool up_to_date = facts.template_id == spec.pod_template.id;
  const bool applied = facts.stage != Stage::starting || timers.restarted(facts);
  const bool live = facts.stage != Stage::finished && facts.stage != Stage::leaving;
  std::optional<Health>& health = pod.outlook.health;
  if (spec.checks && up_to_date && live) health = memory.checkups.of(spec.checks, facts, applied);
  // Once its containers are back, it must prove again that it has its data.
  state.unhealthy = health && (health->fails() || !facts.containers_ready);

  const Route route = routes.of(facts);
  pod.withdrawing_from = routes.withdrawing_from(facts);
  state.serving = facts.serving() && !state.unhealthy;
  state.available = pod.outlook.available =
      state.serving && !route.pending && timers.reached(facts.available_at(spec.timing.min_ready));
  // Until the kubelet has reported it unready, it may be in routing, and Ready may be the old one.
  const bool closing = facts.leaves_routing() && facts.ready;
  state.can_open = applied && !closing && facts.containers_ready &&
                   (!spec.checks || (health && health->passes()));
  state.stoppable = facts.gate != Gate::draining ||
                    (!closing && !route.routed && timers.drained(facts, spec.timing.drain_delay));

  state.needs_resize =
      facts.restart && facts.restart->resize == Resize::unsent && state.fit == Fit::current;
  const Json& details = spec.pod_template.details;
  state.needs_details = up_to_date && facts.details != (details.empty() ? "" : details.dump());

  const BadReason reason = pod.outlook.bad_reason = bad_reason_of(pod, memory);
  if (reason != BadReason::none) {
    state.trouble = reason == BadReason::dead ? Cause::dead : Cause::broken;
  }
  return state;
}

std::optional<std::size_t> current_of(const WorkerSurvey& survey) {
  std::optional<std::size_t> found;
  for (std::size_t index = 0; index < survey.pods.size(); ++index) {
    const PodFacts& pod = survey.pods[index].facts;
    if (pod.terminating || pod.uid == survey.record.dismissed) continue;
    if (!found || pod.uid == survey.record.pod) found = index;
  }
  return found;
}

void follow(WorkerRecord& record, const SurveyedPod& pod, const WorkerSpec& spec) {
  if (record.pod != pod.facts.uid) record.cause = Cause::none;
  record.pod = pod.facts.uid;
  record.node = pod.facts.node;
  // A pod of unknown origin is not run again on a guess.
  record.work = work_of(pod.pod_template ? *pod.pod_template : spec.pod_template);
  record.succeeded =
      spec.completes && pod.object.status().phase() == "Succeeded" && !pod.facts.disrupted;
}

bool has_quota(const WorkerRecord& record, WorkerMemory& memory) {
  const RecoveryPolicy& policy = memory.spec.recovery;
  if (!policy.quota) return true;
  const auto quota = static_cast<std::size_t>(*policy.quota);
  if (quota == 0) return false;
  return record.deaths.size() < quota ||
         memory.timers.reached(record.deaths[record.deaths.size() - quota] + policy.window);
}

void hold_back(WorkerSurvey& survey, std::size_t index, WorkerMemory& memory) {
  Situation& at = survey.situation;
  PodState& state = at.pods[index];
  const PodFacts& facts = survey.pods[index].facts;
  state.dismissed = facts.uid == survey.record.dismissed;
  if (at.deleting || state.trouble != Cause::dead) return;
  if (state.dismissed && at.current) {
    const PodFacts& successor = survey.pods[*at.current].facts;
    const auto delay = at.recovery.keep_dead;
    state.kept = delay.count() > 0 &&
                 !memory.timers.reached(successor.since + memory.spec.timing.min_ready + delay);
  } else if (index != at.current || !at.recovery.quota) {
    state.kept = !memory.timers.reached(facts.created + shortest_life);
  }
}

void enter_decision(WorkerSurvey& survey, WorkerMemory& memory) {
  WorkerRecord& record = survey.record;
  Situation& at = survey.situation;
  const Time now = memory.timers.wall();
  if (survey.decision.cause == Cause::dead && record.cause != Cause::dead && at.recovery.quota) {
    std::erase_if(record.deaths, [&](Time death) { return death + at.recovery.window <= now; });
    record.deaths.push_back(now);
  }
  record.cause = survey.decision.cause;
  if (survey.decision.swap && at.current) {
    record.dismissed = record.pod;
    at.current = 1 - *at.current;
    follow(record, survey.pods[*at.current], memory.spec);
  }
}

}  // namespace

std::array<std::string, 2> pod_names(const Object& worker) {
  const std::string name = pod_name(worker.name(), worker.uid());
  return {name, name + "-b"};
}

Result<WorkerSurvey> survey_worker(const Object& worker, const std::vector<core::v1::Pod>& pods,
                                   const Feeds& feeds, const Routes& routes, WorkerMemory& memory) {
  WorkerSurvey survey{worker, WorkerFacts::of(worker), KEELSON_TRY(worker.json())};
  const Json& status = survey.json.get("status");
  WorkerRecord& record = survey.record = KEELSON_TRY(WorkerRecord::of(status));
  if (const auto generation = worker.metadata().generation(); generation != memory.generation) {
    memory.generation = generation;
    memory.spec = WorkerSpec::of(worker.key(), survey.json.get("spec"));
    memory.fixed_pods.clear();
    memory.refusal.clear();
  }
  const WorkerSpec& spec = memory.spec;
  const std::string work = work_of(spec.pod_template);
  // kube-sharding saw it finish.
  if (!status.contains("record") && status["phase"] == "Terminated" && spec.completes) {
    record = {.work = work, .succeeded = true};
  }

  Situation& at = survey.situation;
  at = {.deleting = survey.facts.terminating,
        .released = survey.facts.releasing || survey.facts.to_delete,
        .reclaim = survey.facts.reclaim,
        .valid = spec.error.empty(),
        .completes = spec.completes,
        .online = spec.conduct.online,
        .graceful = spec.conduct.graceful,
        .recovery = spec.recovery};
  memory.checkups.begin();
  for (const core::v1::Pod& object : pods) {
    SurveyedPod& pod = survey.pods.emplace_back(
        SurveyedPod{object, PodFacts::of(object), template_of(object, spec.pod_template)});
    PodState& state = at.pods.emplace_back(examine(pod, routes, memory));
    pod.outlook.service_conditions =
        routes.service_conditions(pod.facts, status["serviceConditions"]);
    if (!at.deleting || !pod.facts.terminating) continue;
    const core::v1::Node node = feeds.nodes.get({"", pod.facts.node});
    state.unreachable = node && is_unreachable(node);
    memory.timers.wake_in(node_check_period);
  }
  memory.checkups.end();
  memory.timers.end_survey();

  at.current = current_of(survey);
  if (at.current) follow(record, survey.pods[*at.current], spec);
  for (std::size_t index = 0; index < at.pods.size(); ++index) hold_back(survey, index, memory);
  if (record.work == work) at.outcome = record.succeeded ? Outcome::succeeded : Outcome::begun;
  at.cause = record.cause;
  at.quota_left = has_quota(record, memory);
  survey.decision = decide(at);
  enter_decision(survey, memory);
  return survey;
}

}  // namespace keelson::rollout::jobs
