#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

/// zstd with a fixed dictionary. Each piece stands alone, so a connection keeps no state for it,
/// and one message's size says nothing about another's content. Thread-safe.
namespace keelson::edge {

[[nodiscard]] Result<std::string> compress(std::string_view bytes);

/// Refuses what would expand past `limit` before it allocates anything.
[[nodiscard]] Result<std::string> expand(std::string_view packed, std::size_t limit);

}  // namespace keelson::edge
