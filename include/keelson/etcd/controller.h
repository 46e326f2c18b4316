#pragma once

#include <chrono>
#include <string>

#include <keelson/core/time.h>
#include <keelson/runtime/manager.h>

namespace keelson::etcd {

struct Options {
  /// How often Services, budgets and certificates are checked, should no event come.
  Duration reconcile_interval = std::chrono::seconds(60);
  /// How often the members of a settled cluster are asked how they are.
  Duration status_interval = std::chrono::seconds(30);
  int workers = 10;       ///< How many clusters are worked on at a time.
  std::string job_image;  ///< Keelson's own image, for backups, restores and rebuilds.
};

/// Adds the controllers of EtcdClusters, their backups and their restores to `manager`. The
/// process must be able to reach pods.
void add_controllers(Manager& manager, const Options& options = {});

}  // namespace keelson::etcd
