#pragma once

#include <stop_token>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

/// What Keelson does inside a Job's pod. It gets a task as JSON and its Secrets as files, has no
/// access to the Kubernetes API, and answers in the container's termination message.
///
/// Its `step` is one of:
/// - `save`: takes a backup, and answers with `snapshot`, and `oldestKept` or a `warning`.
/// - `erase`: deletes a backup.
/// - `fetch`: leaves a checked backup in `task_snapshot`, and answers with `snapshot`.
/// - `prepare`: makes room on a member's `volume`, and fetches if there is a `place`.
/// - `commit`: gives the restored folder its final name.
namespace keelson::etcd::backup {

inline constexpr int task_format = 1;

/// Holds the folders `scratch` and `store`, and those of Secrets: `s3`, `s3-ca`, `keys`, `tls` and
/// `login`.
inline constexpr std::string_view task_root = "/keelson";
inline constexpr std::string_view task_snapshot = "/scratch/snapshot.db";
/// Where etcd's own tool restores to on a member's volume, between `prepare` and `commit`.
inline constexpr std::string_view staging_folder = "/restoring";

/// Each step may be killed at any point and run again.
[[nodiscard]] Result<Json> run_task(const Json& task, const std::string& root,
                                    const std::stop_token& stop = {});

/// A failure that trying again won't mend. The container ends with `hopeless_status`, which fails
/// the Job at once.
[[nodiscard]] bool is_hopeless(const Error& error);
inline constexpr int hopeless_status = 65;

}  // namespace keelson::etcd::backup
