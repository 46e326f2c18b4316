#pragma once

#include <cstdint>

namespace keelson::detail {

/// From a generator of this thread's own. Not for secrets.
[[nodiscard]] std::uint64_t random_bits();

}  // namespace keelson::detail
