#include <algorithm>

#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "compose/labels.h"
#include "compose/reading.h"

namespace keelson::scheduler::compose {
namespace {

Time creation_of(const Json& listed) {
  return Time(std::chrono::seconds(listed["Created"].int_or()));
}

// A list tells health and exit status only in words: `Up 3 minutes (healthy)`, `Exited (1) ...`.
std::string_view in_brackets(const Json& listed) {
  const std::string_view status = listed["Status"].string_or();
  const std::size_t open = status.find('(');
  if (open == std::string_view::npos) return {};
  return status.substr(open + 1, status.find(')') - open - 1);
}

ContainerStatus container_status(const Container& container, const Json* listed) {
  ContainerStatus status{.name = container.name, .image = container.image};
  const std::string_view state = listed != nullptr ? (*listed)["State"].string_or() : "";
  if (listed == nullptr || state == "created") {
    status.waiting = {.reason = listed != nullptr ? "ContainerCreating" : "ContainerMissing"};
  } else if (state == "restarting") {
    status.waiting = {.reason = "CrashLoopBackOff"};
  } else if (state == "running" || state == "paused") {
    status.running.emplace();
    status.ready = in_brackets(*listed).empty() || in_brackets(*listed) == "healthy";
  } else {
    const auto code = static_cast<std::int32_t>(parse_int(in_brackets(*listed)).value_or(-1));
    status.terminated = {.reason = code == 0 ? "Completed" : "Error", .exit_code = code};
  }
  return status;
}

std::string phase_of(const Pod::Status& status) {
  const auto failed = [](const ContainerStatus& each) {
    return each.terminated && each.terminated->exit_code != 0;
  };
  const auto alive = [](const ContainerStatus& each) {
    return each.running || (each.waiting && each.waiting->reason == "CrashLoopBackOff");
  };
  const auto waiting = [](const ContainerStatus& each) { return each.waiting.has_value(); };
  if (std::ranges::any_of(status.containers, alive)) return "Running";
  if (std::ranges::any_of(status.init_containers, failed) ||
      std::ranges::any_of(status.containers, failed)) {
    return "Failed";
  }
  return std::ranges::any_of(status.containers, waiting) ? "Pending" : "Succeeded";
}

std::string address_of(const PodGroup& group) {
  const Json& networks = group.first()["NetworkSettings"]["Networks"];
  const Json& usual = networks[in_project(group.identity.project, "default")];
  if (usual.is_null() && !networks.empty()) {
    return text_of(networks.members().begin()->second["IPAddress"]);
  }
  return text_of(usual["IPAddress"]);
}

void add_details(Pod::Status& status, const Json& container) {
  const Json& state = container["State"];
  const auto time_of = [](const Json& text) -> std::optional<Time> {
    const auto time = parse_time(text.string_or());
    return time && *time > Time() ? std::optional(*time) : std::nullopt;
  };
  ContainerStatus& first = status.containers.front();
  first.restart_count = static_cast<std::int32_t>(container["RestartCount"].int_or());
  if (first.running) first.running->started = time_of(state["StartedAt"]);
  if (first.waiting) first.waiting->message = text_of(state["Error"]);
  if (first.terminated) {
    first.terminated->started = time_of(state["StartedAt"]);
    first.terminated->finished = time_of(state["FinishedAt"]);
    if (state["OOMKilled"].bool_or()) first.terminated->reason = "OOMKilled";
  }
  const Json::Items& checks = state["Health"]["Log"].items();
  if (checks.empty()) return;
  Condition& ready = status.conditions.front();
  ready.last_probe_time = time_of(checks.back()["End"]);
  if (!first.ready) ready.message = trim(checks.back()["Output"].string_or());
}

}  // namespace

Result<Pod> source_of(const PodGroup& group, const Inspected* details) {
  if (group.foreign) return foreign_pod(group, details);
  auto pod = Json::parse(label_of(group.first(), label::object)).and_then(from_manifest<Pod>);
  if (pod && !pod->spec.containers.empty()) return pod;
  return fail(Code::malformed, "the labels of the pod " + quote(group.identity.pod_name()) +
                                   " are not as Keelson wrote them; remove its containers");
}

Result<Pod> pod_of(const PodGroup& group, const std::string& node, const Inspected* details) {
  const Identity& identity = group.identity;
  Pod pod = KEELSON_TRY(source_of(group, details));
  pod.metadata.name = identity.pod_name();
  pod.metadata.ns = identity.project;
  pod.metadata.uid = text_of(group.first()["Id"]);
  pod.metadata.created = creation_of(group.first());
  pod.spec.node_name = node;

  Pod::Status& status = pod.status;
  for (const Container& each : pod.spec.init_containers) {
    status.init_containers.push_back(container_status(each, group.find(each.name)));
  }
  for (const Container& each : pod.spec.containers) {
    status.containers.push_back(container_status(each, group.find(each.name)));
  }
  status.phase = phase_of(status);
  status.start_time = pod.metadata.created;
  status.pod_ip = address_of(group);
  // A pod on the host's network has none, and the engine doesn't tell its machine's address.
  for (const auto& [name, network] : group.first()["NetworkSettings"]["Networks"].members()) {
    if (network["IPAddress"] == status.pod_ip) status.host_ip = text_of(network["Gateway"]);
  }
  const bool ready = std::ranges::all_of(status.containers, &ContainerStatus::ready);
  status.conditions = {{"Ready", ready ? "True" : "False", ready ? "" : "ContainersNotReady"}};
  for (const auto* all : {&status.containers, &status.init_containers}) {
    for (const ContainerStatus& each : *all) {
      if (!each.terminated || each.terminated->exit_code == 0 || status.phase != "Failed") continue;
      status.reason = each.terminated->reason;
      status.message = "the container " + each.name + " exited with status " +
                       std::to_string(*each.terminated->exit_code);
    }
  }
  if (details != nullptr) add_details(status, details->container);
  return pod;
}

bool is_serving(const PodGroup& group) {
  // Most pods have one container, and need no closer look.
  if (group.foreign ||
      (group.containers.size() == 1 && group.first()["Labels"][label::count] == "1")) {
    return container_status({}, &group.first()).ready;
  }
  const Result<Pod> pod = pod_of(group, {}, nullptr);
  return pod && pod->status.conditions.front().status == "True";
}

}  // namespace keelson::scheduler::compose
