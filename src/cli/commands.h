#pragma once

#include "command.h"

namespace keelson::cli {

[[nodiscard]] Subcommand demo_command();
[[nodiscard]] Subcommand install_command();
[[nodiscard]] Subcommand rollout_command();
[[nodiscard]] Subcommand run_command();
[[nodiscard]] Subcommand sandbox_command();

}  // namespace keelson::cli
