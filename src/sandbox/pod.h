#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/sandbox/nodes.h>

#include "container.h"

namespace keelson::sandbox {

/// What a node should do about a pod now.
struct PodStep {
  Json status_patch;    ///< A strategic merge patch of the status, or null if that is up to date.
  bool remove = false;  ///< Then delete it with no grace period.
  std::optional<Time> wake;  ///< When to look again, should nothing change before.
};

/// A kubelet's dealings with one pod, without I/O or a clock.
class SimulatedPod {
 public:
  /// Carries on from whatever status `pod` has.
  SimulatedPod(const Json& pod, std::string host_ip, std::string pod_ip);

  /// `pod` is its latest state in the API.
  [[nodiscard]] PodStep step(const Json& pod, const NodeOptions& options, Time now);

 private:
  void notice_spec(const Json& pod, PodPass& pass);
  void advance_containers(PodPass& pass);
  void stop_containers(Time now, int exit_code);
  [[nodiscard]] bool due_to_fail(const Behaviour& behaviour) const;
  [[nodiscard]] bool any_container(bool (SimulatedContainer::*test)() const) const;
  [[nodiscard]] bool initialized() const;
  [[nodiscard]] std::string_view phase() const;
  [[nodiscard]] Json conditions(const Json& pod, const PodPass& pass) const;
  [[nodiscard]] Json status(const Json& pod, const PodPass& pass) const;
  [[nodiscard]] bool has_network() const;

  std::string host_ip_;
  std::string pod_ip_;
  Json spec_;  ///< As last noticed, like `generation_`.
  std::int64_t generation_;
  std::optional<Time> changed_at_;
  std::optional<Time> deleted_at_;
  bool evicted_ = false;
  std::vector<SimulatedContainer> init_containers_;
  std::vector<SimulatedContainer> containers_;
};

}  // namespace keelson::sandbox
