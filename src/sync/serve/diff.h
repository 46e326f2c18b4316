#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>

namespace keelson::sync::serve {

struct Hunk {
  std::string where;  ///< The keys above its first change, such as `status.conditions`.
  /// Each starts with a space, `-` or `+`.
  std::vector<std::string> lines;
};

/// Past this many added and removed lines, a diff is still right but no longer the shortest.
inline constexpr int max_diff_distance = 1000;

/// Of two YAML texts, with `context` unchanged lines around each change.
[[nodiscard]] std::vector<Hunk> diff_lines(std::string_view before, std::string_view after,
                                           std::size_t context = 3);

/// Without `generation`, `managedFields` and `resourceVersion`, which only echo other changes.
[[nodiscard]] Json without_bookkeeping(Json object);

/// One line, such as `containers[web].image: web:1 → web:2, and 3 more`.
[[nodiscard]] std::string summarize_change(const Json& before, const Json& after);

}  // namespace keelson::sync::serve
