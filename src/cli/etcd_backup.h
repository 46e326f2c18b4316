#pragma once

#include "command.h"

namespace keelson::cli {

/// Adds `backup`, `restore` and the two below to `keelson etcd`.
void add_etcd_backup_commands(Subcommand& etcd);

[[nodiscard]] Subcommand etcd_unpack_command();
/// What the operator's Jobs run. It is hidden.
[[nodiscard]] Subcommand etcd_task_command();

}  // namespace keelson::cli
