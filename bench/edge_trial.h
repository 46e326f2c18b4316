#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

#include <keelson/core/process.h>
#include <keelson/sandbox/cluster.h>

#include "identity/credentials.h"

/// What the parts of the edge benchmark share. Each prints its own table.
namespace keelson::bench {

struct EdgeSettings {
  int nodes = 5000;
  int sharing = 1000;    ///< Nodes that use one config map.
  int forwarding = 500;  ///< Nodes that send status.
  int rounds = 5;
  int window = 30;  ///< Seconds in which an idle link is measured.
};

/// A cluster, and how to run Keelson's programs on it.
class EdgeStage {
 public:
  /// Installs the hub's account.
  [[nodiscard]] static Result<EdgeStage> start(const sandbox::ClusterOptions& options,
                                               std::stop_token stop);

  [[nodiscard]] sandbox::Cluster& cluster() { return cluster_; }
  [[nodiscard]] const Client& client() const { return client_; }
  [[nodiscard]] const std::stop_token& stop() const { return stop_; }

  /// Polls for up to five minutes.
  [[nodiscard]] Result<> await(std::string_view what, const std::function<bool()>& condition,
                               Duration pause = std::chrono::milliseconds(100)) const;

  /// Returns at once. The first hub gets a free port, and later ones the same.
  [[nodiscard]] Result<Process> start_hub();
  /// Until the latest hub delivers.
  [[nodiscard]] Result<> await_hub(const Process& hub);
  [[nodiscard]] std::uint16_t hub_port() const { return hub_port_; }

  /// `keelson edge agent` with a store on disk. Returns once it is in step.
  [[nodiscard]] Result<Process> start_agent(edge::Credentials credentials,
                                            std::uint16_t hub_port) const;
  [[nodiscard]] std::string agent_folder() const { return cluster_.directory() + "/agent"; }
  [[nodiscard]] bool agent_is_in_step() const;

 private:
  EdgeStage(sandbox::Cluster cluster, Client client, std::stop_token stop)
      : cluster_(std::move(cluster)), client_(std::move(client)), stop_(std::move(stop)) {}

  sandbox::Cluster cluster_;
  Client client_;
  std::stop_token stop_;
  std::string keelson_;
  std::string hub_kubeconfig_;
  std::string hub_log_;
  std::uint16_t hub_port_ = 0;
};

[[nodiscard]] Result<> measure_edge_fleet(const EdgeSettings& settings,
                                          const std::stop_token& stop);
/// Needs root.
[[nodiscard]] Result<> measure_edge_bytes(const EdgeSettings& settings,
                                          const std::stop_token& stop);

}  // namespace keelson::bench
