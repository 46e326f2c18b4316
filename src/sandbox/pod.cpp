#include "pod.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/json_find.h>

namespace keelson::sandbox {
namespace {

bool is_blank(const Json& value) {
  return value.is_null() || (value.is_string() && value.string_or().empty()) ||
         ((value.is_object() || value.is_array()) && value.empty());
}

/// Without the empty fields, which the server adds or drops as it likes.
Json without_blanks(Json value) {
  if (value.is_array()) {
    for (Json& item : value.edit_items()) item = without_blanks(std::move(item));
  } else if (value.is_object()) {
    for (auto& [key, member] : value.edit_members()) member = without_blanks(std::move(member));
    std::erase_if(value.edit_members(), [](const auto& member) { return is_blank(member.second); });
  }
  return value;
}

/// Conditions merge by type, so those that others own stay as they are.
Json changed_status(const Json& current, const Json& wanted) {
  Json patch;
  for (const auto& [key, value] : wanted.members()) {
    if (key != "conditions" && without_blanks(value) != without_blanks(current[key])) {
      patch[key] = value;
    }
  }
  for (const Json& condition : wanted["conditions"].items()) {
    const Json& before = find_item(current["conditions"], "type", condition["type"].string_or());
    if (without_blanks(condition) != without_blanks(before))
      patch["conditions"].push_back(condition);
  }
  // These two are never false: they go.
  for (const char* type : {"PodResizePending", "PodResizeInProgress"}) {
    if (!find_item(current["conditions"], "type", type).is_null() &&
        find_item(wanted["conditions"], "type", type).is_null()) {
      patch["conditions"].push_back(Json::object({{"type", type}, {"$patch", "delete"}}));
    }
  }
  return patch;
}

bool is_final_phase(std::string_view phase) { return phase == "Succeeded" || phase == "Failed"; }

/// A sidecar lets the next container start once it runs; any other init container must end first.
bool lets_next_start(const SimulatedContainer& container) {
  return container.task() ? container.succeeded() : container.running();
}

/// Why a condition is false. No reason means that it is true.
struct Objection {
  std::string reason;
  std::string message;
};

Objection closed_gates(const Json& pod) {
  std::vector<std::string_view> closed;
  for (const Json& gate : pod["spec"]["readinessGates"].items()) {
    if (find_item(pod["status"]["conditions"], "type",
                  gate["conditionType"].string_or())["status"] != "True") {
      closed.push_back(gate["conditionType"].string_or());
    }
  }
  if (closed.empty()) return {};
  return {"ReadinessGatesNotReady", fmt::format("closed gates: {}", fmt::join(closed, ", "))};
}

}  // namespace

SimulatedPod::SimulatedPod(const Json& pod, std::string host_ip, std::string pod_ip)
    : host_ip_(std::move(host_ip)),
      pod_ip_(std::move(pod_ip)),
      spec_(pod["spec"]),
      generation_(pod["metadata"]["generation"].int_or()) {
  const char* reason =
      spec_.get("initContainers").empty() ? "ContainerCreating" : "PodInitializing";
  for (const Json& spec : spec_.get("initContainers").items()) {
    const Json& status =
        find_item(pod["status"]["initContainerStatuses"], "name", spec["name"].string_or());
    init_containers_.emplace_back(spec, status, spec["restartPolicy"] != "Always", reason);
  }
  for (const Json& spec : spec_.get("containers").items()) {
    const Json& status =
        find_item(pod["status"]["containerStatuses"], "name", spec["name"].string_or());
    containers_.emplace_back(spec, status, false, reason);
  }
}

PodStep SimulatedPod::step(const Json& pod, const NodeOptions& options, Time now) {
  const Json& metadata = pod["metadata"];
  const bool deleting = !metadata["deletionTimestamp"].is_null();
  // The server stores a grace period of 0 and then removes the pod. A crash can come in between.
  const bool removable = deleting && (metadata["deletionGracePeriodSeconds"].int_or() > 0 ||
                                      metadata["finalizers"].items().empty());
  if (is_final_phase(pod["status"]["phase"].string_or())) return {.remove = removable};

  PodPass pass{
      .now = now, .uid = metadata["uid"].string_or(), .behaviour = Behaviour::of(pod, options)};
  if (!deleting) {
    notice_spec(pod, pass);
    evicted_ = evicted_ || due_to_fail(pass.behaviour);
    if (evicted_) stop_containers(now, 137);
    advance_containers(pass);
  } else {
    generation_ = metadata["generation"].int_or();
    deleted_at_ = deleted_at_.value_or(now);
    if (std::ranges::none_of(containers_, &SimulatedContainer::running) ||
        pass.reached(*deleted_at_ + pass.behaviour.stop_delay)) {
      stop_containers(now, 0);
    }
  }
  return {.status_patch = changed_status(pod["status"], status(pod, pass)),
          .remove = removable && is_final_phase(phase()),
          .wake = pass.wake};
}

void SimulatedPod::notice_spec(const Json& pod, PodPass& pass) {
  const std::int64_t generation = pod["metadata"]["generation"].int_or();
  if (generation == generation_) return;
  changed_at_ = changed_at_.value_or(pass.now);
  if (!pass.reached(*changed_at_ + pass.behaviour.sync_delay)) return;
  spec_ = pod["spec"];
  generation_ = generation;
  changed_at_.reset();
}

void SimulatedPod::advance_containers(PodPass& pass) {
  const bool restarts = spec_.get("restartPolicy") != "Never";
  const bool was_initialized = initialized();
  for (std::size_t i = 0; i < init_containers_.size(); ++i) {
    pass.restarts = restarts || !init_containers_[i].task();
    init_containers_[i].advance(spec_.get("initContainers")[i], pass);
    if (!was_initialized && !lets_next_start(init_containers_[i])) return;
  }
  pass.restarts = restarts;
  for (std::size_t i = 0; i < containers_.size(); ++i) {
    containers_[i].advance(spec_.get("containers")[i], pass);
  }
}

void SimulatedPod::stop_containers(Time now, int exit_code) {
  for (SimulatedContainer& container : init_containers_) container.stop(now, exit_code);
  for (SimulatedContainer& container : containers_) container.stop(now, exit_code);
}

bool SimulatedPod::due_to_fail(const Behaviour& behaviour) const {
  return std::ranges::any_of(containers_, [&](const SimulatedContainer& container) {
    return container.running() && behaviour.failed.hits(container.status()["image"].string_or());
  });
}

bool SimulatedPod::any_container(bool (SimulatedContainer::*test)() const) const {
  return std::ranges::any_of(init_containers_, test) || std::ranges::any_of(containers_, test);
}

bool SimulatedPod::initialized() const {
  return std::ranges::all_of(init_containers_, lets_next_start) ||
         std::ranges::any_of(containers_, &SimulatedContainer::ever_ran);
}

bool SimulatedPod::has_network() const { return any_container(&SimulatedContainer::attempted); }

std::string_view SimulatedPod::phase() const {
  const auto failed_task = [](const SimulatedContainer& container) {
    return container.task() && container.terminated() && !container.succeeded();
  };
  if (std::ranges::any_of(init_containers_, failed_task)) return "Failed";
  if (std::ranges::all_of(containers_, &SimulatedContainer::succeeded)) return "Succeeded";
  if (std::ranges::all_of(containers_, &SimulatedContainer::terminated)) return "Failed";
  return std::ranges::all_of(containers_, &SimulatedContainer::ever_ran) ? "Running" : "Pending";
}

Json SimulatedPod::conditions(const Json& pod, const PodPass& pass) const {
  Json list;
  const auto add = [&](const char* type, bool holds, const Objection& objection = {}) {
    const Json& before = find_item(pod["status"]["conditions"], "type", type);
    const Json status = holds ? "True" : "False";
    const auto text_or_null = [&](const std::string& text) {
      return holds || text.empty() ? Json() : Json(text);
    };
    list.push_back(Json::object(
        {{"type", type},
         {"status", status},
         {"observedGeneration", generation_},
         {"lastTransitionTime",
          before["status"] == status ? before["lastTransitionTime"] : Json(format_time(pass.now))},
         {"reason", text_or_null(objection.reason)},
         {"message", text_or_null(objection.message)}}));
  };

  std::vector<std::string_view> unready;
  for (const auto* group : {&init_containers_, &containers_}) {
    for (const SimulatedContainer& container : *group) {
      if (container.task() || container.ready()) continue;
      unready.push_back(container.status()["name"].string_or());
    }
  }
  const bool ended = is_final_phase(phase());
  Objection containers;
  if (ended) {
    containers.reason = phase() == "Failed" ? "PodFailed" : "PodCompleted";
  } else if (!unready.empty()) {
    containers = {"ContainersNotReady", fmt::format("not ready: {}", fmt::join(unready, ", "))};
  }
  const Objection ready = containers.reason.empty() ? closed_gates(pod) : containers;

  add("PodReadyToStartContainers", has_network() && !ended);
  add("Initialized", initialized(), {"ContainersNotInitialized"});
  add("Ready", ready.reason.empty(), ready);
  add("ContainersReady", containers.reason.empty(), containers);
  add("PodScheduled", true);
  if (!ended && any_container(&SimulatedContainer::resizing)) add("PodResizeInProgress", true);
  if (!ended && any_container(&SimulatedContainer::resize_pending)) {
    add("PodResizePending", true);
    Json& pending = list.edit_items().back();
    pending["reason"] = pass.behaviour.resize_refusal;
    pending["message"] = fmt::format("the node has no room, as {} asks", annotations::resize);
  }
  return list;
}

Json SimulatedPod::status(const Json& pod, const PodPass& pass) const {
  const auto address_list = [](const std::string& ip) {
    return Json::array({Json::object({{"ip", ip}})});
  };
  Json status = Json::object({{"observedGeneration", generation_},
                              {"phase", phase()},
                              {"conditions", conditions(pod, pass)},
                              {"hostIP", host_ip_},
                              {"hostIPs", address_list(host_ip_)}});
  if (pod["status"]["startTime"].is_null()) status["startTime"] = format_time(pass.now);
  if (evicted_) {
    status["reason"] = "Evicted";
    status["message"] = fmt::format("the node evicted it, as {} asks", annotations::failed);
  }
  if (has_network()) {
    status["podIP"] = pod_ip_;
    status["podIPs"] = address_list(pod_ip_);
  }
  for (const auto& each : init_containers_)
    status["initContainerStatuses"].push_back(each.status());
  for (const auto& each : containers_) status["containerStatuses"].push_back(each.status());
  // A kubelet sorts them, which catches out those who pair them with the spec by position.
  std::ranges::sort(status["containerStatuses"].edit_items(), {},
                    [](const Json& container) { return container["name"].string_or(); });
  return status;
}

}  // namespace keelson::sandbox
