#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <keelson/net/http_server.h>

#include "view.h"

namespace keelson::sync::serve {

struct Credential {
  Grant grant;
  std::string token_sha256;  ///< In lower-case hexadecimal.
};

inline constexpr std::size_t min_token_bytes = 16;

/// Reads the file of `--credentials`. Errors never repeat a token.
[[nodiscard]] Result<std::vector<Credential>> parse_credentials(std::string_view bytes);

/// Whose bearer token the request has, or `Code::unauthorized`.
[[nodiscard]] Result<const Credential*> authenticate(const std::vector<Credential>& credentials,
                                                     const net::ServerRequest& request);

/// `localhost`, or an IP address that only this machine can reach.
[[nodiscard]] bool is_loopback(const std::string& host);

/// Refuses a request that a browser sent to a name which merely resolves to this machine.
[[nodiscard]] Result<> check_local_host(const net::ServerRequest& request);

/// Refuses a request that a browser sent for another site's page.
[[nodiscard]] Result<> check_same_origin(const net::ServerRequest& request);

}  // namespace keelson::sync::serve
