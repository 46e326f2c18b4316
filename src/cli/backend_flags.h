#pragma once

#include <optional>
#include <string>

#include <keelson/scheduler/scheduler.h>

#include "command.h"

namespace keelson::cli {

/// The flags that say which backend a command is for, and who we are there.
class BackendFlags {
 public:
  BackendFlags();
  void declare(Subcommand& command);

  std::string name;

  [[nodiscard]] bool is_kubernetes() const { return name == "k8s" || name == "k3s"; }
  [[nodiscard]] bool has_credentials() const;

  /// For Kubernetes and k3s.
  [[nodiscard]] Result<Config> config(const ConfigOverrides& overrides) const;
  /// For the others. It connects to nothing yet.
  [[nodiscard]] Result<scheduler::Scheduler> open(const ConfigOverrides& overrides,
                                                  scheduler::Logger logger = {}) const;

 private:
  [[nodiscard]] Result<scheduler::Settings> settings(const ConfigOverrides& overrides) const;

  std::string token_file_;
  std::string user_;
  std::string password_file_;
  std::string authority_file_;
  std::string certificate_file_;
  std::string key_file_;
  std::string server_name_;
  bool insecure_ = false;
};

}  // namespace keelson::cli
