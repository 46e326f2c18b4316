#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace keelson {

/// XXH3. It is the same on every machine and in every release, so it may be stored in objects. It
/// is not cryptographic.
[[nodiscard]] std::uint64_t hash64(std::string_view bytes, std::uint64_t seed = 0);

/// `hash64` as `length` characters (at most 13) that fit a name or a label and spell no words.
/// Hash a `Json` by its `dump()`.
[[nodiscard]] std::string short_hash(std::string_view bytes, std::size_t length = 10);

/// `length` random characters of the same alphabet. Not for secrets.
[[nodiscard]] std::string random_suffix(std::size_t length = 5);

}  // namespace keelson
