#pragma once

#include <string>
#include <vector>

#include <keelson/net/http_client.h>
#include <keelson/scheduler/options.h>

namespace keelson::scheduler::compose {

/// Where an engine is. It holds secrets.
struct Endpoint {
  std::string server;       ///< As Docker writes it: `unix://`, `tcp://` or `ssh://`.
  std::string url;          ///< What requests start with.
  std::string unix_socket;  ///< Over SSH, it is on the other machine.
  std::vector<std::string> ssh_destination;  ///< Arguments for `ssh`.
  net::TlsOptions tls;
  std::string authorization;  ///< For a proxy in front of the engine.
  std::string api_version;    ///< Empty: the engine's.
  std::string config_folder;
  std::string project = "default";
};

/// Reads the settings, the environment and Docker's files, as `docker` does. Connects to nothing.
[[nodiscard]] Result<Endpoint> find_endpoint(const Settings& settings);

/// Docker's `config.json`, or null if there is none.
[[nodiscard]] Result<Json> read_docker_config(const std::string& folder);

}  // namespace keelson::scheduler::compose
