#pragma once

// The names, labels and annotations that the controllers write. They are stored in clusters, so
// none of them may change.

#include <cstdint>
#include <string>
#include <string_view>

namespace keelson::rollout {

inline constexpr std::string_view replica_label = "replica-version-hash";
inline constexpr std::string_view worker_label = "worker-version-hash";
inline constexpr std::string_view role_label = "app.c2.io/worker-role";
inline constexpr std::string_view manager_label = "app.kubernetes.io/managed-by";
inline constexpr std::string_view manager_name = "keelson";
/// On ControllerRevisions: `template` or `history`.
inline constexpr std::string_view record_label = "keelson.dev/record";

inline constexpr std::string_view pod_version_annotation = "app.c2.io/pod-version";
/// On a pod that was updated in place, until it serves again: see restart.h.
inline constexpr std::string_view restart_annotation = "keelson.dev/restart";
/// On a pod. Writing it voids every write that was conditional on the pod's earlier state.
inline constexpr std::string_view fence_annotation = "keelson.dev/fence";
/// On a shard's RollingSet: the group's `replicas` for it, and a hash of all it last wrote there.
inline constexpr std::string_view group_replicas_annotation = "keelson.dev/group-replicas";
inline constexpr std::string_view applied_annotation = "keelson.dev/applied";

/// Leaves room for what WorkerNodes and pods add.
inline constexpr std::size_t max_set_name = 230;

/// `<set>-<8 hex digits>-a`
std::string worker_name(std::string_view set, std::uint64_t entropy);
std::string_view replica_of_worker(std::string_view worker);
/// Empty if the name is not a worker's.
std::string_view set_of_worker(std::string_view worker);
/// There is one possible name, so a worker never gets two pods.
std::string pod_name(std::string_view worker, std::string_view worker_uid);

/// Whether it can be the name of a pod.
bool is_object_name(std::string_view name);

}  // namespace keelson::rollout
