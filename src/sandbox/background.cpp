#include <csignal>
#include <filesystem>

#include <fcntl.h>
#include <unistd.h>

#include <keelson/core/clock.h>
#include <keelson/core/environment.h>
#include <keelson/core/file.h>
#include <keelson/core/json.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/background.h>

#include "components.h"
#include "folder.h"

namespace keelson::sandbox {
namespace {

using namespace std::chrono_literals;
using BackgroundState = BackgroundStatus::State;

constexpr const char* ready_file = "/ready.json";
constexpr const char* failure_file = "/failure.txt";

Json describe_cluster(const Cluster& cluster, int nodes) {
  Json processes = Json::array({Json::object({{"name", "keelson"}, {"pid", ::getpid()}})});
  for (const Component component : all_components) {
    if (const int pid = cluster.pid(component); pid != 0) {
      processes.push_back(Json::object({{"name", program_name(component)}, {"pid", pid}}));
    }
  }
  return Json::object({{"kubeconfig", cluster.kubeconfig()},
                       {"keelsonKubeconfig", cluster.kubeconfig(users::keelson)},
                       {"auditLog", cluster.directory() + "/audit.log"},
                       {"server", cluster.server()},
                       {"nodes", nodes},
                       {"realNode", cluster.real_node().map(&RealNode::pid).value_or(0)},
                       {"processes", std::move(processes)}});
}

void send_stderr_to(const std::string& path) {
  const int file = ::open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  ::dup2(file, STDERR_FILENO);
  ::close(file);
}

/// A zombie has ended too: in a container nobody may be there to reap it.
bool has_ended(int pid) {
  const auto stat = read_file("/proc/" + std::to_string(pid) + "/stat");
  return !stat || stat->find(") Z ") != std::string::npos;
}

Result<BackgroundStatus> await_background(const std::string& directory, int supervisor,
                                          const std::string& log, const std::stop_token& stop) {
  for (bool interrupted = false;;) {
    const bool ended = has_ended(supervisor);
    BackgroundStatus status = background_status(directory);
    if (interrupted && ended) {
      if (status.state == BackgroundState::crashed) KEELSON_TRY(stop_background(directory));
      return fail(Code::cancelled, "cancelled");
    }
    if (!interrupted && status.state == BackgroundState::running) return status;
    // If it lost the folder to another supervisor, wait for that one.
    if (ended && status.state != BackgroundState::starting) {
      const std::string output = read_file(log).value_or("");
      std::string_view why = trim(output);
      if (why.starts_with("error: ")) why.remove_prefix(7);
      return fail(Code::unavailable, why.empty() ? "the sandbox was stopped" : std::string(why));
    }
    if (stop.stop_requested() && !std::exchange(interrupted, true) && !ended) {
      ::kill(supervisor, SIGTERM);
    }
    Clock::system().sleep_for(20ms);
  }
}

}  // namespace

Result<std::string> default_directory() {
  if (const auto state = user_state_folder()) return *state + "/keelson/sandbox";
  return fail(Code::invalid, "neither HOME nor XDG_STATE_HOME is set, so name a folder");
}

Result<> supervise(ClusterOptions options, std::stop_token stop) {
  options.keep_directory = true;  // For its logs. stop_background removes it.
  const auto cluster = Cluster::start(options, stop);
  if (failed_with(cluster, Code::cancelled)) return {};
  if (!cluster) return fail(cluster.error());
  const std::string& directory = cluster->directory();
  send_stderr_to(directory + "/nodes.log");
  KEELSON_TRY(
      write_file(directory + ready_file, describe_cluster(*cluster, options.nodes.count).pretty()));
  while (Clock::system().sleep_for(500ms, stop)) {
    if (Result<> healthy = cluster->check(); !healthy) {
      KEELSON_TRY(write_file(directory + failure_file, healthy.error().text()));
      return healthy;
    }
  }
  return {};
}

Result<BackgroundStatus> start_background(const std::string& directory, const Command& supervisor,
                                          std::stop_token stop) {
  if (auto status = background_status(directory); status.state == BackgroundState::running) {
    return status;
  }
  // The folder can't hold the first messages: they may be about the folder.
  std::string log = temporary_root() + "/keelson-start-XXXXXX";
  const int file = ::mkostemp(log.data(), O_CLOEXEC);
  if (file < 0) return fail(Code::invalid, "can't write in " + temporary_root() + ". Set TMPDIR");
  ::close(file);
  auto status = start_detached(supervisor, log).and_then([&](int pid) {
    return await_background(directory, pid, log, stop);
  });
  ::unlink(log.c_str());
  return status;
}

BackgroundStatus background_status(const std::string& directory) {
  if (!Folder::is_sandbox(directory)) return {};
  const int holder = Folder::holder(directory);
  if (holder == 0) {
    return {BackgroundState::crashed, read_file(directory + failure_file).value_or("")};
  }
  const Json ready = Json::parse(read_file(directory + ready_file).value_or("")).value_or(Json());
  // The file may still be an earlier run's.
  if (ready["processes"][0]["pid"].int_or() != holder) return {BackgroundState::starting};

  BackgroundStatus status{.state = BackgroundState::running,
                          .kubeconfig = std::string(ready["kubeconfig"].string_or()),
                          .keelson_kubeconfig = std::string(ready["keelsonKubeconfig"].string_or()),
                          .audit_log = std::string(ready["auditLog"].string_or()),
                          .server = std::string(ready["server"].string_or()),
                          .nodes = static_cast<int>(ready["nodes"].int_or())};
  if (const int pid = static_cast<int>(ready["realNode"].int_or()); pid != 0) {
    status.real_node.emplace(directory, pid);
  }
  for (const Json& process : ready["processes"].items()) {
    status.processes.push_back(
        {std::string(process["name"].string_or()), static_cast<int>(process["pid"].int_or())});
  }
  return status;
}

Result<> stop_background(const std::string& directory) {
  if (!Folder::is_sandbox(directory)) return {};
  Clock& clock = Clock::system();
  for (const int signal : {SIGTERM, SIGKILL}) {
    const int holder = Folder::holder(directory);
    if (holder == 0) break;
    if (::kill(holder, signal) != 0 && errno == EPERM) {
      return fail(Code::forbidden, "the sandbox in " + directory + " is another user's");
    }
    ::kill(holder, SIGCONT);
    const Instant deadline = clock.after(10s);
    while (!has_ended(holder) && clock.now() < deadline) clock.sleep_for(10ms);
  }
  // Giving up a claim removes the folder.
  KEELSON_TRY(Folder::claim(directory, false));
  return {};
}

}  // namespace keelson::sandbox
