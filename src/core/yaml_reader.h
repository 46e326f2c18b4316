#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <keelson/core/yaml.h>

namespace keelson::detail {

struct YamlDocument {
  Json value;
  std::size_t line = 1;
};

/// The documents of UTF-8 text that starts at `first_line` of its file, but for the empty ones.
[[nodiscard]] Result<std::vector<YamlDocument>> read_yaml_stream(std::string_view text,
                                                                 std::size_t first_line,
                                                                 const YamlLimits& limits);

}  // namespace keelson::detail
