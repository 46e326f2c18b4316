#pragma once

#include <string>
#include <vector>

#include <keelson/scheduler/containers.h>

#include "compose/inventory.h"

// From a pod to what an engine is sent. It is all pure, and refuses what Docker has no means for.
namespace keelson::scheduler::compose {

struct Surroundings {
  Node node;
  std::string network;  ///< The name of the project's.
  FindConfig find_config;
  std::vector<Service> services;  ///< The project's, by name.
};

/// An archive to unpack in a container before it starts.
struct Upload {
  std::string path;
  std::vector<ConfigFile> files;
};

struct ContainerPlan {
  Container source;
  bool init = false;
  std::string name;  ///< In the engine.
  Json body;
  std::vector<Upload> uploads;
  bool mounts_in_read_only = false;  ///< Where the engine can't make the folders to mount on.
};

/// The volume of a claim, or of one `subPath` of it.
struct ClaimPart {
  std::string field;
  std::string volume;
  std::vector<std::string> outer_volumes;  ///< Those whose files it would hide. None for the whole.
};

struct PodPlan {
  std::vector<ContainerPlan> containers;  ///< In the order in which they start.
  std::vector<std::string> scratch_volumes;
  std::string hash;  ///< Of all that the containers get, files included.
  /// The field that keeps two such pods from running at once, if any does.
  std::string fixed_port;
  std::vector<ClaimPart> claim_parts;
};

/// `pod` has only labels, annotations and a spec. `revision` names its workload's template.
[[nodiscard]] Result<PodPlan> render_pod(const Identity& identity, const Pod& pod,
                                         const std::string& revision, const Surroundings& around);

/// What the volumes of a pod's emptyDirs start with. No claim can have such a name.
[[nodiscard]] inline std::string scratch_prefix(const Identity& identity) {
  return identity.project + "__scratch_" + identity.pod_name() + "_";
}

[[nodiscard]] Pod replica_of(const Workload& workload, int number);
[[nodiscard]] std::string revision_of(const Json& workload_manifest);

/// Where a container's refusals point.
struct Whereabouts {
  Kind kind;
  std::string spec;       ///< `spec.` or `spec.template.spec.`
  std::string container;  ///< The same, and then such as `containers[0].`
};

/// In mounts.cpp. Adds to the last of `plan.containers`.
[[nodiscard]] Result<> render_mounts(PodPlan& plan, const Identity& identity, const PodSpec& spec,
                                     const Whereabouts& where, const Surroundings& around);

/// In health.cpp. One check serves for all of the container's probes.
[[nodiscard]] Result<> render_health_check(Json& body, const Container& container,
                                           const PodSpec& spec, const StringMap& variables,
                                           const Whereabouts& where);

}  // namespace keelson::scheduler::compose
