#pragma once

#include "objects/blueprint.h"

/// etcd's command line.
namespace keelson::etcd::objects {

using Flags = std::map<std::string, std::string>;

/// The `extraArgs` of a template, and in `problems` what is wrong with them or with its `env`.
[[nodiscard]] Flags read_flags(const Json& pod_template, std::vector<std::string>& problems);

/// `ETCD_DATA_DIR` for `data-dir`.
[[nodiscard]] std::string variable_of(std::string_view flag);

/// Whether the template's `extraArgs` or `env` set it.
[[nodiscard]] bool is_set_by_user(const Blueprint& blueprint, const std::string& flag);

/// Where the kubelet probes.
[[nodiscard]] int health_port(const Blueprint& blueprint);

[[nodiscard]] std::string mount_path(const Leaf& leaf);

/// All but the flags that say where the data is, and what to do without any.
[[nodiscard]] Flags member_flags(const Blueprint& blueprint, int ordinal,
                                 const std::string& peer_url);

}  // namespace keelson::etcd::objects
