#include "commands.h"

namespace keelson::cli {

Subcommand query_command() { return {.name = "query", .hidden = true}; }

}  // namespace keelson::cli
