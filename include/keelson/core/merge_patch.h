#pragma once

#include <keelson/core/json.h>

namespace keelson {

/// Applies a JSON merge patch (RFC 7386): objects merge, null removes, anything else replaces.
[[nodiscard]] Json apply_merge_patch(Json target, const Json& patch);

/// The smallest merge patch that turns `from` into `to`: `{}` for equal objects. A merge patch
/// can't set a member to null, so such a member counts as absent.
[[nodiscard]] Json diff_merge_patch(const Json& from, const Json& to);

}  // namespace keelson
