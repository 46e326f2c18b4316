#include "commands.h"

namespace keelson::cli {

Subcommand serve_command() { return {.name = "serve", .hidden = true}; }

}  // namespace keelson::cli
