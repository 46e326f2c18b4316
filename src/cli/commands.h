#pragma once

#include "command.h"

namespace keelson::cli {

[[nodiscard]] Subcommand sandbox_command();

}  // namespace keelson::cli
