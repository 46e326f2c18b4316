#pragma once

#include <cstdint>
#include <string>

#include <keelson/scheduler/model.h>

// From a Nomad job, or from its stub in a list, to the model.
namespace keelson::scheduler::nomad {

/// The label of a port that only a Service needs starts with this.
inline constexpr std::string_view service_port_prefix = "svc_";

/// What is wanted of a job, without its replicas. Its kind may be `Kind::pod`. A stub says nothing
/// of tasks, so it gives those that Keelson last wrote, or none.
[[nodiscard]] Workload read_job(const Json& job, std::int64_t mhz_per_core = 1000);

/// As far as the tasks of a whole job show it. With several groups, containers are `GROUP.TASK`.
[[nodiscard]] PodSpec read_tasks(const Json& job, std::int64_t mhz_per_core);

/// The name of a job or a group, as a label can hold it.
[[nodiscard]] std::string label_value(const std::string& name);
/// The labels of a job's pods.
[[nodiscard]] StringMap pod_labels(const Workload& workload);

/// Notes in `job` that it was made from `workload`, so that `read_job` gives that back.
void record_workload(Json& job, Workload workload, std::int64_t mhz_per_core);
/// Nomad restarts a task when the `Meta` that it sees changes, so the record is hidden from each.
void hide_record(Json& job);

[[nodiscard]] inline Time time_of(const Json& nanoseconds) {
  return Time(Duration(nanoseconds.int_or()));
}

}  // namespace keelson::scheduler::nomad
