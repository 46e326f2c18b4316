#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include <keelson/scheduler/containers.h>

// From the model to a Nomad job. A Pod is a `Workload` whose kind is `Kind::pod`.
namespace keelson::scheduler::nomad {

/// Where a Config's files go within a task's folder.
inline constexpr std::string_view config_folder = "local/keelson/";
/// In the `Meta` of a service block that only carries a container's checks.
inline constexpr std::string_view probe_key = "keelson.dev/probe";

/// What a job depends on beside its manifest. Each is asked only if it is needed.
struct Surroundings {
  FindConfig config;
  std::function<Result<std::int64_t>()> mhz_per_core;
  /// The name of the host network that has this address.
  std::function<Result<std::string>(const std::string& address)> host_network;
};

/// One of the group's ports.
struct Port {
  std::string label;
  std::int32_t inside = 0;
  std::int32_t outside = 0;  ///< 0: Nomad picks one.
  std::string host_ip;
  std::string container;
};

/// Without a record or services.
[[nodiscard]] Result<Json> render_job(const Workload& workload, const Surroundings& around);

/// `at` is the container's path in the manifest.
[[nodiscard]] Result<Json> render_task(const Workload& workload, const Container& container,
                                       const std::string& at, const std::vector<Port>& ports,
                                       const Surroundings& around);
[[nodiscard]] Result<> render_mounts(const Workload& workload, const Container& container,
                                     const std::string& at, const Surroundings& around, Json& task);
[[nodiscard]] Result<> render_probes(const Workload& workload, const Container& container,
                                     const std::string& at, const std::vector<Port>& ports,
                                     Json& task);

/// The folders of a claim that the pod mounts, outer before inner. "" is the whole.
[[nodiscard]] std::set<std::string> parts_of_claim(const PodSpec& spec, const std::string& volume);

/// A pod's name, with placeholders.
[[nodiscard]] std::string pod_name_pattern(const Workload& workload);
/// The host volume behind a StatefulSet's claim template. Nomad adds `[0]`, `[1]`...
[[nodiscard]] inline std::string claim_source(const Workload& workload,
                                              const ClaimTemplate& claim) {
  // A node's volumes need different names even across namespaces.
  return workload.metadata.ns + "." + claim.name + "-" + workload.metadata.name;
}

[[nodiscard]] inline std::int64_t mebibytes(std::int64_t bytes) {
  return (bytes >> 20) + (bytes % (1 << 20) != 0 ? 1 : 0);
}

}  // namespace keelson::scheduler::nomad
