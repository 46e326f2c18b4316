#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <keelson/net/certificates.h>
#include <keelson/net/http_server.h>

#include "access.h"
#include "allowance.h"

namespace keelson::sync::serve {

struct ServerOptions {
  std::string address = "127.0.0.1";  ///< Any but loopback needs `tls` and `credentials`.
  std::uint16_t port = 0;
  net::Identity tls;
  std::vector<Credential> credentials;  ///< Without any, every local user may read everything.
  Limits limits;
  Clock* clock = &Clock::system();
};

/// Serves a mirror to kubectl and browsers. The reader and the clock must outlive the server.
[[nodiscard]] Result<net::HttpServer> start_server(Reader& reader, ServerOptions options);

}  // namespace keelson::sync::serve
