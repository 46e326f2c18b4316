#pragma once

#include <string>
#include <vector>

#include "kinds.h"

namespace keelson::etcd::backup {

struct ClusterName {
  Key key;
  std::string uid;
};

/// The metrics of each cluster's backups, in Prometheus's text format.
[[nodiscard]] std::string backup_metrics(const std::vector<ClusterName>& clusters,
                                         const std::vector<BackupFacts>& all, Time now);

}  // namespace keelson::etcd::backup
