#pragma once

// The names, labels and annotations that the controllers write. They are stored in clusters, so
// none of them may change.

#include <cstdint>
#include <string>
#include <string_view>

namespace keelson::rollout {

inline constexpr std::string_view replica_label = "replica-version-hash";
inline constexpr std::string_view worker_label = "worker-version-hash";
inline constexpr std::string_view gang_label = "gang-version-hash";
inline constexpr std::string_view part_label = "app.c2.io/gang-part-name";
inline constexpr std::string_view main_part_label = "app.c2.io/main-part";
/// `current`, or `backup` while the worker that it replaces is still there.
inline constexpr std::string_view role_label = "app.c2.io/worker-role";
inline constexpr std::string_view shard_label = "keelson.dev/shard";
inline constexpr std::string_view ordinal_label = "keelson.dev/ordinal";
inline constexpr std::string_view manager_label = "app.kubernetes.io/managed-by";
inline constexpr std::string_view manager_name = "keelson";
/// On ControllerRevisions: `template`, `payloads` or `history`.
inline constexpr std::string_view record_label = "keelson.dev/record";

inline constexpr std::string_view pod_version_annotation = "app.c2.io/pod-version";
/// On a pod that was updated in place, until it serves again: see restart.h.
inline constexpr std::string_view restart_annotation = "keelson.dev/restart";
/// Labels and annotations that start with this reach the pods at once, with no rollout.
inline constexpr std::string_view detail_prefix = "app.c2.io/biz-detail";
inline constexpr std::string_view gang_info_annotation = "app.c2.io/biz-detail-ganginfo";
/// On a pod that was taken over: which gang it is of, since its name may not say.
inline constexpr std::string_view gang_annotation = "keelson.dev/gang";
/// On a pod: those of its details that we wrote, as JSON.
inline constexpr std::string_view details_annotation = "keelson.dev/details";
/// On a pod. Writing it voids every write that was conditional on the pod's earlier state.
inline constexpr std::string_view fence_annotation = "keelson.dev/fence";
/// On a shard's RollingSet: the group's `replicas` for it, and a hash of all it last wrote there.
inline constexpr std::string_view group_replicas_annotation = "keelson.dev/group-replicas";
inline constexpr std::string_view applied_annotation = "keelson.dev/applied";

/// Leaves room for what WorkerNodes and pods add.
inline constexpr std::size_t max_set_name = 230;

/// Whether a pod's label is one that a template has no say in.
bool is_reserved_label(std::string_view key);

/// `<set>-<8 hex digits>-a`
std::string worker_name(std::string_view set, std::uint64_t entropy);
/// The name with its `-a` turned into `-b`, or the other way.
std::string backup_name(std::string_view worker);
/// `<set>-<8 hex digits>.<part>-a`. `worker` itself if there is no part.
std::string part_name(std::string_view worker, std::string_view part);
std::string without_part(std::string_view worker, std::string_view part);
std::string_view replica_of_worker(std::string_view worker);
/// `<template>-<set>-<ordinal>`, with a gang's part after the set.
std::string claim_name(std::string_view claim_template, std::string_view set, std::string_view part,
                       int ordinal);
/// There is one possible name, so a worker never gets two pods.
std::string pod_name(std::string_view worker, std::string_view worker_uid);

/// Whether it can be the name of a pod.
bool is_object_name(std::string_view name);

}  // namespace keelson::rollout
