#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/net/http_server.h>
#include <keelson/runtime/metrics.h>

namespace keelson::detail {

struct NamedCheck {
  std::string name;
  std::function<Result<>()> check;
};

struct Probes {
  std::vector<NamedCheck> health;
  std::vector<NamedCheck> ready;
  Metrics metrics;
};

/// Reads `host:port`. The limit on bodies suits probes.
[[nodiscard]] Result<net::HttpServerOptions> listening_on(std::string_view address);

/// Serves /healthz, /readyz and /metrics on `host:port`.
[[nodiscard]] Result<net::HttpServer> serve_probes(std::string_view address, Probes probes);

}  // namespace keelson::detail
