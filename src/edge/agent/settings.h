#pragma once

#include <string>

#include <keelson/net/certificates.h>

#include "agent/setup.h"

namespace keelson::edge::agent {

inline constexpr const char* status_path = "/keelson/status";

/// `agent.json` in a node's folder. It holds secrets: don't log it.
struct Settings {
  Setup setup;
  // For the local port alone.
  std::string authority;
  net::Identity identity;
  std::string kubelet_token;
  std::string network_token;

  /// Such as `https://127.0.0.1:10261`.
  [[nodiscard]] std::string url() const;
};

/// If there are none, `Code::not_found` says how to join.
[[nodiscard]] Result<Settings> load_settings(const std::string& folder);
[[nodiscard]] Result<> save_settings(const Settings& settings);

/// The systemd credential `store-key` if there is one, and else the key file.
[[nodiscard]] Result<std::string> read_store_secret(const std::string& key_file);

}  // namespace keelson::edge::agent
