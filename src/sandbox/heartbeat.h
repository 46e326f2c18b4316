#pragma once

#include <map>
#include <stop_token>
#include <string>
#include <string_view>

#include <keelson/api/core/v1.h>
#include <keelson/client/client.h>
#include <keelson/sandbox/nodes.h>

namespace keelson::sandbox {

/// Whether a node exists and isn't annotated as unreachable.
[[nodiscard]] bool is_reachable(const core::v1::Node& node);

/// Registers the simulated nodes and keeps them alive in the eyes of the control plane.
class Heartbeats {
 public:
  Heartbeats(Client client, const NodeOptions& options);

  /// Creates the nodes that don't exist yet.
  [[nodiscard]] Result<> register_nodes(const std::stop_token& stop) const;

  /// The address of one of our nodes, or empty for any other. Thread-safe.
  [[nodiscard]] std::string address_of(std::string_view node) const;

  /// Renews the lease and the status of one of our nodes if they are due, and returns the time
  /// until the next renewal. One thread at a time may call it.
  [[nodiscard]] Result<Duration> beat(const core::v1::Node& node, const std::stop_token& stop);

 private:
  Client client_;
  Duration interval_;
  std::map<std::string, std::string, std::less<>> addresses_;
  std::map<std::string, Instant> renewed_;
};

}  // namespace keelson::sandbox
