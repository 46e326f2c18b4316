#pragma once

#include <string_view>

#include <keelson/core/json.h>

namespace keelson::detail {

/// What an unquoted scalar means to kubectl. `.inf` and `.nan` give reals that JSON can't hold.
[[nodiscard]] Json resolve_plain_scalar(std::string_view text);

}  // namespace keelson::detail
