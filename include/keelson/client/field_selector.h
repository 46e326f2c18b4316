#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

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

struct FieldRequirement {
  std::string field;
  std::string value;  ///< Without its escapes.
  bool equal = true;
};

/// For a program that stands in for an API server: `a=b`, `a==b` and `a!=b`, joined by commas, in
/// at most 64 KiB. Which fields exist is for the caller to say.
[[nodiscard]] Result<std::vector<FieldRequirement>> parse_field_selector(std::string_view text);

}  // namespace keelson
