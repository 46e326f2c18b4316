#include <filesystem>
#include <optional>

#include <fmt/format.h>

#include <keelson/client/client.h>
#include <keelson/core/clock.h>
#include <keelson/core/text.h>
#include <keelson/sandbox/cluster.h>

#include "components.h"
#include "credentials.h"
#include "folder.h"
#include "node_components.h"
#include "node_host.h"
#include "relay.h"
#include "volumes.h"

namespace keelson::sandbox {

using namespace std::chrono_literals;

struct Cluster::State {
  struct Slot {
    int port = 0;
    std::optional<Process> process;
  };

  ClusterOptions options;
  std::unique_ptr<Folder> folder;  // Before the processes, so that it is removed after them.
  net::Identity authority;
  std::string server;
  std::unique_ptr<NodeHost> host;
  std::unique_ptr<Relay> relay;
  std::array<Slot, all_components.size()> slots;
  std::optional<net::HttpClient> probes;
  std::optional<SimulatedNodes> nodes;
  std::unique_ptr<Volumes> volumes;

  Slot& slot(Component component) { return slots.at(static_cast<std::size_t>(component)); }

  std::string address(Component component) {
    return fmt::format("https://127.0.0.1:{}", slot(component).port);
  }

  [[nodiscard]] std::string log_path(Component component) const {
    return folder->file(fmt::format("{}.log", program_name(component)));
  }

  [[nodiscard]] Result<Config> config_of(std::string_view user) const {
    return Config::from_files({kubeconfig_path(folder->path(), user)});
  }

  Result<> prepare() {
    KEELSON_TRY(options.nodes.check());
    if (options.real_node) KEELSON_TRY(require_root());
    folder = KEELSON_TRY(Folder::claim(options.directory, options.keep_directory));
    authority = KEELSON_TRY(write_cluster_keys(*folder));
    slot(Component::api_server).port = KEELSON_TRY(find_free_port());
    server = address(Component::api_server);
    for (const std::string_view user : {users::admin, users::keelson, users::nodes,
                                        users::controller_manager, users::scheduler}) {
      KEELSON_TRY(write_kubeconfig(*folder, authority, server, user, {"system:masters"}));
    }
    const Config admin = KEELSON_TRY(config_of(users::admin));
    probes = KEELSON_TRY(net::HttpClient::create({.tls = admin.http.tls}));
    return write_audit_policy(*folder);
  }

  Result<> prepare_real_node(const std::stop_token& stop) {
    const std::vector<std::string> programs = KEELSON_TRY(find_node_programs());
    KEELSON_TRY(write_node_files(*folder, authority, server));
    host = KEELSON_TRY(NodeHost::start(folder->path(), programs, stop));
    relay = KEELSON_TRY(Relay::start(host->node(), slot(Component::api_server).port));
    return {};
  }

  Result<> launch(Component component) {
    Slot& own = slot(component);
    own.process.reset();
    if (host && is_on_node(component)) {
      const Command command = host->inside(node_command(component, options));
      own.process = KEELSON_TRY(Process::start(command, log_path(component)));
      return {};
    }
    if (component == Component::etcd) {
      std::error_code ignored;
      std::filesystem::remove(folder->file(etcd_socket), ignored);
    } else if (own.port == 0) {
      own.port = KEELSON_TRY(find_free_port());
    }
    const Command command = KEELSON_TRY(component_command(component, own.port, *folder, options));
    // From inside it reaches the kubelet and the pods, and they reach it.
    own.process = KEELSON_TRY(host && component == Component::api_server
                                  ? host->node().start(command, log_path(component))
                                  : Process::start(command, log_path(component)));
    return {};
  }

  Failure component_failure(Component component, Code code, std::string_view what) const {
    return fail(code, fmt::format("{} {}. Its log ends:{}", program_name(component), what,
                                  log_tail(log_path(component))));
  }

  Result<> check() {
    if (host) KEELSON_TRY(host->check());
    for (const Component component : all_components) {
      const auto& process = slot(component).process;
      if (const auto status = process ? process->wait({}) : std::nullopt) {
        return component_failure(component, Code::unavailable, "ended with " + status->text());
      }
    }
    return {};
  }

  bool answers(Component component, std::string_view path, const std::stop_token& stop) {
    const auto response = probes->send(
        {.url = address(component).append(path), .deadline = Clock::system().after(10s)}, stop);
    return response && response->status == 200;
  }

  bool ready(Component component, const std::stop_token& stop) {
    std::error_code ignored;
    switch (component) {
      case Component::etcd:
        return std::filesystem::exists(folder->file(etcd_socket), ignored);
      case Component::api_server:
        return answers(component, "/readyz", stop) &&
               answers(component, "/api/v1/namespaces/default", stop);
      case Component::controller_manager:
        // It is healthy before its controllers have started. No pod is admitted without this.
        return answers(component, "/healthz", stop) &&
               (!has_all_controllers(options) ||
                answers(Component::api_server, "/api/v1/namespaces/default/serviceaccounts/default",
                        stop));
      case Component::scheduler:
        return answers(component, "/readyz", stop);
      default:
        return node_component_ready(component, host->node(), stop);
    }
  }

