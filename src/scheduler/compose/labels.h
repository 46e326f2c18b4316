#pragma once

#include <string>
#include <string_view>

#include <keelson/scheduler/adapter.h>

#include "../json_text.h"

namespace keelson::scheduler::compose {

/// Of all that is stored in labels. It is the value of `label::format`.
inline constexpr std::string_view stored_format = "1";

namespace label {

inline constexpr std::string_view compose_prefix = "com.docker.compose.";
inline constexpr std::string_view project = "com.docker.compose.project";
inline constexpr std::string_view service = "com.docker.compose.service";
inline constexpr std::string_view config_hash = "com.docker.compose.config-hash";
inline constexpr std::string_view oneoff = "com.docker.compose.oneoff";
inline constexpr std::string_view number = "com.docker.compose.container-number";
inline constexpr std::string_view config_files = "com.docker.compose.project.config_files";
inline constexpr std::string_view network = "com.docker.compose.network";
inline constexpr std::string_view volume = "com.docker.compose.volume";

inline constexpr std::string_view own_prefix = "compose.keelson.dev/";
inline constexpr std::string_view format = "compose.keelson.dev/format";
/// A manifest: a container's pod, a network's namespace, or what a record stands for.
inline constexpr std::string_view object = "compose.keelson.dev/object";

// On containers.
inline constexpr std::string_view kind = "compose.keelson.dev/kind";
inline constexpr std::string_view owner = "compose.keelson.dev/owner";
inline constexpr std::string_view container = "compose.keelson.dev/container";
inline constexpr std::string_view count = "compose.keelson.dev/containers";
inline constexpr std::string_view revision = "compose.keelson.dev/revision";
inline constexpr std::string_view applied = "compose.keelson.dev/applied";
inline constexpr std::string_view adopted = "compose.keelson.dev/adopted";

// On volumes.
inline constexpr std::string_view record = "compose.keelson.dev/record";
inline constexpr std::string_view workload = "compose.keelson.dev/workload";
inline constexpr std::string_view network_id = "compose.keelson.dev/network-id";
inline constexpr std::string_view serial = "compose.keelson.dev/serial";
inline constexpr std::string_view writer = "compose.keelson.dev/writer";
inline constexpr std::string_view heritage = "compose.keelson.dev/heritage";

}  // namespace label

/// The annotation of what a list has told only in part.
inline constexpr std::string_view summary_annotation = "compose.keelson.dev/summary";

[[nodiscard]] inline bool is_bookkeeping(std::string_view key) {
  return key.starts_with(label::compose_prefix) || key.starts_with(label::own_prefix);
}

/// Of a container in a list, a network or a volume.
[[nodiscard]] inline std::string label_of(const Json& thing, std::string_view key) {
  return std::string(thing["Labels"][key].string_or());
}

/// As Compose names a project's networks and volumes.
[[nodiscard]] inline std::string in_project(const std::string& project, const std::string& name) {
  return project + "_" + name;
}

[[nodiscard]] inline bool is_anonymous_volume(std::string_view name) {
  return name.size() == 64 && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

[[nodiscard]] inline Failure refuse(Kind kind, std::string_view what, std::string_view why = {}) {
  return unsupported("docker_compose", kind, what, why);
}

}  // namespace keelson::scheduler::compose
