#pragma once

#include "command.h"

namespace keelson::cli {

inline constexpr const char* default_edge_folder = "/var/lib/keelson-edge";

[[nodiscard]] Subcommand edge_hub_command();
[[nodiscard]] Subcommand edge_agent_command();
[[nodiscard]] Subcommand edge_status_command();

}  // namespace keelson::cli
