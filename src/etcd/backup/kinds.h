#pragma once

#include <string>
#include <string_view>

#include <keelson/api/object.h>
#include <keelson/core/json.h>
#include <keelson/core/time.h>
#include <keelson/etcd/kinds.h>

namespace keelson::etcd::backup {

using etcd::backups;
using etcd::restores;
using etcd::schedules;

/// On the backups that a schedule makes. They have no owner, so that they outlive it.
inline constexpr std::string_view schedule_label = "keelson.dev/backup-schedule";

/// Whether the `status` of a backup or a restore is Succeeded or Failed, which is for good.
[[nodiscard]] bool is_finished(const Json& status);

/// When a backup or a restore gives up: `spec.timeout` after it was created.
[[nodiscard]] Time deadline_of(const Json& object);

/// What others need to know of an EtcdBackup.
struct BackupFacts {
  Key key;
  std::string uid;
  std::string cluster;
  std::string cluster_uid;  ///< Empty until it has started.
  std::string schedule;
  Json storage;
  Time created;
  bool deleting = false;
  bool succeeded = false;
  bool failed = false;
  std::string message;
  std::string id;
  Time taken;
  std::int64_t size = 0;
  std::string oldest_kept;  ///< Its Job erased the schedule's backups before this ID.
};

[[nodiscard]] BackupFacts facts_of(const Object& backup);

/// Such as `backup 20260506T070809Z-3fa85f64, taken at ... at revision 12`, for a
/// `status.snapshot`.
[[nodiscard]] std::string describe_snapshot(const Json& snapshot);

}  // namespace keelson::etcd::backup
