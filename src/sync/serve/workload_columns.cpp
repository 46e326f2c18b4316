#include <algorithm>

#include <keelson/core/selector.h>

#include "row_builder.h"

namespace keelson::sync::serve {
namespace {

struct Restarts {
  std::int64_t count = 0;
  std::string_view last;

  void add(const Json& container) {
    count += std::clamp<std::int64_t>(container["restartCount"].int_or(), 0, INT32_MAX);
    last = std::max(last, container["lastState"]["terminated"]["finishedAt"].string_or());
  }
};

struct PodState {
  std::string reason;
  std::int64_t ready = 0;
  Restarts restarts;
  Restarts sidecar_restarts;
};

bool is_sidecar(const Json& container) { return container["restartPolicy"] == "Always"; }

std::string why_ended(const Json& terminated) {
  if (const auto reason = terminated["reason"].string_or(); !reason.empty()) {
    return std::string(reason);
  }
  const std::int64_t signal = terminated["signal"].int_or();
  return signal != 0 ? "Signal:" + std::to_string(signal)
                     : "ExitCode:" + std::to_string(terminated["exitCode"].int_or());
}

// Whether one of them still holds the pod up.
bool read_init_containers(const RowBuilder& pod, PodState& state) {
  const Json::Items& declared = pod.spec["initContainers"].items();
  std::int64_t passed = 0;
  for (const Json& container : pod.status["initContainerStatuses"].items()) {
    const bool sidecar = std::ranges::any_of(declared, [&](const Json& one) {
      return one["name"] == container["name"] && is_sidecar(one);
    });
    state.restarts.add(container);
    if (sidecar) state.sidecar_restarts.add(container);
    const Json& ended = container["state"]["terminated"];
    const std::string waiting(container["state"]["waiting"]["reason"].string_or());
    if (ended.is_object() && ended["exitCode"].int_or() == 0) {
      ++passed;
    } else if (sidecar && container["started"].bool_or()) {
      ++passed;
      if (container["ready"].bool_or()) ++state.ready;
    } else {
      state.reason = "Init:" + out_of(passed, std::ssize(declared));
      if (!waiting.empty() && waiting != "PodInitializing") state.reason = "Init:" + waiting;
      if (ended.is_object()) state.reason = "Init:" + why_ended(ended);
      return true;
    }
  }
  return false;
}

void read_containers(const RowBuilder& pod, PodState& state) {
  state.restarts = state.sidecar_restarts;
  bool running = false;
  std::string failure;
  // Backwards, so that the first container has the last word.
  const Json::Items& containers = pod.status["containerStatuses"].items();
  for (auto container = containers.rbegin(); container != containers.rend(); ++container) {
    state.restarts.add(*container);
    const Json& now = (*container)["state"];
    if (const auto waiting = now["waiting"]["reason"].string_or(); !waiting.empty()) {
      state.reason = waiting;
    } else if (now["terminated"].is_object()) {
      state.reason = why_ended(now["terminated"]);
      if (now["terminated"]["exitCode"].int_or() != 0) failure = state.reason;
    } else if ((*container)["ready"].bool_or() && now["running"].is_object()) {
      running = true;
      ++state.ready;
    }
  }
  if (state.reason != "Completed") return;
  if (running && condition_status(pod.status, "Ready") == "True") {
    state.reason = "Running";
  } else if (!failure.empty()) {
    state.reason = failure;
  } else if (running) {
    state.reason = "NotReady";
  }
}

PodState pod_state(const RowBuilder& pod) {
  const std::string phase(pod.status["phase"].string_or());
  PodState state{.reason = or_none(pod.status["reason"].string_or(), phase.c_str())};
  if (has_word(each_of(pod.status["conditions"], "reason"), "SchedulingGated")) {
    state.reason = "SchedulingGated";
  }
  if (!read_init_containers(pod, state) || condition_status(pod.status, "Initialized") == "True") {
    read_containers(pod, state);
  }
  if (pod.metadata.contains("deletionTimestamp")) {
    if (phase != "Succeeded" && phase != "Failed") state.reason = "Terminating";
    if (pod.status["reason"] == "NodeLost") state.reason = "Unknown";
  }
  return state;
}

void pod_cells(RowBuilder& row) {
  const PodState state = pod_state(row);
  const auto sidecars = std::ranges::count_if(row.spec["initContainers"].items(), is_sidecar);
  row.add("Ready", out_of(state.ready, std::ssize(row.spec["containers"].items()) + sidecars));
  row.add("Status", state.reason);
  std::string restarts = std::to_string(state.restarts.count);
  if (state.restarts.count > 0 && !state.restarts.last.empty()) {
    restarts += " (" + row.since(state.restarts.last) + " ago)";
  }
  row.add("Restarts", restarts);
  row.age();
  row.wide("IP", or_none(row.status["podIP"].string_or()));
  row.wide("Node", or_none(row.spec["nodeName"].string_or()));
  row.wide("Nominated Node", or_none(row.status["nominatedNodeName"].string_or()));
  const Words gates = each_of(row.spec["readinessGates"], "conditionType");
  const auto open = std::ranges::count_if(
      gates, [&](const std::string& gate) { return condition_status(row.status, gate) == "True"; });
  row.wide("Readiness Gates", gates.empty() ? "<none>" : out_of(open, std::ssize(gates)));
}

void template_cells(RowBuilder& row, const Json& spec) {
  const Json& containers = spec["template"]["spec"]["containers"];
  row.age();
  row.wide("Containers", joined(each_of(containers, "name"), ","));
  row.wide("Images", joined(each_of(containers, "image"), ","));
}

void template_and_selector_cells(RowBuilder& row, const Json& spec) {
  template_cells(row, spec);
  const auto selector = Selector::from_json(spec["selector"]);
  row.wide("Selector", selector ? or_none(selector->text()) : label_pairs(spec["selector"]));
}

std::string job_state(const RowBuilder& job) {
  const auto holds = [&](const char* type) { return condition_status(job.status, type) == "True"; };
  for (const char* type : {"Complete", "Failed"}) {
    if (holds(type)) return type;
  }
  if (job.metadata.contains("deletionTimestamp")) return "Terminating";
  for (const char* type : {"Suspended", "FailureTarget", "SuccessCriteriaMet"}) {
    if (holds(type)) return type;
  }
  return "Running";
}

void job_cells(RowBuilder& row) {
  row.add("Status", job_state(row));
  std::string done = out_of(row.status["succeeded"].int_or(), row.spec["completions"].int_or(1));
  if (!row.spec.contains("completions") && row.spec["parallelism"].int_or() > 1) {
    done += " of " + row.spec["parallelism"].dump();
  }
  row.add("Completions", done);
  const Time end = parse_time(row.status["completionTime"].string_or()).value_or(row.now);
  row.add("Duration", RowBuilder{row.object, end}.since(row.status["startTime"], ""));
  template_and_selector_cells(row, row.spec);
}

void cron_job_cells(RowBuilder& row) {
  row.add("Schedule", row.spec["schedule"].string_or());
  row.add("Timezone", or_none(row.spec["timeZone"].string_or()));
  row.add("Suspend", row.spec["suspend"].bool_or() ? "True" : "False");
  row.add("Active", row.status["active"].size());
  row.add("Last Schedule", row.since(row.status["lastScheduleTime"], "<none>"));
  template_and_selector_cells(row, row.spec["jobTemplate"]["spec"]);
}

}  // namespace

bool add_workload_cells(RowBuilder& row, std::string_view kind) {
  const auto count = [&](const char* heading, const char* field) {
    row.add(heading, row.status[field].int_or());
  };
  const std::int64_t replicas = row.spec["replicas"].int_or();
  if (kind == "pods") {
    pod_cells(row);
  } else if (kind == "deployments.apps") {
    row.add("Ready", out_of(row.status["readyReplicas"].int_or(), replicas));
    count("Up-to-date", "updatedReplicas");
    count("Available", "availableReplicas");
    template_and_selector_cells(row, row.spec);
  } else if (kind == "replicasets.apps" || kind == "replicationcontrollers") {
    row.add("Desired", replicas);
    count("Current", "replicas");
    count("Ready", "readyReplicas");
    template_and_selector_cells(row, row.spec);
  } else if (kind == "statefulsets.apps") {
    row.add("Ready", out_of(row.status["readyReplicas"].int_or(), replicas));
    template_cells(row, row.spec);
  } else if (kind == "daemonsets.apps") {
    count("Desired", "desiredNumberScheduled");
    count("Current", "currentNumberScheduled");
    count("Ready", "numberReady");
    count("Up-to-date", "updatedNumberScheduled");
    count("Available", "numberAvailable");
    row.add("Node Selector", label_pairs(row.spec["template"]["spec"]["nodeSelector"]));
    template_and_selector_cells(row, row.spec);
  } else if (kind == "jobs.batch") {
    job_cells(row);
  } else if (kind == "cronjobs.batch") {
    cron_job_cells(row);
  } else {
    return false;
  }
  return true;
}

}  // namespace keelson::sync::serve
