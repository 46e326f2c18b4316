#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <keelson/scheduler/model.h>

// What Nomad reports of a job, as a workload's status and as pods.
namespace keelson::scheduler::nomad {

struct JobState {
  Json job;      ///< Whole, or its stub.
  Json summary;  ///< Its entry in `jobs/statuses`.
  std::vector<Json> allocations;
};

/// With its replicas, status and version. Its kind may be `Kind::pod`.
[[nodiscard]] Workload workload_of(const JobState& state, std::int64_t mhz_per_core = 1000);

struct NamedAllocation {
  std::string name;
  const Json* allocation = nullptr;  ///< Null for a Pod that hasn't been placed.
};

/// The allocations that count as pods: not those that have been stopped and have ended.
[[nodiscard]] std::vector<NamedAllocation> pods_in(const JobState& state, Kind kind);

struct PodContext {
  const Workload* workload = nullptr;  ///< In the version that the allocation runs.
  std::int64_t mhz_per_core = 1000;
};

[[nodiscard]] Pod pod_of(const JobState& state, const NamedAllocation& pod,
                         const PodContext& context);

}  // namespace keelson::scheduler::nomad
