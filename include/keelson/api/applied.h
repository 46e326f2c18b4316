#pragma once

#include <string_view>

#include <keelson/api/object.h>
#include <keelson/core/json.h>

namespace keelson {

/// Whether `manager` has applied just `wanted` to `live`, and nobody has changed those fields
/// since. Applying it again would then change nothing, so a controller can skip the request.
/// `subresource` is `status` for what `apply_status` wrote. Fields of other managers don't matter.
///
/// It compares values and `managedFields`, so it notices a field that `wanted` no longer sets.
/// In doubt it says no, which costs a request that changes nothing. That happens where the server
/// rewrites a value, such as `0.5` CPUs to `500m` or a Secret's `stringData` to `data`, or puts
/// defaults into a value that it owns as a whole, such as a `fieldRef`. Write those as stored.
[[nodiscard]] bool is_applied(const Object& live, const Json& wanted, std::string_view manager,
                              std::string_view subresource = {});

}  // namespace keelson
