#include "container.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/core/text.h>

#include "images.h"

namespace keelson::sandbox {
namespace {

/// The status may name another tag than the one a container was made from, so the container's ID
/// records that, as a label on a real container does.
std::string container_id_prefix(std::string_view image) {
  return "containerd://" + hex_digest(image, 1);
}

Duration crash_backoff(Duration first, std::int64_t restarts) {
  return first * std::min(1 << std::clamp<std::int64_t>(restarts, 0, 5), 30);
}

/// Of a container's spec or status, in a form that can be compared.
Json requests_and_limits(const Json& container) {
  Json resources = Json::object();
  for (const char* part : {"requests", "limits"}) {
    if (!container["resources"][part].empty()) resources[part] = container["resources"][part];
  }
  return resources;
}

}  // namespace

bool PodPass::reached(Time time) {
  if (time <= now) return true;
  wake = std::min(wake.value_or(time), time);
  return false;
}

SimulatedContainer::SimulatedContainer(const Json& spec, Json status, bool task,
                                       std::string_view first_reason)
    : status_(std::move(status)), task_(task) {
  if (status_.is_null()) {
    status_ = Json::object(
        {{"name", spec["name"]}, {"image", spec["image"]}, {"imageID", ""}, {"restartCount", 0}});
    wait(first_reason);
  }
  allocated_ = requests_and_limits(ever_ran() ? status_ : spec);
  if (ever_ran()) status_["resources"] = allocated_;
  started_ = parse_time(status_.get("state")["running"]["startedAt"].string_or()).value_or(Time());
}

void SimulatedContainer::advance(const Json& spec, PodPass& pass) {
  const std::string image(spec["image"].string_or());
  if (!terminated()) allocate(spec, pass.behaviour);
  while (!terminated() &&
         (running() ? advance_running(spec, image, pass) : advance_waiting(image, pass))) {
  }
}

void SimulatedContainer::allocate(const Json& spec, const Behaviour& behaviour) {
  Json wanted = requests_and_limits(spec);
  resize_pending_ = wanted != allocated_ && !behaviour.resize_refusal.empty();
  if (!resize_pending_) allocated_ = std::move(wanted);
  if (allocated_.contains("requests")) status_["allocatedResources"] = allocated_.get("requests");
  if (ever_ran() && !running()) status_["resources"] = allocated_;
}

bool SimulatedContainer::resize_restarts(const Json& spec) const {
  return std::ranges::any_of(spec["resizePolicy"].items(), [&](const Json& policy) {
    const std::string_view name = policy["resourceName"].string_or();
    const auto changes = [&](const char* part) {
      return status_["resources"][part][name] != allocated_[part][name];
    };
    return policy["restartPolicy"] == "RestartContainer" &&
           (changes("requests") || changes("limits"));
  });
}

bool SimulatedContainer::advance_waiting(const std::string& image, PodPass& pass) {
  const Behaviour& behaviour = pass.behaviour;
  if (!behaviour.mistake.empty()) {
    wait("CreateContainerConfigError", behaviour.mistake);
    return false;
  }
  if (!since_ || awaited_image_ != image) since_ = pass.now;
  awaited_image_ = image;
  if (!ever_ran()) status_["image"] = image;

  Time due = *since_ + behaviour.start_delay;
  if (made_from(image) && crashed_last() && behaviour.crash_loop.hits(image)) {
    due += crash_backoff(behaviour.crash_backoff, status_.get("restartCount").int_or());
  }
  if (!pass.reached(due)) return false;
  if (behaviour.pull_error.hits(image)) {
    wait(pass.reached(due + behaviour.crash_backoff) ? "ImagePullBackOff" : "ErrImagePull",
         fmt::format("the image {} can't be pulled, as {} asks", quote(image),
                     annotations::pull_error));
    return false;
  }
  start(image, pass);
  return true;
}

bool SimulatedContainer::advance_running(const Json& spec, const std::string& image,
                                         PodPass& pass) {
  const Behaviour& behaviour = pass.behaviour;
  if (since_ || !made_from(image) || resize_restarts(spec)) {
    // A kubelet reports nothing while it replaces a container: unless a probe fails, the status
    // shows the old one as running and ready until the new one has started.
    since_ = since_.value_or(pass.now);
    const Time stopped = *since_ + behaviour.stop_delay;
    if (!pass.reached(stopped)) return false;
    if (spec.contains("readinessProbe")) status_["ready"] = false;
    if (!pass.reached(stopped + behaviour.start_delay)) return false;
    terminate(0, stopped);
    if (pass.restarts) wait("ContainerCreating");
    since_ = stopped;
    awaited_image_ = image;
    return true;
  }

  if (behaviour.crash_loop.hits(image) || (behaviour.crash_once.hits(image) && !crashed_last())) {
    terminate(1, pass.now);
    if (pass.restarts) wait("CrashLoopBackOff", "it crashed, as an annotation asks");
    return true;
  }
  if (task_) {
    terminate(0, pass.now);
    status_["ready"] = true;
    return true;
  }
  const std::chrono::seconds first_probe(spec["readinessProbe"]["initialDelaySeconds"].int_or());
  status_["ready"] = !behaviour.never_ready.hits(image) &&
                     (first_probe.count() == 0 || pass.reached(started_ + first_probe));
  if (resizing()) {
    resizing_since_ = resizing_since_.value_or(pass.now);
    if (!pass.reached(*resizing_since_ + behaviour.resize_delay)) return false;
    status_["resources"] = allocated_;
  }
  resizing_since_.reset();
  return false;
}

void SimulatedContainer::start(const std::string& image, const PodPass& pass) {
  const std::int64_t restarts = status_.get("restartCount").int_or() + (ever_ran() ? 1 : 0);
  const std::string run = fmt::format("{}/{}/{}", pass.uid, status_.get("name").dump(), restarts);
  status_["restartCount"] = restarts;
  status_["containerID"] = container_id_prefix(image) + hex_digest(run, 3);
  status_["image"] = normalize_image(pass.behaviour.known_as(image));
  status_["imageID"] = image_id(pass.behaviour.known_as(image));
  status_["resources"] = allocated_;
  status_["started"] = true;
  status_["state"] = Json();
  status_["state"]["running"]["startedAt"] = format_time(pass.now);
  started_ = pass.now;
  since_.reset();
}

void SimulatedContainer::terminate(int exit_code, Time now) {
  status_["state"] = Json();
  status_["state"]["terminated"] = Json::object({{"exitCode", exit_code},
                                                 {"reason", exit_code == 0 ? "Completed" : "Error"},
                                                 {"startedAt", format_time(started_)},
                                                 {"finishedAt", format_time(now)},
                                                 {"containerID", status_.get("containerID")}});
  status_["ready"] = false;
  status_["started"] = false;
}

void SimulatedContainer::wait(std::string_view reason, std::string message) {
  if (terminated()) status_["lastState"] = Json(status_.get("state"));
  status_["state"] = Json();
  status_["state"]["waiting"]["reason"] = reason;
  if (!message.empty()) status_["state"]["waiting"]["message"] = std::move(message);
  status_["ready"] = false;
  status_["started"] = false;
}

void SimulatedContainer::stop(Time now, int exit_code) {
  if (running()) {
    terminate(exit_code, now);
  } else if (!terminated()) {
    status_["state"] = Json();
    status_["state"]["terminated"] =
        Json::object({{"exitCode", 137}, {"reason", "ContainerStatusUnknown"}});
  }
}

bool SimulatedContainer::succeeded() const {
  return terminated() && status_["state"]["terminated"]["exitCode"].int_or() == 0;
}

bool SimulatedContainer::attempted() const {
  const std::string_view reason = status_["state"]["waiting"]["reason"].string_or();
  return ever_ran() || reason == "ErrImagePull" || reason == "ImagePullBackOff";
}

bool SimulatedContainer::made_from(std::string_view image) const {
  return status_["containerID"].string_or().starts_with(container_id_prefix(image));
}

bool SimulatedContainer::crashed_last() const {
  return status_["lastState"]["terminated"]["exitCode"].int_or() != 0;
}

}  // namespace keelson::sandbox
