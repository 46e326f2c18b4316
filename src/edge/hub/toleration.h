#pragma once

#include <optional>
#include <string_view>

#include <keelson/api/object.h>
#include <keelson/core/time.h>

/// Kubernetes evicts the pods of a silent node when their toleration of its `unreachable` taint
/// runs out. This decides what that toleration should be.
namespace keelson::edge::hub {

/// On a Node or a Pod, in place of the hub's `--autonomy`.
inline constexpr std::string_view autonomy_annotation = "keelson.dev/autonomy";
/// On a Pod whose toleration is raised: `{"format":1,"seconds":300}`.
inline constexpr std::string_view own_toleration_annotation = "keelson.dev/own-toleration";

inline constexpr Duration forever = Duration::max();

/// A duration, `forever` or `0`.
[[nodiscard]] Result<Duration> parse_autonomy(std::string_view text);

/// The merge patch, if one is needed, that gives a pod the longer of its own toleration and
/// `autonomy`. It holds only for the version of the pod that is given.
[[nodiscard]] std::optional<Json> toleration_patch(const Object& pod, Duration autonomy);

}  // namespace keelson::edge::hub
