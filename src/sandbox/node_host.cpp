#include "node_host.h"

#include <cstdlib>
#include <filesystem>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "folder.h"

namespace keelson::sandbox {
namespace {

constexpr std::string_view host_script =
#include "node_host.inc"
    ;

Command host_command(const std::string& directory, std::vector<std::string> words) {
  const char* path = std::getenv("PATH");
  words.insert(words.begin(), "real-node/host.sh");
  return {.program = "/bin/bash",
          .arguments = std::move(words),
          .environment = {{"PATH", fmt::format("/usr/sbin:/usr/bin:/sbin:/bin:{}",
                                               path != nullptr ? path : "/usr/local/bin")}},
          .inherit_environment = false,
          .directory = directory};
}

}  // namespace

Result<> require_root() {
  if (::geteuid() == 0) return {};
  return fail(Code::forbidden,
              "a real node needs root, for its namespaces and cgroups. Use sudo, or simulated "
              "nodes");
}

std::string containerd_socket(int node) {
  return fmt::format("/proc/{}/root/run/containerd/containerd.sock", node);
}

Command ctr_command(int node, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(),
                   {"--address=" + containerd_socket(node), "--namespace=k8s.io"});
  return {.program = "ctr", .arguments = std::move(arguments), .inherit_environment = false};
}

Result<std::string> output_of(const Command& command, const std::stop_token& stop) {
  Output output = KEELSON_TRY(run_process(command, {.timeout = std::chrono::minutes(5)}, stop));
  if (output.status.ok()) return std::move(output.out);
  return fail(Code::unavailable,
              fmt::format("{} ended with {}: {}", command.program, output.status.text(),
                          printable(truncate(trim(output.err), 1000))));
}

Result<std::unique_ptr<NodeHost>> NodeHost::start(const std::string& directory,
                                                  const std::vector<std::string>& programs,
                                                  const std::stop_token& stop) {
  std::unique_ptr<NodeHost> host(new NodeHost);
  host->directory_ = directory;
  KEELSON_TRY(write_file(directory + "/real-node/host.sh", host_script));
  const std::string cgroups = directory + "/real-node/cgroups";
  const Command plan = host_command(directory, {"plan", "keelson-node-" + random_suffix(8)});
  KEELSON_TRY(write_file(cgroups, KEELSON_TRY(output_of(plan, stop))));
  host->alive_ = Descriptor(::open(cgroups.c_str(), O_RDONLY | O_CLOEXEC));
  if (::flock(host->alive_.get(), LOCK_EX) != 0) return system_failure("lock " + cgroups);
  KEELSON_TRY(start_detached(host_command(directory, {"outlive"})));

  Command boot = host_command(directory, {"boot"});
  boot.arguments.insert(boot.arguments.end(), programs.begin(), programs.end());
  host->init_ = KEELSON_TRY(Process::start(boot, directory + "/real-node/host.log"));
  for (std::error_code ignored;
       !std::filesystem::exists(directory + "/real-node/booted", ignored);) {
    KEELSON_TRY(host->check());
    if (!Clock::system().sleep_for(std::chrono::milliseconds(10), stop)) {
      return fail(Code::cancelled, "cancelled");
    }
  }
  KEELSON_TRY(write_file(directory + "/real-node/first-processes",
                         KEELSON_TRY(output_of(host_command(directory, {"processes"}), stop))));
  return host;
}

NodeHost::~NodeHost() {
  init_.reset();
  [[maybe_unused]] const Result<> tried_again_with_the_folder = sweep(directory_);
}

Result<> NodeHost::sweep(const std::string& directory) {
  std::error_code ignored;
  if (!std::filesystem::exists(directory + "/real-node/cgroups", ignored)) return {};
  // Our own copy of the script: the folder's may be another version's, or half removed.
  Command command = host_command(directory, {});
  command.arguments = {"-c", std::string(host_script), "host.sh", "sweep"};
  KEELSON_TRY(output_of(command));
  return {};
}

Result<> NodeHost::check() const {
  const auto status = init_->wait({});
  if (!status) return {};
  return fail(Code::unavailable,
              fmt::format("the real node's first process ended with {}. Its log ends:{}",
                          status->text(), log_tail(directory_ + "/real-node/host.log")));
}

Result<> NodeHost::cut_power() const {
  KEELSON_TRY(output_of(host_command(directory_, {"kill_later_processes"})));
  KEELSON_TRY(
      output_of(inside({"bash", std::string(folder_on_node) + "/real-node/host.sh", "forget"})));
  return {};
}

Command NodeHost::inside(std::vector<std::string> words) const {
  words.insert(words.begin(), {"enter", std::to_string(init_->pid())});
  Command command = host_command(directory_, std::move(words));
  command.environment["PATH"].insert(0, "/run/bin:");
  return command;
}

}  // namespace keelson::sandbox
