#pragma once

#include <keelson/api/resource.h>

/// The etcd operator's kinds, for `Client::api`. They live as long as the program.
namespace keelson::etcd {

[[nodiscard]] const Resource& clusters();
[[nodiscard]] const Resource& backups();
[[nodiscard]] const Resource& schedules();
[[nodiscard]] const Resource& restores();

}  // namespace keelson::etcd
