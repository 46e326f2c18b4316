#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <keelson/core/result.h>
#include <keelson/net/certificates.h>

#include "link/sockets.h"

namespace keelson::edge {

inline constexpr std::uint16_t default_hub_port = 7443;

/// All that a node needs to reach its hubs. It holds a private key: don't log it.
struct Credentials {
  std::string node;
  std::vector<std::string> hubs;  ///< `host:port`. They are tried in turn.
  std::string authority;          ///< PEM
  net::Identity identity;
};

/// Reads `identity.json` in the node's folder. If there is none, the error says how to join.
[[nodiscard]] Result<Credentials> load_credentials(const std::string& folder);
/// Replaces it in one step, durably, and for its owner alone.
[[nodiscard]] Result<> save_credentials(const std::string& folder, const Credentials& credentials);

/// Fails on a bad address, and if there is none.
[[nodiscard]] Result<std::vector<Endpoint>> parse_hubs(const std::vector<std::string>& hubs);

}  // namespace keelson::edge
