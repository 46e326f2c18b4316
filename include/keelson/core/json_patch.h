#pragma once

#include <keelson/core/json.h>

namespace keelson {

/// A JSON patch (RFC 6902) that turns `from` into `to`: `[]` if they are equal. It doesn't mention
/// what is the same in both, nor the items of a list that one insertion or removal has shifted.
[[nodiscard]] Json diff_json_patch(const Json& from, const Json& to);

}  // namespace keelson
