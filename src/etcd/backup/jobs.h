#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/key.h>

#include "place.h"
#include "seeding.h"

/// The Jobs, as whole objects to create.
namespace keelson::etcd::backup {

/// On each Job and its pods: `backup`, `erase`, `check` or `seed`.
inline constexpr std::string_view task_label = "keelson.dev/etcd-task";
/// On each Job: the name of the backup, restore or cluster that it works for.
inline constexpr std::string_view subject_annotation = "keelson.dev/etcd-subject";

/// What a Job is known by. One subject has at most one Job for each task.
struct JobIdentity {
  std::string task;
  Key subject;
  std::string uid;  ///< The subject's, or a seed's ID.

  [[nodiscard]] Key key() const;
};

struct JobFrame {
  JobIdentity identity;
  Json owner;  ///< An entry of `ownerReferences`, or null.
  std::string image;
  Duration timeout = std::chrono::hours(1);
};

struct BackupOrder {
  std::vector<std::string> endpoints;  ///< In the order to try them.
  std::string authority;               ///< These two are as in `rpc::Access`.
  std::string server_name;
  std::string login_secret;  ///< Empty: none.
  std::string schedule;
  Json retention;  ///< Null: nothing is pruned.
};

[[nodiscard]] Json backup_job(const JobFrame& frame, const Place& place, const Spec& cluster,
                              const BackupOrder& order);
[[nodiscard]] Json erase_job(const JobFrame& frame, const Place& place);
/// Rehearses a restore in a scratch folder, with the cluster's own image of etcd.
[[nodiscard]] Json check_job(const JobFrame& frame, const Place& place, const Spec& cluster);
[[nodiscard]] Result<Json> seed_job(const JobFrame& frame, const Spec& cluster, const Seed& seed);

/// Whether the restore tool of this version of etcd has `--bump-revision`.
[[nodiscard]] bool can_bump_revision(std::string_view version);

}  // namespace keelson::etcd::backup
