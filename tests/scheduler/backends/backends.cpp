#include "backends.h"

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <random>
#include <stdexcept>
#include <thread>

#include <keelson/core/file.h>
#include <keelson/core/json.h>
#include <keelson/core/text.h>

#include "sandbox/folder.h"
#include "sandbox/node_host.h"
#include "sandbox/relay.h"
#include "support/must.h"

namespace keelson::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr const char* engine_config = R"({
  "hosts": ["unix:///run/keelson/docker.sock"],
  "data-root": "/var/lib/test-docker",
  "exec-root": "/run/test-docker",
  "pidfile": "/run/test-docker.pid",
  "deprecated-key-path": "/run/test-docker.key",
  "exec-opts": ["native.cgroupdriver=cgroupfs"],
  "default-address-pools": [{"base": "172.24.0.0/13", "size": 22}],
  "userland-proxy": false,
  "live-restore": true,
  "log-level": "warn"
})";

// The fingerprints that are denied would ask cloud metadata services and local agents.
constexpr const char* nomad_config = R"(
data_dir             = "/var/lib/test-nomad"
log_level            = "warn"
disable_update_check = true
acl { enabled = true }
limits { http_max_conns_per_client = 0 }
consul {
  auto_advertise   = false
  server_auto_join = false
  client_auto_join = false
}
client {
  cpu_total_compute        = 64000
  memory_total_mb          = 65536
  gc_disk_usage_threshold  = 100
  gc_inode_usage_threshold = 100
  gc_max_allocs            = 1000
  network_interface        = "pods"
  cni_path                 = "/usr/lib/cni"
  options = {
    "driver.allowlist"     = "docker"
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
  }
}
plugin "docker" {
  config {
    endpoint    = "unix:///run/keelson/docker.sock"
    infra_image = "keelson.test/busybox:1"
    volumes { enabled = true }
    gc {
      image = false
      dangling_containers { enabled = false }
    }
  }
}
)";

std::string output_of_tool(const Command& command, std::string input = {}) {
  Output output = must(run_process(command, {.input = std::move(input), .timeout = 3min}));
  if (output.status.ok()) return std::move(output.out);
  std::string line = command.program;
  for (const std::string& argument : command.arguments) line += " " + argument;
  throw std::runtime_error(line + ": " + output.status.text() + "\n" + output.out + output.err);
}

/// Tries `step` until it no longer throws.
void await_daemon(const Process& daemon, const std::string& log,
                  const std::function<void()>& step) {
  const auto deadline = std::chrono::steady_clock::now() + 2min;
  while (true) {
    try {
      return step();
    } catch (const std::runtime_error& error) {
      if (!daemon.running() || std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error(error.what() + sandbox::log_tail(log));
      }
    }
    std::this_thread::sleep_for(400ms);
  }
}

}  // namespace

struct Backends::State {
  std::unique_ptr<sandbox::Folder> folder = must(sandbox::Folder::claim({}, false));
  std::unique_ptr<sandbox::NodeHost> host;
  std::optional<Process> engine;
  std::optional<Process> agent;
  std::unique_ptr<sandbox::Relay> relay;
  std::once_flag nomad_started;
  int port = 0;
  std::string token;

  [[nodiscard]] Command tool(const std::string& program, std::vector<std::string> words) const {
    return {.program = program,
            .arguments = std::move(words),
            .environment = docker_settings(),
            .inherit_environment = false};
  }

  [[nodiscard]] std::map<std::string, std::string> docker_settings() const {
    return {{"DOCKER_HOST", "unix://" + folder->file("docker.sock")},
            {"DOCKER_CONFIG", folder->file("docker-config")}};
  }

  [[nodiscard]] std::string address() const { return "http://127.0.0.1:" + std::to_string(port); }

  [[nodiscard]] std::string ask_nomad(std::vector<std::string> words,
                                      std::string input = {}) const {
    Command command = tool(backend_program("nomad"), std::move(words));
    command.environment = {{"NOMAD_ADDR", address()}, {"NOMAD_TOKEN", token}};
    return output_of_tool(command, std::move(input));
  }

  void start_nomad() {
    std::random_device random;
    // Below the ports that the kernel and Nomad hand out.
    for (int attempt = 0; !relay; ++attempt) {
      port = 10000 + static_cast<int>(random() % 10000);
      auto started = sandbox::Relay::start(host->node(), port);
      if (started || attempt == 20) relay = must(std::move(started));
    }
    must(write_file(folder->file("nomad.hcl"),
                    "ports { http = " + std::to_string(port) + " }" + nomad_config));
    const std::string log = folder->file("nomad.log");
    agent = must(Process::start(
        host->inside({"nomad", "agent", "-dev", "-config=/run/keelson/nomad.hcl"}), log));
    await_daemon(*agent, log, [&] {
      token = must(Json::parse(ask_nomad({"acl", "bootstrap", "-json"})))["SecretID"].string_or();
    });
    await_daemon(*agent, log, [&] {
      const Json node = must(Json::parse(ask_nomad({"node", "status", "-json"})))[0];
      if (node["Status"] != "ready" || !node["Drivers"]["docker"]["Healthy"].bool_or()) {
        throw std::runtime_error("Nomad's node isn't ready: " + node.dump());
      }
    });
  }

