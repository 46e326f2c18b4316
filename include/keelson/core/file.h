#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson {

inline constexpr std::size_t default_file_limit = std::size_t{64} << 20;

/// All the bytes of a file or pipe. A missing one is `Code::not_found`, and a longer one than
/// `max_bytes` is `Code::limit_exceeded`.
[[nodiscard]] Result<std::string> read_file(const std::string& path,
                                            std::size_t max_bytes = default_file_limit);

/// `read_file`, then `decode_text`.
[[nodiscard]] Result<std::string> read_text_file(const std::string& path,
                                                 std::size_t max_bytes = default_file_limit);

/// Replaces the file in one step, so that readers see the old content or the new. The content is
/// never readable beyond `mode`, which by default admits only the owner.
[[nodiscard]] Result<> write_file(const std::string& path, std::string_view content,
                                  unsigned mode = 0600);

}  // namespace keelson
