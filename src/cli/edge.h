#pragma once

#include <string>

#include <keelson/client/client.h>

#include "command.h"

namespace keelson::cli {

/// `--edge-namespace`. It sets `ns` to the default.
[[nodiscard]] Flag edge_namespace_flag(std::string& ns);
/// For the commands that take that flag. It refuses `-n`, which would otherwise be ignored.
[[nodiscard]] Result<Client> edge_client(const Context& context);

[[nodiscard]] Subcommand edge_hub_command();
[[nodiscard]] Subcommand edge_agent_command();
[[nodiscard]] Subcommand edge_status_command();

}  // namespace keelson::cli
