#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keelson::cli {

/// Which of `words` a typist most likely meant: one that a slip or two would turn into `typed`.
/// The first wins a tie, and there is none if nothing is close.
[[nodiscard]] std::optional<std::size_t> nearest_word(std::string_view typed,
                                                      const std::vector<std::string>& words);

}  // namespace keelson::cli