  State& with_nomad() {
    std::call_once(nomad_started, [this] { start_nomad(); });
    return *this;
  }
};

Backends::Backends() : state_(std::make_unique<State>()) {
  must(sandbox::require_root());
  const sandbox::Folder& files = *state_->folder;
  fs::create_directories(files.file("real-node"));
  must(write_file(files.file("real-node/resolv.conf"), "nameserver 127.0.0.1\n", 0644));
  must(write_file(files.file("daemon.json"), engine_config));
  // It hides the real one, since loading a kernel module would change the host.
  must(write_file(files.file("modprobe"), "#!/bin/sh\nexit 0\n", 0755));
  state_->host = must(sandbox::NodeHost::start(
      files.path(), {backend_program("nomad"), files.file("modprobe")}, {}));
  output_of_tool(state_->host->inside(
      {"mount", "--bind", "/run/keelson/real-node/resolv.conf", "/etc/resolv.conf"}));
  start_docker();

  const std::string busybox = must(find_program("busybox"));
  const fs::path root = files.file("image");
  for (const char* name : {"bin", "etc", "tmp"}) fs::create_directories(root / name);
  fs::copy_file(busybox, root / "bin/busybox");
  const std::string applets = output_of_tool({busybox, {"--list"}});
  for (const std::string_view applet : split(trim(applets), '\n')) {
    if (applet != "busybox") fs::create_symlink("busybox", root / "bin" / applet);
  }
  docker({"import", "--change=ENV PATH=/bin", R"(--change=CMD ["sleep", "999999"])", "-",
          busybox_image},
         output_of_tool({"tar", {"--create", "--directory=" + root.string(), "."}}));
}

Backends::~Backends() = default;

void Backends::start_docker() {
  const std::string log = state_->folder->file("docker.log");
  state_->engine = must(Process::start(
      state_->host->inside({"dockerd", "--config-file=/run/keelson/daemon.json"}), log));
  await_daemon(*state_->engine, log, [&] { docker({"version"}); });
}

void Backends::stop_docker() {
  // Our child is nsenter, which passes no signal on.
  output_of_tool(state_->host->inside({"sh", "-c", "kill $(cat /run/test-docker.pid)"}));
  if (!state_->engine->wait(2min)) throw std::runtime_error("dockerd doesn't stop");
}

std::string Backends::docker_host() const { return state_->docker_settings().at("DOCKER_HOST"); }

std::string Backends::nomad_address() { return state_->with_nomad().address(); }

std::string Backends::nomad_token() { return state_->with_nomad().token; }

std::map<std::string, std::string> Backends::environment() {
  auto all = state_->docker_settings();
  all.insert({{"NOMAD_ADDR", nomad_address()}, {"NOMAD_TOKEN", nomad_token()}});
  return all;
}

std::string Backends::docker(std::vector<std::string> arguments, std::string input) const {
  return output_of_tool(state_->tool("docker", std::move(arguments)), std::move(input));
}

std::string Backends::compose(std::vector<std::string> arguments, std::string input) const {
  return output_of_tool(state_->tool(backend_program("docker-compose"), std::move(arguments)),
                        std::move(input));
}

std::string Backends::nomad(std::vector<std::string> arguments, std::string input) {
  return state_->with_nomad().ask_nomad(std::move(arguments), std::move(input));
}

sandbox::RealNode Backends::network() const { return state_->host->node(); }

std::string Backends::fetch(const std::string& address) const {
  return output_of_tool(state_->host->inside({"busybox", "wget", "-qO-", "http://" + address}));
}

const std::string& Backends::folder() const { return state_->folder->path(); }

Backends& backends() {
  static Backends shared;
  return shared;
}

std::string backend_program(const std::string& name) {
  const char* cache = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const std::string root = cache != nullptr && *cache == '/'
                               ? cache
                               : std::string(home != nullptr ? home : "") + "/.cache";
  auto found = find_program(root + "/keelson/backends/bin/" + name);
  if (!found) found = find_program(name);
  if (found) return *found;
  throw std::runtime_error(name + " is missing. scripts/test scheduler installs it");
}

}  // namespace keelson::test
