#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace keelson::detail {

struct Utf8Char {
  char32_t code = 0;
  std::size_t size = 0;  ///< 0 if the bytes aren't UTF-8.
};

/// The character at the start of `text`, which must not be empty.
[[nodiscard]] Utf8Char first_char(std::string_view text);

void append_utf8(std::string& out, char32_t code);

/// With U+FFFD for each byte that isn't UTF-8.
[[nodiscard]] std::string repair_utf8(std::string_view text);

}  // namespace keelson::detail
