#include <fmt/format.h>

#include <keelson/runtime/conditions.h>

#include "worker_survey.h"

namespace keelson::rollout::jobs {
namespace {

struct Verdict {
  std::string reason;
  std::string message;
};

const SurveyedPod* shown_pod(const WorkerSurvey& survey) {
  for (const SurveyedPod& pod : survey.pods) {
    if (pod.facts.uid == survey.record.pod) return &pod;
  }
  return nullptr;
}

Json status_without_pod(const WorkerSurvey& survey, Time now) {
  const bool lost = survey.situation.outcome == Outcome::begun &&
                    survey.record.cause == Cause::none && !survey.situation.deleting;
  if (lost) return lost_worker_status(survey.json, now);
  Json status = Json::object({{"observedGeneration", survey.json["metadata"]["generation"]},
                              {"version", survey.json["status"]["version"].string_or()},
                              {"phase", "Pending"},
                              {"allocStatus", "UNASSIGNED"},
                              {"healthStatus", "HT_UNKNOWN"},
                              {"serviceStatus", "SVT_UNAVAILABLE"},
                              {"processStep", "StepBegin"}});
  set_condition(status, {"Complete", false, "Starting"}, now);
  return status;
}

std::string replacement_note(const WorkerSurvey& survey, const std::string& problem) {
  for (const SurveyedPod& pod : survey.pods) {
    if (pod.facts.uid == survey.record.pod || pod.facts.terminating) continue;
    return fmt::format("waiting for pod {}{}{}", pod.facts.key.name,
                       pod.facts.problem.empty() ? "" : ": ", pod.facts.problem);
  }
  return problem;
}

// `own` is what the pod alone would say.
Verdict verdict_of(const WorkerSurvey& survey, const WorkerMemory& memory, Verdict own) {
  const Situation& at = survey.situation;
  if (at.deleting || at.released) return {"Releasing"};
  if (!at.valid) return {"InvalidSpec", memory.spec.error};
  if (at.outcome == Outcome::succeeded) return {"Succeeded"};
  if (!memory.refusal.empty()) return {"WriteRefused", memory.refusal};
  if (survey.decision.out_of_quota) {
    return {"RecoveryQuotaSpent", "it is dead, and brokenRecoverQuotaConfig allows no new pod now"};
  }
  if (!at.current) return own;
  if (survey.record.cause != Cause::none) {
    return {"Replacing", replacement_note(survey, own.message)};
  }
  if (own.reason != "Complete") return own;
  if (at.pods[*at.current].fit != Fit::current) return {"Updating"};
  if (at.pods.size() > 1) return {"Replacing", "waiting for its other pod to go"};
  // The status is written before the move is made.
  if (survey.decision.move.act != Act::wait) return {"Updating"};
  if (const std::string& holder = survey.pods[*at.current].withdrawing_from; !holder.empty()) {
    return {"Updating", "waiting for " + holder};
  }
  return at.completes ? Verdict{"Running"} : own;
}

}  // namespace

Json lone_status(const WorkerSurvey& survey, const WorkerMemory& memory) {
  const Time now = memory.timers.wall();
  const Json& before = survey.json["status"];
  const SurveyedPod* pod = shown_pod(survey);
  Json status = pod != nullptr
                    ? worker_status(survey.json, pod->object, pod->facts, pod->outlook, now)
                    : status_without_pod(survey, now);
  // A new process has yet to hear from the pod, and the last word stands until then.
  if (pod != nullptr && pod->outlook.health && pod->facts.stage == Stage::open &&
      pod->outlook.health->state == Health::State::unknown &&
      before["entityUid"] == pod->facts.uid) {
    for (const char* field : {"healthStatus", "healthCondition", "workerReady"}) {
      if (before.contains(field)) status[field] = before[field];
    }
  }
  if (survey.situation.outcome == Outcome::succeeded) {
    status["phase"] = "Terminated";
    status["healthStatus"] = "HT_UNKNOWN";
    status["processStep"] = "StepProcessServiceInfo";
    status["version"] = memory.spec.pod_template.id;
    status.erase("badReason");
  }
  if (const Json& tag = survey.json["spec"]["userDefVersion"]; is_set(tag)) {
    status["userDefVersion"] = tag;
  }

  const Json own = find_condition(status, "Complete");
  const Verdict verdict =
      verdict_of(survey, memory,
                 {std::string(own["reason"].string_or()), std::string(own["message"].string_or())});
  const bool complete = verdict.reason == "Complete" || verdict.reason == "Succeeded";
  status["complete"] = complete;
  status["conditions"] = before["conditions"];
  set_condition(status, {"Complete", complete, verdict.reason, verdict.message, memory.generation},
                now);
  report_ignored(status, memory.spec.ignored, memory.generation, now);
  status["record"] = survey.record.json();
  return status;
}

}  // namespace keelson::rollout::jobs
