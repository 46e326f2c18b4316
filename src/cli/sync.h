#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/sync/mirror.h>

#include "backend_flags.h"

namespace keelson::cli {

/// Wrong usage, unless the value of `--to` or `--from` names a sort of store that there is.
[[nodiscard]] Result<> check_store_flag(std::string_view value);

struct NamedCluster {
  std::string id;
  Config config;
  std::optional<scheduler::Scheduler> backend;  ///< In place of `config`, if it isn't Kubernetes.
};

/// What the values of `--cluster` mean. Without any, it is the current context.
[[nodiscard]] Result<std::vector<NamedCluster>> named_clusters(
    const std::vector<std::string>& values, const ConfigOverrides& overrides,
    const BackendFlags& flags);

/// Shows a copy on stderr until `done` fires: in place on a terminal, else a line for each kind.
void show_copy(const Terminal& err, const sync::Mirror& mirror, const std::stop_token& done);

// They share `url` with `sync`, so that `--to` counts before their name too.
[[nodiscard]] Subcommand sync_status_command(std::string& url);
[[nodiscard]] Subcommand sync_recheck_command(std::string& url);
[[nodiscard]] Subcommand sync_remove_command(std::string& url);

}  // namespace keelson::cli
