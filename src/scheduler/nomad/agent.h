#pragma once

#include <atomic>
#include <string>
#include <vector>

#include <keelson/scheduler/manifest.h>

#include "api.h"
#include "record.h"
#include "render.h"
#include "status.h"

// The verbs of each kind. `Agent` is what they share.
namespace keelson::scheduler::nomad {

struct Agent {
  Api api;
  Logger logger;
  Details details;
  std::atomic<std::int64_t> mhz_per_core = 0;
};

using Manifests = Result<std::vector<Json>>;

[[nodiscard]] inline Failure not_found() { return fail(Code::not_found, "not found"); }

// nodes.cpp

[[nodiscard]] Manifests list_nodes(Agent& agent, const Call& call);
[[nodiscard]] Result<Written> write_node(Agent& agent, const Submission& submission,
                                         const Call& call);
[[nodiscard]] Result<> remove_node(Agent& agent, const Removal& removal, const Call& call);
/// That of the slowest node. It is asked for once.
[[nodiscard]] Result<std::int64_t> mhz_per_core(Agent& agent, const Call& call);
/// The same, or 1000 where nodes can't be read.
[[nodiscard]] Result<std::int64_t> mhz_for_reading(Agent& agent, const Call& call);
[[nodiscard]] Result<std::string> host_network_at(Agent& agent, Kind kind,
                                                  const std::string& address, const Call& call);

// namespaces.cpp

[[nodiscard]] Manifests list_namespaces(Agent& agent, const Call& call);
[[nodiscard]] Result<Written> write_namespace(Agent& agent, const Submission& submission,
                                              const Call& call);
[[nodiscard]] Result<> remove_namespace(Agent& agent, const Removal& removal, const Call& call);
/// Whether the submission's namespace exists. If only its batch will make it, that is no error.
[[nodiscard]] Result<bool> check_namespace(Agent& agent, const Submission& submission,
                                           const Call& call);

// configs.cpp

[[nodiscard]] Manifests list_configs(Agent& agent, const std::string& ns, const Call& call);
[[nodiscard]] Result<Json> get_config(Agent& agent, const Key& key, const Call& call);
[[nodiscard]] Result<Written> write_config(Agent& agent, const Submission& submission,
                                           const Call& call);
[[nodiscard]] Result<> remove_config(Agent& agent, const Removal& removal, const Call& call);

// jobs.cpp

[[nodiscard]] Request job_request(const Key& key, const std::string& rest = {});
[[nodiscard]] Key key_of_job(const Json& job);
[[nodiscard]] Result<Json> job_stubs(Agent& agent, const std::string& ns, const Call& call);
/// Three requests, however many jobs there are. `for_pods` adds the tasks' states and resources.
[[nodiscard]] Result<std::vector<JobState>> read_jobs(Agent& agent, const std::string& ns,
                                                      bool for_pods, const Call& call);
/// With the whole job.
[[nodiscard]] Result<JobState> read_one_job(Agent& agent, const Key& key, bool for_pods,
                                            const Call& call);
/// Registers `job` in place of `live`, which is null for a new one, unless they are the same.
[[nodiscard]] Result<Outcome> register_job(Agent& agent, const Json& job, const Json& live,
                                           bool dry_run, const Call& call);
/// Why Nomad can't place all of a job, or "".
[[nodiscard]] Result<std::string> why_unplaced(Agent& agent, const Key& key, const Call& call);

// workloads.cpp

[[nodiscard]] Manifests list_workloads(Agent& agent, const Query& query, const Call& call);
/// `kind` is a workload's or `Kind::pod`.
[[nodiscard]] Result<Json> get_job_as(Agent& agent, Kind kind, const Key& key, const Call& call);
[[nodiscard]] Result<> check_name_is_free(Agent& agent, const Key& key, const Call& call);
[[nodiscard]] Result<Workload> wanted_by(const Json& manifest);
/// Configs in `batch` count in place of stored ones.
[[nodiscard]] Surroundings surroundings(Agent& agent, Kind kind, const std::string& ns,
                                        std::span<const Json> batch, const Call& call);
[[nodiscard]] Result<Written> write_workload(Agent& agent, const Submission& submission,
                                             const Call& call);
[[nodiscard]] Result<> purge_job(Agent& agent, const Key& key, const Call& call);
/// Renders each job that uses the submitted Config again. Gives whether any changed.
[[nodiscard]] Result<bool> refresh_users(Agent& agent, const Submission& config, bool dry_run,
                                         const Call& call);

// claims.cpp

/// Makes the host volumes that the claims stand for, unless somebody has.
[[nodiscard]] Result<> provide_volumes(Agent& agent, const Workload& workload, bool dry_run,
                                       const Call& call);

// job_files.cpp

[[nodiscard]] Manifests parse_file(Agent& agent, std::string_view bytes, const Call& call);
[[nodiscard]] Result<Written> write_job_file(Agent& agent, const Submission& submission,
                                             const Call& call);

// pods.cpp

[[nodiscard]] Manifests list_pods(Agent& agent, const std::string& ns, const Call& call);
[[nodiscard]] Result<Json> get_pod(Agent& agent, const Key& key, const Call& call);
[[nodiscard]] Result<> remove_pod(Agent& agent, const Removal& removal, const Call& call);
[[nodiscard]] Result<std::vector<Event>> pod_events(Agent& agent, const Pod& pod, const Call& call);
/// Empty while it isn't placed.
[[nodiscard]] std::string allocation_of(const Pod& pod);

// logs.cpp

[[nodiscard]] Result<> pod_logs(Agent& agent, const Pod& pod, const LogOptions& options,
                                const EachPiece& each, const Call& call);

// services.cpp

[[nodiscard]] Manifests list_services(Agent& agent, const std::string& ns, const Call& call);
[[nodiscard]] Result<Json> get_service(Agent& agent, const Key& key, const Call& call);
[[nodiscard]] Result<Written> write_service(Agent& agent, const Submission& submission,
                                            const Call& call);
[[nodiscard]] Result<> remove_service(Agent& agent, const Removal& removal, const Call& call);
/// Gives a job the namespace's Services that select it, and their blocks.
[[nodiscard]] Result<> join_services(Agent& agent, Json& job, const Call& call);

}  // namespace keelson::scheduler::nomad
