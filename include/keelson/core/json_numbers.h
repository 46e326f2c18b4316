#pragma once

#include <string>
#include <string_view>

namespace keelson::detail {

/// The same JSON, with `.0` after each integer that 64 bits can't hold. Go writes floats below 1e21
/// as integers, so a server sends such numbers, and simdjson refuses them.
[[nodiscard]] std::string widen_long_integers(std::string_view json);

}  // namespace keelson::detail
