#pragma once

#include <cstdint>
#include <string_view>

#include "view.h"

// Both follow owner references as they were at `query.at`, through any mirrored kind but pods.
namespace keelson::sync::serve {

inline constexpr std::int64_t max_owner_depth = 8;

/// Makes the query's conditions on owners mean the ancestor that is `levels` above the owner.
[[nodiscard]] Result<> raise_owner(const View& view, Query& query, std::int64_t levels);

/// Limits the query to what descends from `KIND/NAME`, at any depth.
[[nodiscard]] Result<> keep_descendants(const View& view, Query& query, std::string_view owner);

}  // namespace keelson::sync::serve