  Result<> await_ready(Component component, const std::stop_token& stop) {
    return await(component, [&] { return ready(component, stop); }, stop);
  }

  Result<> await(Component component, const std::function<bool()>& is_ready,
                 const std::stop_token& stop) {
    constexpr Duration patience = 2min;
    Clock& clock = Clock::system();
    const Instant deadline = clock.after(patience);
    while (!is_ready()) {
      KEELSON_TRY(check());
      if (clock.now() > deadline) {
        return component_failure(component, Code::timeout,
                                 "isn't ready after " + format_duration(patience));
      }
      if (!clock.sleep_for(50ms, stop)) return fail(Code::cancelled, "cancelled");
    }
    return {};
  }

  Result<> start_all(const std::stop_token& stop) {
    KEELSON_TRY(prepare());
    if (options.real_node) KEELSON_TRY(prepare_real_node(stop));
    for (const Component component : {Component::etcd, Component::api_server}) {
      KEELSON_TRY(launch(component));
      KEELSON_TRY(await_ready(component, stop));
    }
    std::vector<Component> rest;
    if (options.controller_manager) rest.push_back(Component::controller_manager);
    if (options.scheduler) rest.push_back(Component::scheduler);
    for (const Component component : rest) KEELSON_TRY(launch(component));
    if (host || options.nodes.count != 0) KEELSON_TRY(start_nodes(stop));
    for (const Component component : rest) KEELSON_TRY(await_ready(component, stop));
    return {};
  }

  Result<> start_nodes(const std::stop_token& stop) {
    const Client client = KEELSON_TRY(config_of(users::nodes).and_then(Client::create));
    if (options.nodes.count != 0) {
      nodes = KEELSON_TRY(SimulatedNodes::start(client, options.nodes, stop));
    }
    if (options.controller_manager) {
      volumes =
          KEELSON_TRY(Volumes::start(client, host ? folder->file("real-node/volumes") : "", stop));
    }
    if (!host) return {};
    for (const Component component : node_components) {
      KEELSON_TRY(launch(component));
      KEELSON_TRY(await_ready(component, stop));
    }
    KEELSON_TRY(host->node().load(pause_image(), stop));
    return await(Component::kubelet, [&] { return real_node_takes_pods(client, stop); }, stop);
  }
};

ClusterOptions ClusterOptions::complete(int node_count) {
  return {.controller_manager = true, .scheduler = true, .nodes = {.count = node_count}};
}

ClusterOptions ClusterOptions::with_real_node() {
  return {.controller_manager = true, .scheduler = true, .real_node = true};
}

Result<Cluster> Cluster::start(const ClusterOptions& options, std::stop_token stop) {
  // Another program may take a port between our finding it free and a component binding it.
  for (int tries_left = 2;; --tries_left) {
    auto state = std::make_unique<State>();
    state->options = options;
    const Result<> started = state->start_all(stop);
    if (started) return Cluster(std::move(state));
    const bool lost_port =
        to_lower(started.error().message).find("address already in use") != std::string::npos;
    if (!lost_port || tries_left == 0) return fail(started.error().during("start the sandbox"));
  }
}

Cluster::Cluster(std::unique_ptr<State> state) : state_(std::move(state)) {}
Cluster::Cluster(Cluster&&) noexcept = default;
Cluster& Cluster::operator=(Cluster&&) noexcept = default;
Cluster::~Cluster() = default;

const std::string& Cluster::directory() const { return state_->folder->path(); }

const std::string& Cluster::server() const { return state_->server; }

std::string Cluster::kubeconfig(std::string_view user) const {
  return kubeconfig_path(directory(), user);
}

Result<Client> Cluster::client(std::string_view user) const {
  return state_->config_of(user).and_then(Client::create);
}

Result<std::string> Cluster::add_user(std::string_view user,
                                      const std::vector<std::string>& groups) const {
  return write_kubeconfig(*state_->folder, state_->authority, server(), user, groups);
}

Result<RealNode> Cluster::real_node() const {
  if (state_->host) return state_->host->node();
  return fail(Code::not_found, "the cluster has no real node. Set ClusterOptions::real_node");
}

AuditLog Cluster::audit_log() const { return AuditLog(state_->folder->file("audit.log")); }

int Cluster::pid(Component component) const {
  const auto& process = state_->slot(component).process;
  return process && process->running() ? process->pid() : 0;
}

std::string Cluster::log_path(Component component) const { return state_->log_path(component); }

Result<> Cluster::check() const { return state_->check(); }

void Cluster::kill(Component component) { state_->slot(component).process.reset(); }

Result<> Cluster::cut_power() {
  KEELSON_TRY(real_node());
  for (const Component component : node_components) kill(component);
  return state_->host->cut_power();
}

Result<> Cluster::restart(Component component, std::stop_token stop) {
  KEELSON_TRY(state_->launch(component));
  return state_->await_ready(component, stop);
}

}  // namespace keelson::sandbox
