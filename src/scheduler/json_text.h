#pragma once

#include <string>

#include <keelson/core/json.h>

namespace keelson::scheduler {

/// Empty unless it is a string.
[[nodiscard]] inline std::string text_of(const Json& value) {
  return std::string(value.string_or());
}

}  // namespace keelson::scheduler
