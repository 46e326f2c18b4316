#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::rollout {

inline constexpr std::size_t max_decompressed_bytes = std::size_t{32} << 20;

/// Reads gzip in base64. kube-sharding writes it without a final block or trailer, which is taken.
/// More than `limit` bytes, which is in whole MiB, is `Code::limit_exceeded`.
Result<std::string> decompress_field(std::string_view text,
                                     std::size_t limit = max_decompressed_bytes);

Result<std::string> compress_field(std::string_view text);

}  // namespace keelson::rollout
