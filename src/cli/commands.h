#pragma once

#include "command.h"

namespace keelson::cli {

[[nodiscard]] Subcommand completion_command();
[[nodiscard]] Subcommand demo_command();
[[nodiscard]] Subcommand doctor_command();
[[nodiscard]] Subcommand etcd_command();
[[nodiscard]] Subcommand install_command();
[[nodiscard]] Subcommand rollout_command();
[[nodiscard]] Subcommand rollout_plan_command();
[[nodiscard]] Subcommand run_command();
[[nodiscard]] Subcommand sandbox_command();

// The mirror.
[[nodiscard]] Subcommand sync_command();
[[nodiscard]] Subcommand query_command();
[[nodiscard]] Subcommand serve_command();

[[nodiscard]] Subcommand edge_command();

// In kube/.
[[nodiscard]] Subcommand get_command();
[[nodiscard]] Subcommand describe_command();
[[nodiscard]] Subcommand create_command();
[[nodiscard]] Subcommand apply_command();
[[nodiscard]] Subcommand delete_command();
[[nodiscard]] Subcommand logs_command();
[[nodiscard]] Subcommand events_command();

}  // namespace keelson::cli
