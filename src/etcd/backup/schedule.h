#pragma once

#include <optional>
#include <vector>

#include "kinds.h"

namespace keelson::etcd::backup {

/// What to do about an EtcdBackupSchedule, in this order.
struct SchedulePlan {
  Json create;                      ///< An EtcdBackup, or null. Its name follows from its time.
  std::vector<BackupFacts> remove;  ///< Those whose files are gone, and old failures.
  Json status;
  std::optional<Time> wake;
};

/// `made` are the backups with the schedule's label. `cluster_uid` is empty without a cluster.
[[nodiscard]] SchedulePlan plan_schedule(const Json& schedule, std::vector<BackupFacts> made,
                                         std::string_view cluster_uid, Time now);

}  // namespace keelson::etcd::backup
