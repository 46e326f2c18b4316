#pragma once

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/core/clock.h>

#include "identity/credentials.h"

/// What an administrator does. All of it is kept in the API server.
namespace keelson::edge {

inline constexpr const char* default_edge_namespace = "keelson-edge";
/// The service account, in that namespace, that may impersonate enrolled nodes.
inline constexpr const char* hub_service_account = "keelson-edge-hub";

inline constexpr Duration default_certificate_life = std::chrono::hours(24 * 365);
inline constexpr Duration longest_token_life = std::chrono::hours(24 * 365);

/// The name of the ClusterRole, and of its binding, by which hubs act as the nodes enrolled in
/// `ns`.
[[nodiscard]] std::string impersonation_role(const std::string& ns = default_edge_namespace);

struct EnrolOptions {
  std::string ns = default_edge_namespace;
  Duration valid_for = std::chrono::hours(24);
  /// Enrols a node that has joined before. Its certificate works until the new token is used.
  bool again = false;
  Clock* clock = &Clock::system();
};

/// Gives the token with which `node` can join, once. An earlier token for it stops working. Creates
/// the namespace, the authority and the impersonation role if they are missing.
[[nodiscard]] Result<std::string> enrol(const Client& client, const std::string& node,
                                        const EnrolOptions& options = {});

/// Ends the node's token, its certificates and the hub's right to act as it.
[[nodiscard]] Result<> revoke(const Client& client, const std::string& node,
                              const std::string& ns = default_edge_namespace);

/// Enrols many new nodes with no hub and no tokens, making their keys here: for simulated fleets.
[[nodiscard]] Result<std::vector<Credentials>> provision(
    const Client& client, std::span<const std::string> nodes,
    const std::string& ns = default_edge_namespace);

}  // namespace keelson::edge
