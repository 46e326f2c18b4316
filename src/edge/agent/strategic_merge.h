#pragma once

#include <string_view>

#include <keelson/core/json.h>

namespace keelson::edge::agent {

inline constexpr const char* strategic_patch_type = "application/strategic-merge-patch+json";
inline constexpr const char* merge_patch_type = "application/merge-patch+json";

/// The field by which the items of a list called `field` are matched, or nothing if a patch
/// replaces the list whole. It covers what a kubelet writes: metadata, statuses and CSINodes.
[[nodiscard]] std::string_view merge_key_of(std::string_view field);

/// Applies a strategic merge patch as the API server does, with all of its directives.
[[nodiscard]] Result<Json> apply_strategic_patch(Json target, const Json& patch);

}  // namespace keelson::edge::agent
