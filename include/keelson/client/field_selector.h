#pragma once

#include <string>
#include <string_view>

namespace keelson {

/// A term of a field selector, such as `spec.nodeName=a`, whatever `value` holds. Join terms with
/// commas.
[[nodiscard]] inline std::string field_equals(std::string_view field, std::string_view value) {
  std::string term = std::string(field) + '=';
  for (const char c : value) {
    if (c == '\\' || c == ',' || c == '=') term += '\\';
    term += c;
  }
  return term;
}

}  // namespace keelson
