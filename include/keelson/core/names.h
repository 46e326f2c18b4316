#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace keelson {

inline constexpr std::size_t max_dns_label = 63;
inline constexpr std::size_t max_dns_subdomain = 253;

/// What a namespace or a container may be called: lower-case letters, digits and inner dashes.
[[nodiscard]] bool is_dns_label(std::string_view text);
/// What most objects may be called: such parts, joined by dots.
[[nodiscard]] bool is_dns_subdomain(std::string_view text);

/// A DNS label, and so also a label's value, for any text: `dns_label(owner + "-cache")`.
///
/// Text that is one already, and fits, comes back as it is. Any other keeps what it can of its
/// start and ends in a hash of the whole, so that different texts keep different names. The result
/// is the same in every release. `max_length` is taken as at least 10, the length of the hash.
[[nodiscard]] std::string dns_label(std::string_view text, std::size_t max_length = max_dns_label);
/// The same for a DNS subdomain.
[[nodiscard]] std::string dns_subdomain(std::string_view text,
                                        std::size_t max_length = max_dns_subdomain);

}  // namespace keelson
