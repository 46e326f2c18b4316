#pragma once

#include <cstdint>
#include <string>

#include <keelson/core/json.h>
#include <keelson/core/result.h>

/// A node's folder: what `keelson edge join` prepares and `keelson edge agent` runs from.
namespace keelson::edge::agent {

inline constexpr const char* default_folder = "/var/lib/keelson-edge";
inline constexpr const char* default_key_file = "/etc/keelson-edge/store.key";
inline constexpr std::uint16_t default_local_port = 10261;

struct Setup {
  std::string folder = default_folder;
  std::string node;
  std::uint16_t port = default_local_port;
  /// Made if it is missing. Empty: the key comes only as the systemd credential `store-key`.
  std::string key_file = default_key_file;
  bool cluster_network = false;       ///< Serve kube-proxy and DNS too.
  std::string address = "127.0.0.1";  ///< An IP address of this machine.
};

/// Writes the agent's settings, the store's key, the local port's certificate and tokens, and
/// `kubelet.kubeconfig`, `kube-proxy.kubeconfig` and `dns.kubeconfig`. Doing it again keeps the
/// key and the tokens. The agent makes the store when it starts.
[[nodiscard]] Result<> set_up(const Setup& setup);

/// Asks the agent that runs from `folder`. Times are RFC 3339, and `lastSync` is null until the
/// store has been complete once.
///
///     {"node", "link": {"connected", "inStep", "hub", "since", "problem", "certificateExpiry"},
///      "lastSync", "objects", "pods", "watches", "backlog": {"statuses", "deletions", "events"}}
[[nodiscard]] Result<Json> ask_status(const std::string& folder);

}  // namespace keelson::edge::agent
