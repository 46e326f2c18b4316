#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

namespace keelson::net {

/// Network deadlines are always real time: no test clock moves a socket.
using Deadline = std::chrono::steady_clock::time_point;
inline constexpr Deadline no_deadline = Deadline::max();

/// Received headers have lower-case names. Sent ones may have any case.
struct Header {
  std::string name;
  std::string value;
};
using Headers = std::vector<Header>;

/// The value of the first header called `name`, whatever its case, or an empty view.
[[nodiscard]] std::string_view find_header(const Headers& headers, std::string_view name);

/// An absolute URL.
struct Url {
  std::string scheme;    ///< `http`, `https` or, for a proxy, `socks5`.
  std::string user;      ///< Decoded, like `password`.
  std::string password;  ///< Never part of `origin()` or of an error.
  std::string host;      ///< Lower case. An IPv6 address has no brackets.
  std::uint16_t port = 0;
  std::string target;  ///< The path and query as written. Starts with `/`.

  [[nodiscard]] static Result<Url> parse(std::string_view text);

  /// `host:port`, with brackets around an IPv6 address.
  [[nodiscard]] std::string authority() const;
  /// `scheme://host:port`
  [[nodiscard]] std::string origin() const;
};

/// Percent-encodes all but letters, digits and `-._~`: safe as a path segment or a query value.
[[nodiscard]] std::string percent_encode(std::string_view text);

/// Undoes percent-encoding. A `%` that starts no escape stays as it is.
[[nodiscard]] std::string percent_decode(std::string_view text);

}  // namespace keelson::net
