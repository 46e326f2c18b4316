#include "commands.h"

namespace keelson::cli {

Subcommand sync_command() { return {.name = "sync", .hidden = true}; }

}  // namespace keelson::cli
