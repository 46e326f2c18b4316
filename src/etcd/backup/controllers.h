#pragma once

#include <string>

#include <keelson/runtime/manager.h>

namespace keelson::etcd::backup {

/// Adds the controllers of backups, schedules and restores, and their metrics. `job_image` is
/// Keelson's own image. If it is empty, each backup and restore fails and says so.
void add_controllers(Manager& manager, const std::string& job_image);

}  // namespace keelson::etcd::backup
