#pragma once

#include <string>
#include <string_view>

#include <keelson/api/resource.h>
#include <keelson/core/key.h>
#include <keelson/core/result.h>

namespace keelson::rollout {

[[nodiscard]] const Resource& shard_groups();
[[nodiscard]] const Resource& rolling_sets();
[[nodiscard]] const Resource& worker_nodes();
[[nodiscard]] const Resource& service_publishers();
[[nodiscard]] const Resource& carbon_jobs();
[[nodiscard]] const Resource& worker_node_evictions();

/// On pods and WorkerNodes: the name of their ShardGroup, if any, and of their RollingSet. A name
/// of more than 63 characters appears as its MD5, which `label_value` gives.
inline constexpr std::string_view group_label = "shardgroup";
inline constexpr std::string_view set_label = "rs-version-hash";
/// On pods: the ID of the template that their spec has.
inline constexpr std::string_view version_label = "keelson.dev/version";
/// The readiness gate that takes a pod out of routing before it is changed.
inline constexpr std::string_view serving_gate = "keelson.dev/serving";

[[nodiscard]] std::string label_value(std::string_view name);

/// A ShardGroup or a RollingSet.
struct Target {
  enum class Kind { shard_group, rolling_set };

  Kind kind = Kind::shard_group;
  Key key;

  /// Reads `KIND/NAME`, with any name for the kind that kubectl takes.
  [[nodiscard]] static Result<Target> parse(std::string_view text, std::string ns);

  [[nodiscard]] const Resource& resource() const;
  /// Such as `shardgroup/index`.
  [[nodiscard]] std::string text() const;
};

}  // namespace keelson::rollout
