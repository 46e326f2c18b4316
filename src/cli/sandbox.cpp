#include "sandbox.h"

#include <algorithm>
#include <filesystem>
#include <memory>

#include <fmt/format.h>

#include <keelson/core/text.h>
#include <keelson/sandbox/background.h>
#include <keelson/sandbox/programs.h>

#include "commands.h"
#include "table.h"

namespace keelson::cli {
namespace {

using SandboxState = sandbox::BackgroundStatus::State;

struct SandboxFlags {
  std::string directory;
  sandbox::ClusterOptions cluster = sandbox::ClusterOptions::complete();
};

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '-' || c == '_';
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

Result<std::string> sandbox_directory(const SandboxFlags& flags) {
  if (flags.directory.empty()) return sandbox::default_directory();
  return std::filesystem::absolute(flags.directory).string();
}

Result<> sandbox_up(const Context& context, const SandboxFlags& flags) {
  const sandbox::NodeOptions& nodes = flags.cluster.nodes;
  if (const Result<> valid = nodes.check(); !valid) return usage_error(valid.error().message);
  const std::string directory = KEELSON_TRY(sandbox_directory(flags));
  const bool was_running = sandbox::background_status(directory).state == SandboxState::running;
  if (!was_running) context.err.write("Starting the sandbox...\n");
  const auto status = KEELSON_TRY(start_sandbox(directory, nodes, context.stop));
  context.err.write(fmt::format("The sandbox is {} at {}, with {} simulated node{}.\n",
                                was_running ? "already running" : "ready", status.server,
                                status.nodes, status.nodes == 1 ? "" : "s"));
  context.out.write(export_kubeconfig_line(status.kubeconfig) + export_kubectl_line());
  return {};
}

Result<> sandbox_down(const Context& context, const SandboxFlags& flags) {
  const std::string directory = KEELSON_TRY(sandbox_directory(flags));
  const SandboxState before = sandbox::background_status(directory).state;
  KEELSON_TRY(sandbox::stop_background(directory));
  context.err.write(before == SandboxState::absent ? "No sandbox is running.\n"
                                                   : "The sandbox is stopped and removed.\n");
  return {};
}

Result<> sandbox_status(const Context& context, const SandboxFlags& flags) {
  const std::string directory = KEELSON_TRY(sandbox_directory(flags));
  const auto status = sandbox::background_status(directory);
  switch (status.state) {
    case SandboxState::absent:
      return fail(Code::not_found, "no sandbox is running. Start one with 'keelson sandbox up'");
    case SandboxState::starting:
      return fail(Code::unavailable, "the sandbox is still starting");
    case SandboxState::crashed:
      return fail(Code::unavailable,
                  fmt::format("the sandbox has stopped, and its logs are in {}. Start a new one "
                              "with 'keelson sandbox up'{}{}",
                              directory, status.failure.empty() ? "" : "\n", status.failure));
    case SandboxState::running:
      break;
  }
  std::vector<std::vector<std::string>> processes{{"PROCESS", "PID"}};
  for (const auto& [name, pid] : status.processes) processes.push_back({name, std::to_string(pid)});
  context.out.write(format_table({{"State:", "running"},
                                  {"Server:", status.server},
                                  {"Nodes:", std::to_string(status.nodes)},
                                  {"Kubeconfig:", status.kubeconfig},
                                  {"Audit log:", status.audit_log}}) +
                    "\n" + format_table(std::move(processes)));
  return {};
}

Result<> sandbox_supervise(const Context& context, const SandboxFlags& flags) {
  sandbox::ClusterOptions options = flags.cluster;
  options.directory = KEELSON_TRY(sandbox_directory(flags));
  return sandbox::supervise(std::move(options), context.stop);
}

}  // namespace

Result<sandbox::BackgroundStatus> start_sandbox(const std::string& directory,
                                                const sandbox::NodeOptions& nodes,
                                                std::stop_token stop) {
  const Command supervisor{
      .program = KEELSON_TRY(this_program()),
      .arguments = {"sandbox", "supervise", "--dir=" + directory,
                    fmt::format("--nodes={}", nodes.count),
                    fmt::format("--start-delay={}ns", nodes.start_delay.count())},
      .directory = "/"};
  return sandbox::start_background(directory, supervisor, stop);
}

std::string export_kubeconfig_line(const std::string& path) {
  return fmt::format("export KUBECONFIG={}\n", shell_word(path));
}

std::string export_kubectl_line() {
  if (find_program("kubectl")) return {};
  const auto installed = sandbox::find_cluster_program("kubectl");
  if (!installed) return {};
  return fmt::format("export PATH=\"$PATH\":{}\n",
                     shell_word(std::filesystem::path(*installed).parent_path()));
}

Subcommand sandbox_command() {
  const auto flags = std::make_shared<SandboxFlags>();
  const auto with_flags = [flags](Result<> (*run)(const Context&, const SandboxFlags&)) {
    return [flags, run](const Context& context) { return run(context, *flags); };
  };
  const Flag directory{"--dir", "The sandbox's folder, in place of ~/.local/state/keelson/sandbox",
                       &flags->directory};
  const std::vector<Flag> start_flags{
      directory,
      {"--nodes", "How many nodes to simulate", &flags->cluster.nodes.count},
      {"--start-delay", "How long a container takes to start", &flags->cluster.nodes.start_delay}};
  return {.name = "sandbox",
          .summary = "Run a local cluster: a real control plane with simulated nodes",
          .subcommands = {
              {.name = "up",
               .summary = "Start the sandbox in the background, unless it is running",
               .details = "Your kubeconfig is not changed. To point this shell at the sandbox:\n"
                          "  eval \"$(keelson sandbox up)\"",
               .flags = start_flags,
               .run = with_flags(sandbox_up)},
              {.name = "down",
               .summary = "Stop the sandbox and remove all its data",
               .flags = {directory},
               .run = with_flags(sandbox_down)},
              {.name = "status",
               .summary = "Show the sandbox. The exit status is 1 unless it is running",
               .flags = {directory},
               .run = with_flags(sandbox_status)},
              {.name = "supervise",
               .summary = "What 'up' leaves running",
               .flags = start_flags,
               .run = with_flags(sandbox_supervise),
               .hidden = true},
          }};
}

}  // namespace keelson::cli
