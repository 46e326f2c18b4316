#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <keelson/core/result.h>

namespace keelson::net {

/// Where a server is to listen, as people write it in a flag.
struct ListenAddress {
  std::string host;        ///< Empty for every interface. An IPv6 address has no brackets.
  std::uint16_t port = 0;  ///< 0 for any free one.

  /// Reads `127.0.0.1:8080`, `localhost:8080`, `[::1]:8080` or `:8080`.
  [[nodiscard]] static Result<ListenAddress> parse(std::string_view text);

  /// `host` as `HttpServerOptions::address` takes it.
  [[nodiscard]] std::string ip() const;
};

}  // namespace keelson::net
