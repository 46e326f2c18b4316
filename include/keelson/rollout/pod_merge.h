#pragma once

#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

/// Changing a pod that others have added to, as admission webhooks do. These are pure functions of
/// whole pods, and use the annotations that kube-sharding does.
namespace keelson::rollout {

inline constexpr std::string_view declared_keys_annotation = "app.c2.io/c2-declared-keys";
inline constexpr std::string_view declared_env_annotation = "app.c2.io/c2-declared-env-keys";

/// `pod` with the two annotations, which list all that it has. Create the pod from this.
[[nodiscard]] Json declare_pod(Json pod);

/// What `live` should become, so that it has all of `wanted` and none of what its annotations
/// declare and `wanted` lacks. The rest stays, and so do the order of lists, the resource version
/// and each container's `imagePullPolicy` and termination message settings. The result declares
/// `wanted`.
///
/// Labels, annotations, volumes, tolerations, containers, and their env, mounts and resources are
/// merged entry by entry. Any other field of the spec or of a container is taken whole.
///
/// A pod without `declared_keys_annotation` is not merged: the result is `declare_pod(wanted)`.
/// An annotation that can't be read is `Code::malformed`.
[[nodiscard]] Result<Json> merge_pod(const Json& live, const Json& wanted);

}  // namespace keelson::rollout
