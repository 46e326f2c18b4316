#include "sandbox.h"

#include <algorithm>
#include <filesystem>
#include <memory>

#include <fmt/format.h>
#include <unistd.h>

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
  std::string nodes;  ///< Text, since its default depends on another flag.
  std::vector<std::string> command;
  sandbox::Image image;
  std::vector<std::string> files;
};

std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '/' || c == '.' || c == '-' || c == '_';
  };
  if (std::ranges::all_of(text, is_plain)) return text;
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

Result<std::string> sandbox_directory(const SandboxFlags& flags) {
  std::string directory = flags.directory.empty()
                              ? KEELSON_TRY(sandbox::default_directory())
                              : std::filesystem::absolute(flags.directory).string();
  // Or another user's sandbox would pass for none.
  std::error_code failed;
  if (!std::filesystem::exists(directory + "/.", failed) && failed) {
    return fail(Code::forbidden, "open " + directory + ": " + failed.message());
  }
  return directory;
}

std::string describe_nodes(const sandbox::BackgroundStatus& status) {
  std::string simulated =
      fmt::format("{} simulated node{}", status.nodes, status.nodes == 1 ? "" : "s");
  if (!status.real_node) return simulated;
  return status.nodes == 0 ? "a real node" : "a real node and " + simulated;
}

Result<sandbox::NodeOptions> simulated_nodes(const SandboxFlags& flags) {
  sandbox::NodeOptions nodes = flags.cluster.nodes;
  if (!flags.nodes.empty()) {
    const std::int64_t count = parse_int(flags.nodes).value_or(-1);
    nodes.count = std::in_range<int>(count) ? static_cast<int>(count) : -1;
  } else if (flags.cluster.real_node) {
    nodes.count = 0;  // Or a pod that is meant to run could land on one.
  }
  if (const Result<> valid = nodes.check(); !valid) return usage_error(valid.error().message);
  return nodes;
}

Result<> sandbox_up(const Context& context, const SandboxFlags& flags) {
  const sandbox::NodeOptions nodes = KEELSON_TRY(simulated_nodes(flags));
  const bool real_node = flags.cluster.real_node;
  const std::string directory = KEELSON_TRY(sandbox_directory(flags));
  const bool was_running = sandbox::background_status(directory).state == SandboxState::running;
  if (!was_running) context.err.write("Starting the sandbox...\n");
  const auto status = KEELSON_TRY(start_sandbox(directory, nodes, context.stop, real_node));
  if (real_node && !status.real_node) {
    return fail(Code::already_exists,
                "the sandbox is already running, without a real node. Remove it with 'keelson "
                "sandbox down', or name another --dir");
  }
  context.err.write(fmt::format("The sandbox is {} at {}, with {}.\n",
                                was_running ? "already running" : "ready", status.server,
                                describe_nodes(status)));
  context.out.write(export_kubeconfig_line(status.kubeconfig) + export_kubectl_line());
  return {};
}

Result<sandbox::BackgroundStatus> sandbox_with_real_node(const SandboxFlags& flags) {
  auto status = sandbox::background_status(KEELSON_TRY(sandbox_directory(flags)));
  if (status.real_node) return status;
  return fail(Code::not_found,
              "no sandbox with a real node is running. As root, start one with 'keelson sandbox "
              "up --real-node'");
}

Result<> sandbox_exec(const Context& context, const SandboxFlags& flags) {
  std::vector<std::string> words = context.verbatim;
  if (words.empty() || words.front() != flags.command.front()) {
    return usage_error("put -- before the command");
  }
  const auto status = KEELSON_TRY(sandbox_with_real_node(flags));
  const std::string program = KEELSON_TRY(find_program(words.front()));
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  KEELSON_TRY(status.real_node->enter());
  ::setenv("KUBECONFIG", status.kubeconfig.c_str(), 1);
  ::execv(program.c_str(), arguments.data());
  return fail(Code::invalid, fmt::format("can't run {}: {}", quote(program),
                                         std::generic_category().message(errno)));
}

Result<> sandbox_load(const Context& context, const SandboxFlags& flags) {
  sandbox::Image image = flags.image;
  for (const std::string& file : flags.files) {
    const std::size_t colon = file.rfind(":/");
    if (colon == std::string::npos) {
      return usage_error("--file takes PATH:/PATH/IN/IMAGE, not " + quote(file));
    }
    image.files[file.substr(colon + 1)] = file.substr(0, colon);
  }
  KEELSON_TRY(KEELSON_TRY(sandbox_with_real_node(flags)).real_node->load(image, context.stop));
  context.err.write(fmt::format("The real node has the image {}.\n", image.name));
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
  context.out.write(
      format_table({{"State:", "running"},
                    {"Server:", status.server},
                    {"Nodes:", std::to_string(status.nodes + (status.real_node ? 1 : 0))},
                    {"Kubeconfig:", status.kubeconfig},
                    {"Audit log:", status.audit_log}}) +
      "\n" + format_table(std::move(processes)));
  return {};
}

Result<> sandbox_supervise(const Context& context, const SandboxFlags& flags) {
  sandbox::ClusterOptions options = flags.cluster;
  options.nodes = KEELSON_TRY(simulated_nodes(flags));
  options.directory = KEELSON_TRY(sandbox_directory(flags));
  return sandbox::supervise(std::move(options), context.stop);
}

}  // namespace

Result<sandbox::BackgroundStatus> start_sandbox(const std::string& directory,
                                                const sandbox::NodeOptions& nodes,
                                                std::stop_token stop, bool real_node) {
  Command supervisor{.program = KEELSON_TRY(this_program()),
                     .arguments = {"sandbox", "supervise", "--dir=" + directory,
                                   fmt::format("--nodes={}", nodes.count),
                                   fmt::format("--start-delay={}ns", nodes.start_delay.count())},
                     .directory = "/"};
  if (real_node) supervisor.arguments.emplace_back("--real-node");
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
      {"--nodes", "How many nodes to simulate: 3, or none beside a real one", &flags->nodes},
      {"--real-node", "Add a node that runs containers. It needs root", &flags->cluster.real_node},
      {"--start-delay", "How long a container takes to start", &flags->cluster.nodes.start_delay}};
  return {
      .name = "sandbox",
      .summary = "Run a local cluster: a real control plane with simulated nodes or a real one",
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
          {.name = "load",
           .summary = "Make an image of local programs, and load it into the real node",
           .details = "The programs go into /bin, with the libraries that they need:\n"
                      "  keelson sandbox load index:2 ./index-server --file data:/data",
           .arguments = {{"IMAGE", "Its name and tag", &flags->image.name},
                         {"PROGRAM", "Paths, or names on PATH. The first is the entry point",
                          &flags->image.programs}},
           .flags = {directory,
                     {"--file", "A file or folder to add, as PATH:/PATH/IN/IMAGE", &flags->files}},
           .run = with_flags(sandbox_load)},
          {.name = "exec",
           .summary = "Run a command in the real node's network, with KUBECONFIG set",
           .details = "It reaches pods, Services and the cluster's DNS, and nothing else:\n"
                      "  keelson sandbox exec -- curl http://index.default",
           .arguments = {{"COMMAND", "The program and its arguments, after --", &flags->command}},
           .flags = {directory},
           .run = with_flags(sandbox_exec)},
          {.name = "supervise",
           .summary = "What 'up' leaves running",
           .flags = start_flags,
           .run = with_flags(sandbox_supervise),
           .hidden = true},
      }};
}

}  // namespace keelson::cli
