#include <algorithm>

#include <keelson/core/clock.h>
#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "agent.h"
#include "read_job.h"

namespace keelson::scheduler::nomad {
namespace {

Request allocation_request(const std::string& id, const std::string& ns,
                           const std::string& rest = {}) {
  return {"allocation/" + net::percent_encode(id) + rest, ns};
}

bool is_recorded(const Workload& workload) {
  return !workload.pod_template.labels.contains(derived("job"));
}

/// What a list would say of the job, so that `get` can give the same resource version.
Workload as_listed(const Json& job) {
  Json summary;
  for (const auto& [field, value] : job.members()) {
    if (field != "TaskGroups") summary[field] = value;
  }
  return read_job(summary);
}

Json listed_pod(const JobState& state, const NamedAllocation& named, const PodContext& context) {
  Json manifest = to_manifest(pod_of(state, named, context));
  std::string version = short_hash(manifest.dump());
  manifest["metadata"]["resourceVersion"] = std::move(version);
  return manifest;
}

/// The job's record then describes a later version than the one that runs.
bool is_outdated(const JobState& state, const NamedAllocation& pod) {
  return pod.allocation != nullptr && (*pod.allocation)["JobVersion"] != state.summary["Version"];
}

/// Why a container's probes keep it from being ready, or "".
std::string failing_probe(const Container& container, const Result<Json>& checks) {
  for (const auto& [name, probe] : {std::pair{"startup", &container.startup_probe},
                                    std::pair{"readiness", &container.readiness_probe}}) {
    if (!*probe) continue;
    std::string result = checks ? "no result yet" : checks.error().message;
    if (checks) {
      for (const auto& [id, check] : checks->members()) {
        if (check["Task"] != container.name || check["Check"] != name) continue;
        result = text_of(check["Status"]);
      }
    }
    if (result != "success") {
      return "the " + std::string(name) + " probe of " + quote(container.name) + ": " + result;
    }
  }
  return "";
}

/// Outside a deployment only the pod's own node knows how its checks fare.
void heed_probes(Agent& agent, Pod& pod, const Call& call) {
  const auto ready = std::ranges::find(pod.status.conditions, "Ready", &Condition::type);
  const auto probed = [](const Container& c) { return c.readiness_probe || c.startup_probe; };
  if (ready == pod.status.conditions.end() || ready->status != "True" ||
      std::ranges::none_of(pod.spec.containers, probed)) {
    return;
  }
  const Result<Json> checks = agent.api.send(
      {"client/allocation/" + allocation_of(pod) + "/checks", pod.metadata.ns}, call);
  for (std::size_t i = 0; i < pod.spec.containers.size(); ++i) {
    ContainerStatus& status = pod.status.containers.at(i);
    std::string why = status.terminated ? "" : failing_probe(pod.spec.containers[i], checks);
    if (why.empty()) continue;
    status.ready = false;
    *ready = {"Ready", "False", "ContainersNotReady", std::move(why)};
  }
}

Result<Json> find_pod_in(Agent& agent, const Key& job, const std::string& name, const Call& call) {
  const JobState state = KEELSON_TRY(read_one_job(agent, job, true, call));
  const std::vector<NamedAllocation> pods = pods_in(state, read_job(state.job).kind);
  const auto named = std::ranges::find(pods, name, &NamedAllocation::name);
  if (named == pods.end()) return not_found();

  Json older;
  if (is_outdated(state, *named)) {
    older = KEELSON_TRY(
        agent.api.send(allocation_request(text_of((*named->allocation)["ID"]), job.ns), call));
  }
  const Json& running = older.is_null() ? state.job : older.get("Job");
  const Workload listed = as_listed(running);
  const std::int64_t mhz = is_recorded(listed) ? 1000 : KEELSON_TRY(mhz_for_reading(agent, call));
  const Workload whole = read_job(running, mhz);
  Pod pod = pod_of(state, *named, {&whole, mhz});
  pod.metadata.resource_version =
      text_of(listed_pod(state, *named, {&listed, mhz})["metadata"]["resourceVersion"]);
  heed_probes(agent, pod, call);
  if (named->allocation == nullptr) {
    pod.status.conditions.front().message = KEELSON_TRY(why_unplaced(agent, job, call));
  }
  return to_manifest(pod);
}

std::vector<Event> events_of(const Json& allocation) {
  std::vector<Event> events;
  for (const auto& [task, state] : allocation["TaskStates"].members()) {
    for (const Json& happened : state["Events"].items()) {
      std::string reason = text_of(happened["Type"]);
      const bool bad = happened["FailsTask"].bool_or() || happened["ExitCode"].int_or() != 0 ||
                       reason.find("Fail") != std::string::npos || reason == "Restarting";
      std::erase(reason, ' ');
      const Time time = time_of(happened["Time"]);
      events.push_back({.type = bad ? "Warning" : "Normal",
                        .reason = std::move(reason),
                        .message = task + ": " + text_of(happened["DisplayMessage"]),
                        .source = std::string(backend_name),
                        .source_host = text_of(allocation["NodeName"]),
                        .first_time = time,
                        .last_time = time,
                        .event_time = time,
                        .count = 1,
                        .reporting_component = std::string(backend_name),
                        .reporting_instance = text_of(allocation["NodeName"])});
    }
  }
  return events;
}

/// A task that has ended by now can't be signalled, which is no failure.
void signal_tasks(Agent& agent, const Pod& pod, const char* name, const Call& call) {
  const Request request{"client/allocation/" + allocation_of(pod) + "/signal",
                        pod.metadata.ns,
                        {},
                        "POST",
                        Json::object({{"Signal", name}})};
  if (const auto sent = agent.api.send(request, call); !sent) {
    write_log(agent.logger, log::Level::debug, "a signal was not delivered",
              {{"error", sent.error().text()}});
  }
}

/// A stop takes no grace period, so we send SIGTERM and wait before Nomad is told.
Result<> spend_grace(Agent& agent, const Pod& pod, Duration grace, const Call& call) {
  const Instant end = Clock::system().after(grace);
  const Request look = allocation_request(allocation_of(pod), pod.metadata.ns);
  const Json before = KEELSON_TRY(agent.api.send(look, call))["TaskStates"];
  signal_tasks(agent, pod, "SIGTERM", call);
  while (Clock::system().now() < end) {
    const Json now = KEELSON_TRY(agent.api.send(look, call))["TaskStates"];
    if (std::ranges::none_of(now.members(), [&](const auto& task) {
          return task.second["State"] == "running" &&
                 task.second["Restarts"] == before[task.first]["Restarts"];
        })) {
      break;
    }
    KEELSON_TRY(call.pause(std::chrono::milliseconds(200)));
  }
  return {};
}

}  // namespace

std::string allocation_of(const Pod& pod) {
  const auto found = pod.metadata.annotations.find(derived("allocation"));
  return found != pod.metadata.annotations.end() ? found->second : "";
}

Manifests list_pods(Agent& agent, const std::string& ns, const Call& call) {
  const std::vector<JobState> states = KEELSON_TRY(read_jobs(agent, ns, true, call));
  struct Outdated {
    const JobState* state;
    NamedAllocation pod;
  };
  std::vector<Json> manifests;
  std::vector<Outdated> outdated;
  std::vector<Details::Wanted> older_jobs;
  std::int64_t mhz = 0;
  for (const JobState& state : states) {
    const Workload workload = read_job(state.job);
    if (mhz == 0 && !is_recorded(workload)) mhz = KEELSON_TRY(mhz_for_reading(agent, call));
    std::map<std::int64_t, std::string> by_version;  // One allocation tells for all of its version.
    for (const NamedAllocation& pod : pods_in(state, workload.kind)) {
      if (!is_outdated(state, pod)) {
        manifests.push_back(listed_pod(state, pod, {&workload, mhz != 0 ? mhz : 1000}));
        continue;
      }
      const std::int64_t version = (*pod.allocation)["JobVersion"].int_or();
      const std::string& id =
          by_version.try_emplace(version, text_of((*pod.allocation)["ID"])).first->second;
      outdated.push_back({&state, pod});
      older_jobs.push_back({allocation_request(id, workload.metadata.ns), version});
    }
  }
  const std::vector<Json> older =
      KEELSON_TRY(agent.details.fetch(agent.api, "pods " + ns, older_jobs, call));
  for (std::size_t i = 0; i < older.size(); ++i) {
    const auto& [state, pod] = outdated[i];
    const Workload workload = as_listed(older[i].is_null() ? state->job : older[i]["Job"]);
    manifests.push_back(listed_pod(*state, pod, {&workload, mhz != 0 ? mhz : 1000}));
  }
  return manifests;
}

Result<Json> get_pod(Agent& agent, const Key& key, const Call& call) {
  auto pod = find_pod_in(agent, key, key.name, call);
  const std::size_t dash = key.name.rfind('-');
  if (!failed_with(pod, Code::not_found) || dash == std::string::npos || dash == 0) return pod;
  return find_pod_in(agent, {key.ns, key.name.substr(0, dash)}, key.name, call);
}

Result<> remove_pod(Agent& agent, const Removal& removal, const Call& call) {
  const Pod pod = KEELSON_TRY(from_manifest<Pod>(removal.current));
  const bool timed = removal.grace_period && pod.status.phase == "Running";
  if (timed && removal.grace_period->count() > 0) {
    KEELSON_TRY(spend_grace(
        agent, pod, std::min<std::chrono::seconds>(*removal.grace_period, std::chrono::years(1)),
        call));
  }
  if (pod.metadata.owners.empty()) {
    KEELSON_TRY(purge_job(agent, removal.key, call));
  } else {
    Request stop = allocation_request(allocation_of(pod), removal.key.ns, "/stop");
    stop.method = "POST";
    KEELSON_TRY(agent.api.send(stop, call));
  }
  if (timed) signal_tasks(agent, pod, "SIGKILL", call);
  return {};
}

Result<std::vector<Event>> pod_events(Agent& agent, const Pod& pod, const Call& call) {
  const std::string id = allocation_of(pod);
  if (!id.empty())
    return events_of(KEELSON_TRY(agent.api.send(allocation_request(id, pod.metadata.ns), call)));
  std::vector<Event> events;
  if (const std::string& why = pod.status.conditions.front().message; !why.empty()) {
    events.push_back({.type = "Warning",
                      .reason = "FailedScheduling",
                      .message = why,
                      .source = std::string(backend_name),
                      .first_time = pod.metadata.created,
                      .last_time = pod.metadata.created,
                      .count = 1});
  }
  return events;
}

}  // namespace keelson::scheduler::nomad
