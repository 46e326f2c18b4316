#include "status.h"

#include <algorithm>
#include <map>

#include <keelson/core/hash.h>
#include <keelson/scheduler/manifest.h>

#include "api.h"
#include "read_job.h"
#include "record.h"

namespace keelson::scheduler::nomad {
namespace {

bool has_ended(const Json& allocation) {
  const Json& status = allocation["ClientStatus"];
  return status == "complete" || status == "failed" || status == "lost";
}

/// A purged job's allocations stay listed, and a new job may have its name.
bool belongs(const JobState& state, const Json& allocation) {
  return allocation["CreateIndex"].int_or() >= state.job["CreateIndex"].int_or();
}

/// Nomad judges health once, while it deploys. Outside a deployment, running has to do.
bool is_healthy(const JobState& state, const Json& allocation) {
  if (allocation["ClientStatus"] != "running" || allocation["DesiredStatus"] != "run") return false;
  const Json& deployment = state.summary["LatestDeployment"];
  const bool awaited =
      deployment["Status"] != "successful" && deployment["JobVersion"] == allocation["JobVersion"];
  return allocation["DeploymentStatus"]["Healthy"].bool_or(!awaited);
}

Condition condition(std::string type, bool holds, std::string reason = {},
                    std::string message = {}) {
  return {std::move(type), holds ? "True" : "False", std::move(reason), std::move(message)};
}

void add_conditions(const JobState& state, Workload& workload, std::int32_t wanted) {
  auto& conditions = workload.status.conditions;
  const auto& notes = workload.metadata.annotations;
  const auto any = [&](const char* status) {
    return std::ranges::any_of(state.allocations, [&](const Json& allocation) {
      return allocation["ClientStatus"] == status && allocation["DesiredStatus"] == "run" &&
             allocation["JobVersion"] == state.summary["Version"] && belongs(state, allocation);
    });
  };
  if (notes.contains(derived("periodic")) || notes.contains(derived("parameterized"))) {
    conditions.push_back(condition("Ready", true, "AwaitsLaunch"));
  } else if (notes.contains(derived("type")) && state.summary["Status"] == "dead") {
    conditions.push_back(any("failed")
                             ? condition("Progressing", false, "Failed", "a task has failed")
                             : condition("Ready", true, "Completed"));
  } else {
    const std::int32_t ready = workload.status.ready;
    conditions.push_back(
        condition("Available", ready >= wanted, "",
                  std::to_string(ready) + " of " + std::to_string(wanted) + " are ready"));
    const Json& deployment = state.summary["LatestDeployment"];
    if (deployment["Status"] == "failed" && deployment["JobVersion"] == state.summary["Version"]) {
      conditions.push_back(condition("Progressing", false, "ProgressDeadlineExceeded",
                                     text_of(deployment["StatusDescription"])));
    }
  }
}

std::string index_of(const Json& allocation) {
  const std::string name = text_of(allocation["Name"]);  // job.group[index]
  const std::size_t open = name.rfind('[');
  return open == std::string::npos ? "0" : name.substr(open + 1, name.size() - open - 2);
}

std::optional<Time> moment(const Json& text) {
  const auto time = parse_time(text.string_or());
  return time && *time > Time() ? std::optional(*time) : std::nullopt;
}

ContainerStatus status_of(const Container& container, const Json& task, bool pod_ready) {
  ContainerStatus status{.name = container.name,
                         .image = container.image,
                         .ready = pod_ready && task["State"] == "running",
                         .restart_count = static_cast<std::int32_t>(task["Restarts"].int_or())};
  ContainerStatus::State state;
  for (const Json& event : task["Events"].items()) {
    if (event["Type"] == "Terminated") state.exit_code = event["ExitCode"].int_or();
    if (event["Type"] == "Driver Failure" || event["FailsTask"].bool_or()) {
      if (state.message.empty() || event["Type"] == "Driver Failure") {
        state.message = text_of(event["DisplayMessage"]);
      }
    }
  }
  if (task["State"] == "running") {
    status.running = {.started = moment(task["StartedAt"])};
  } else if (task["State"] == "dead") {
    status.terminated = {task["Failed"].bool_or() ? "Error" : "Completed", state.message,
                         state.exit_code, moment(task["StartedAt"]), moment(task["FinishedAt"])};
  } else {
    status.waiting = {status.restart_count > 0 ? "CrashLoopBackOff" : "ContainerCreating",
                      state.message};
  }
  return status;
}

/// Narrows a job's containers to one group's, or makes do with what the allocation says of them.
void fit_containers(const Json& allocation, std::int64_t mhz_per_core, PodSpec& spec) {
  const Json& resources = allocation["AllocatedResources"];
  const std::string prefix = text_of(allocation["TaskGroup"]) + ".";
  for (auto* containers : {&spec.init_containers, &spec.containers}) {
    for (Container& container : *containers) {
      if (container.name.starts_with(prefix) && !resources["Tasks"].contains(container.name)) {
        container.name.erase(0, prefix.size());
      }
    }
    if (resources["Tasks"].empty()) continue;
    std::erase_if(*containers,
                  [&](const Container& c) { return !resources["Tasks"].contains(c.name); });
  }
  if (!spec.containers.empty()) return;
  for (const auto& [name, task] : resources["Tasks"].members()) {
    const Json& lifecycle = resources["TaskLifecycles"][name];
    const bool init = lifecycle["Hook"] == "prestart" && !lifecycle["Sidecar"].bool_or();
    const std::int64_t memory = task["Memory"]["MemoryMB"].int_or();
    (init ? spec.init_containers : spec.containers)
        .push_back(
            {.name = name,
             .requests = {task["Cpu"]["CpuShares"].int_or() * 1000 / mhz_per_core, memory << 20},
             .limits = {{}, std::max(memory, task["Memory"]["MemoryMaxMB"].int_or()) << 20}});
  }
}

/// Each port gets the node's port at which it can be reached.
void add_addresses(const Json& allocation, Pod& pod) {
  for (const Json& mapped : allocation["AllocatedResources"]["Shared"]["Ports"].items()) {
    const auto outside = static_cast<std::int32_t>(mapped["Value"].int_or());
    const auto to = static_cast<std::int32_t>(mapped["To"].int_or());
    const ContainerPort port{text_of(mapped["Label"]), to > 0 ? to : outside, outside};
    pod.status.host_ip = pod.status.pod_ip = mapped["HostIP"].string_or();
    bool declared = false;
    for (Container& container : pod.spec.containers) {
      for (ContainerPort& known : container.ports) {
        if (known.name != port.name && known.container_port != port.container_port) continue;
        if (known.container_port == 0) known.container_port = port.container_port;
        if (known.host_port == 0) known.host_port = outside;
        declared = true;
      }
    }
    if (!declared && !pod.spec.containers.empty())
      pod.spec.containers.front().ports.push_back(port);
  }
}

std::string phase_of(const Json& allocation) {
  const Json& status = allocation["ClientStatus"];
  if (status == "complete") return "Succeeded";
  if (has_ended(allocation)) return "Failed";
  if (status == "running") return "Running";
  if (status == "unknown") return "Unknown";
  // Nomad is pending again between restarts, where Kubernetes stays running.
  const bool restarting =
      std::ranges::any_of(allocation["TaskStates"].members(), [](const auto& task) {
        return task.second["State"] == "pending" && moment(task.second["StartedAt"]).has_value();
      });
  return restarting ? "Running" : "Pending";
}

void add_allocation(const JobState& state, const Json& allocation, std::int64_t mhz, Pod& pod) {
  fit_containers(allocation, mhz, pod.spec);
  add_addresses(allocation, pod);
  pod.metadata.annotations[derived("allocation")] = allocation["ID"].string_or();
  pod.spec.node_name = allocation["NodeName"].string_or();
  const bool ready = is_healthy(state, allocation);
  Pod::Status& status = pod.status;
  status.phase = phase_of(allocation);
  status.start_time = time_of(allocation["CreateTime"]);
  if (allocation["ClientStatus"] == "lost") status.reason = "NodeLost";
  const Json& tasks = allocation["TaskStates"];
  for (const Container& container : pod.spec.init_containers) {
    status.init_containers.push_back(status_of(container, tasks[container.name], ready));
  }
  std::string why;
  for (const Container& container : pod.spec.containers) {
    const auto& added =
        status.containers.emplace_back(status_of(container, tasks[container.name], ready));
    const auto& stuck = added.waiting ? added.waiting : added.terminated;
    if (stuck && why.empty()) why = stuck->message;
  }
  if (status.phase == "Failed")
    status.message = why.empty() ? text_of(allocation["ClientDescription"]) : why;
  status.conditions = {condition("PodScheduled", true), condition("Ready", ready, "", why)};
  if (allocation["DesiredStatus"] != "run")
    pod.metadata.deleted = time_of(allocation["ModifyTime"]);
}

}  // namespace

Workload workload_of(const JobState& state, std::int64_t mhz_per_core) {
  Workload workload = read_job(state.job, mhz_per_core);
  const Json& version = state.summary["Version"];
  Workload::Status& status = workload.status;
  for (const Json& allocation : state.allocations) {
    if (!belongs(state, allocation) || has_ended(allocation) ||
        allocation["DesiredStatus"] != "run") {
      continue;
    }
    ++status.replicas;
    if (allocation["JobVersion"] == version) ++status.updated;
    if (is_healthy(state, allocation)) ++status.ready;
  }
  auto wanted = static_cast<std::int32_t>(state.summary["GroupCountSum"].int_or());
  if (workload.kind == Kind::daemon_set) {
    // Nomad doesn't say how many nodes qualify. A job that has yet to be placed wants at least one.
    wanted = std::max(status.replicas, state.summary["Status"] == "dead" ? 0 : 1);
  }
  if (state.job["Stop"].bool_or()) wanted = 0;
  if (workload.kind != Kind::daemon_set) workload.replicas = wanted;
  status.desired = wanted;
  status.available = status.ready;
  status.unavailable = std::max(0, wanted - status.ready);
  status.fully_labeled = status.replicas;
  status.update_revision = workload.metadata.name + "-" + version.dump();
  if (status.updated == status.replicas) {
    status.current = status.replicas;
    status.current_revision = status.update_revision;
  } else {
    status.current = status.replicas - status.updated;
  }
  status.observed_generation = workload.metadata.generation = version.int_or() + 1;
  add_conditions(state, workload, wanted);

  // From what a stub and a whole job both give.
  Workload counted{.kind = workload.kind, .replicas = workload.replicas, .status = status};
  counted.metadata.generation = workload.metadata.generation;
  workload.metadata.resource_version =
      state.job["JobModifyIndex"].dump() + "-" + short_hash(to_manifest(counted).dump(), 6);
  return workload;
}

std::vector<NamedAllocation> pods_in(const JobState& state, Kind kind) {
  const std::string id = text_of(state.job["ID"]);
  std::map<std::string, const Json*> latest;
  if (kind == Kind::pod) latest[id] = nullptr;
  for (const Json& allocation : state.allocations) {
    if (!belongs(state, allocation)) continue;
    if (kind != Kind::pod && has_ended(allocation) && allocation["DesiredStatus"] != "run")
      continue;
    const std::string suffix =
        kind == Kind::stateful_set ? index_of(allocation) : text_of(allocation["ID"]).substr(0, 8);
    const Json*& known =
        latest[kind == Kind::pod ? id : std::string(id).append("-").append(suffix)];
    if (known == nullptr || (*known)["CreateIndex"].int_or() < allocation["CreateIndex"].int_or()) {
      known = &allocation;
    }
  }
  std::vector<NamedAllocation> pods;
  pods.reserve(latest.size());
  for (const auto& [name, allocation] : latest) pods.push_back({name, allocation});
  return pods;
}

Pod pod_of(const JobState& state, const NamedAllocation& named, const PodContext& context) {
  const Workload& workload = *context.workload;
  Pod pod{.metadata = workload.metadata, .spec = workload.pod_template.spec};
  if (workload.kind != Kind::pod) {
    const Json& allocation = *named.allocation;
    const KindInfo& owner = info(workload.kind);
    pod.metadata = {.name = named.name,
                    .ns = workload.metadata.ns,
                    .labels = pod_labels(workload),
                    .annotations = workload.pod_template.annotations,
                    .owners = {{std::string(owner.api_version), std::string(owner.name),
                                workload.metadata.name, workload.metadata.uid, true}},
                    .uid = text_of(allocation["ID"]),
                    .created = time_of(allocation["CreateTime"])};
    const std::string group = text_of(allocation["TaskGroup"]);
    if (pod.metadata.labels.contains(derived("job"))) {
      pod.metadata.labels[derived("group")] = label_value(group);
    }
    if (workload.kind == Kind::stateful_set) {
      pod.metadata.labels["apps.kubernetes.io/pod-index"] = index_of(allocation);
    }
  }
  if (named.allocation != nullptr) {
    add_allocation(state, *named.allocation, context.mhz_per_core, pod);
  } else {
    pod.status.phase = "Pending";
    pod.status.conditions = {condition("PodScheduled", false, "Unschedulable"),
                             condition("Ready", false)};
  }
  return pod;
}

}  // namespace keelson::scheduler::nomad
