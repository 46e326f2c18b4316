#pragma once

#include <cstdint>
#include <string>

#include <keelson/net/http_client.h>
#include <keelson/scheduler/options.h>

namespace keelson::scheduler::nomad {

/// It holds secrets.
struct Endpoint {
  std::string server;
  std::string ns = "default";
  std::string region;
  net::Headers headers;
  net::HttpClientOptions http;
  std::int64_t mhz_per_core = 0;  ///< 0: ask the nodes.
};

/// `settings`, and for what they leave out `NOMAD_*`.
[[nodiscard]] Result<Endpoint> resolve_endpoint(const Settings& settings);

}  // namespace keelson::scheduler::nomad
