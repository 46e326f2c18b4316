#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include <keelson/client/config.h>
#include <keelson/core/time.h>

namespace keelson::detail {

struct Credential {
  std::string token;
  std::string certificate;
  std::string key;
  std::optional<Time> expiry;
};

/// Fails if the plugin's settings can't work.
Result<> check_exec_plugin(const ExecPlugin& plugin);

/// Runs `config.exec`. What it prints on its standard output never reaches an error.
Result<Credential> run_exec_plugin(const Config& config, const std::stop_token& stop);

}  // namespace keelson::detail
