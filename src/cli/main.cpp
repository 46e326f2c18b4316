#include "commands.h"

int main(int argc, char** argv) {
  using namespace keelson::cli;
  const Subcommand root{
      .name = "keelson",
      .summary = "A control-plane toolkit for Kubernetes",
      .subcommands = {
          demo_command(),     sandbox_command(), install_command(),    run_command(),
          doctor_command(),   rollout_command(), etcd_command(),       sync_command(),
          query_command(),    serve_command(),   edge_command(),       get_command(),
          describe_command(), create_command(),  apply_command(),      delete_command(),
          logs_command(),     events_command(),  completion_command(),
      }};
  return run_command_line(root, argc, argv);
}
