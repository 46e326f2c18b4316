#pragma once

#include <cstddef>
#include <string_view>

#include <keelson/core/json.h>

namespace keelson {

/// The first item of `list` whose `field` is the text `value`, or null. That is how Kubernetes keys
/// its lists: containers by `name`, conditions by `type`. The result is a part of `list`.
[[nodiscard]] inline const Json& find_item(const Json& list, std::string_view field,
                                           std::string_view value) {
  std::size_t index = 0;
  for (const Json& item : list.items()) {
    if (item[field].string_or() == value) break;
    ++index;
  }
  return list[index];
}

}  // namespace keelson
