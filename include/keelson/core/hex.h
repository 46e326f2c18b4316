#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace keelson {

/// Two lower-case digits for each byte.
[[nodiscard]] std::string hex_encode(std::string_view bytes);

/// Reads what `hex_encode` writes and nothing else, so that bytes have only one spelling.
[[nodiscard]] std::optional<std::string> hex_decode(std::string_view text);

}  // namespace keelson
