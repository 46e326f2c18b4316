#pragma once

#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::sandbox {

/// The path of `etcd`, `kubectl` or another program of a cluster: the one on PATH if it runs and
/// is new enough, else the one under `~/.cache/keelson`. The error says how to put one there.
[[nodiscard]] Result<std::string> find_cluster_program(std::string_view name);

}  // namespace keelson::sandbox
