#include "worker_status.h"

#include <keelson/runtime/conditions.h>

namespace keelson::rollout {
namespace {

std::string_view health_name(const PodFacts& pod, const WorkerOutlook& outlook) {
  if (pod.stage == Stage::finished) return "HT_DEAD";
  if (!outlook.health) {
    return pod.containers_ready && pod.stage != Stage::starting ? "HT_ALIVE" : "HT_UNKNOWN";
  }
  switch (outlook.health->state) {
    case Health::State::alive:
      return "HT_ALIVE";
    case Health::State::lost:
      return "HT_LOST";
    case Health::State::dead:
      return "HT_DEAD";
    case Health::State::unknown:
      break;
  }
  return "HT_UNKNOWN";
}

std::string_view allocation_name(const PodFacts& pod) {
  if (pod.stage == Stage::draining) return "OFFLINING";
  if (pod.stage == Stage::leaving) return "RELEASING";
  return pod.node.empty() ? "UNASSIGNED" : "ASSIGNED";
}

std::string_view service_name(const PodFacts& pod, const Json& conditions) {
  std::size_t listed = 0;
  for (const Json& condition : conditions.items()) listed += condition["status"] == "True" ? 1 : 0;
  if (!pod.routable() || (listed == 0 && !conditions.empty())) return "SVT_UNAVAILABLE";
  return listed == conditions.size() ? "SVT_AVAILABLE" : "SVT_PART_AVAILABLE";
}

}  // namespace

WorkerState worker_state(const PodFacts& pod, const WorkerOutlook& outlook) {
  const bool unhealthy = outlook.health && outlook.health->fails();
  switch (pod.stage) {
    case Stage::leaving:
      return {"Terminating", "StepToRelease", true};
    case Stage::finished:
      return {"Failed", "StepLost"};
    case Stage::draining:
      if (unhealthy) return {"Unhealthy", "StepProcessPlan"};
      return {"Draining", "StepBegin", true};
    case Stage::open:
      break;
    default:
      if (!pod.problem.empty()) return {"Failing", "StepProcessPlan"};
      if (unhealthy) return {"Unacknowledged", "StepProcessPlan", true};
      return {pod.restart->began ? "Restarting" : "Starting", "StepProcessPlan", true};
  }
  if (unhealthy) return {"Unhealthy", "StepProcessPlan"};
  if (outlook.available) return {"Complete", "StepProcessServiceInfo"};
  if (pod.serving()) return {"WarmingUp", "StepProcessServiceInfo"};
  if (pod.containers_ready) return {"Publishing", "StepProcessHealthInfo", true};
  return {pod.problem.empty() ? "Unready" : "Failing", "StepProcessPlan"};
}

Json worker_status(const Json& worker, const core::v1::Pod& pod, const PodFacts& facts,
                   const WorkerOutlook& outlook, Time now) {
  const WorkerState state = worker_state(facts, outlook);
  const bool applied = facts.stage != Stage::starting;
  const bool worker_ready =
      facts.containers_ready && (outlook.health ? outlook.health->passes() : applied);
  const std::string_view phase = pod.status().phase();
  Json status = Json::object({
      {"observedGeneration", worker["metadata"]["generation"]},
      {"version", applied ? facts.template_id : worker["status"]["version"].string_or()},
      {"entityName", pod.name()},
      {"entityUid", pod.uid()},
      {"ip", facts.ip},
      {"hostIP", pod.status().host_ip()},
      {"phase", phase == "Succeeded" ? "Terminated" : phase},
      {"allocStatus", allocation_name(facts)},
      {"healthStatus", health_name(facts, outlook)},
      {"serviceStatus", service_name(facts, outlook.service_conditions)},
      {"processStep", state.step},
      {"resourceMatch", !facts.node.empty()},
      {"processMatch", applied && facts.stage != Stage::finished},
      {"processReady", facts.containers_ready},
      {"workerReady", worker_ready},
      {"serviceOffline", facts.stage != Stage::open || facts.gate == Gate::offline},
      {"complete", state.reason == "Complete"},
      {"conditions", worker["status"]["conditions"]},
  });
  std::string problem = facts.problem;
  if (const auto& health = outlook.health) {
    Json& condition = status["healthCondition"];
    condition["status"] = status["healthStatus"];
    condition["workerStatus"] = health->state == Health::State::unknown ? "WT_UNKNOW"
                                : worker_ready                          ? "WT_READY"
                                                                        : "WT_NOT_READY";
    if (health->metas && !health->metas->empty()) condition["metas"] = *health->metas;
    if (problem.empty()) problem = health->problem;
  }
  if (!outlook.service_conditions.empty()) status["serviceConditions"] = outlook.service_conditions;
  if (outlook.bad_reason != BadReason::none) {
    status["badReason"] = static_cast<int>(outlook.bad_reason);
  }
  set_condition(status,
                {"Complete", state.reason == "Complete", std::string(state.reason), problem,
                 worker["metadata"]["generation"].int_or()},
                now);
  return status;
}

Json lost_worker_status(const Json& worker, Time now) {
  Json status = Json::object({{"observedGeneration", worker["metadata"]["generation"]},
                              {"version", worker["status"]["version"].string_or()},
                              {"phase", "Unknown"},
                              {"allocStatus", "LOST"},
                              {"healthStatus", "HT_DEAD"},
                              {"serviceStatus", "SVT_UNAVAILABLE"},
                              {"processStep", "StepLost"},
                              {"badReason", static_cast<int>(BadReason::lost)},
                              {"complete", false},
                              {"conditions", worker["status"]["conditions"]}});
  set_condition(status,
                {"Complete", false, "Lost", "its pod was deleted; delete this worker to replace it",
                 worker["metadata"]["generation"].int_or()},
                now);
  return status;
}

}  // namespace keelson::rollout
