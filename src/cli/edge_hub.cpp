#include <memory>
#include <mutex>

#include <sys/resource.h>

#include <keelson/core/heap.h>
#include <keelson/core/log.h>
#include <keelson/core/names.h>
#include <keelson/core/text.h>
#include <keelson/net/listen_address.h>
#include <keelson/runtime/manager.h>

#include "edge.h"
#include "hub/server.h"
#include "hub/toleration.h"

namespace keelson::cli {
namespace {

struct EdgeHubFlags {
  std::string listen = ":" + std::to_string(edge::default_hub_port);
  std::string address;
  std::string edge_namespace;
  std::vector<std::string> namespaces;
  std::string autonomy = "24h";
  bool no_cluster_network = false;
  int max_nodes = static_cast<int>(edge::EntranceOptions().max_connections);
  int forwarders = edge::hub::HubOptions().forwarders;
  Duration certificate_lifetime = edge::EntranceOptions().certificate_lifetime;
};

Result<> read_hub_listen(std::string_view text, edge::EntranceOptions& entrance) {
  const auto listen = net::ListenAddress::parse(text);
  if (!listen) return usage_error("--listen must be like :7443, 10.0.0.1:7443 or [::]:7443");
  if (!listen->host.empty()) entrance.address = listen->ip();
  entrance.port = listen->port;
  return {};
}

Result<edge::hub::ServerOptions> hub_options_of(const EdgeHubFlags& flags) {
  if (flags.max_nodes < 1) return usage_error("--max-nodes must be at least 1");
  if (flags.forwarders < 1 || flags.forwarders > 1000) {
    return usage_error("--forwarders must be from 1 to 1000");
  }
  const auto autonomy = edge::hub::parse_autonomy(flags.autonomy);
  if (!autonomy) return usage_error("--autonomy: " + autonomy.error().message);
  edge::hub::ServerOptions options{
      .hub = {.namespaces = flags.namespaces,
              .cluster_network = !flags.no_cluster_network,
              .forwarders = flags.forwarders},
      .entrance = {.ns = flags.edge_namespace,
                   .max_connections = static_cast<std::size_t>(flags.max_nodes),
                   .certificate_lifetime = flags.certificate_lifetime},
      .autonomy = *autonomy};
  std::vector<std::string> named = flags.namespaces;
  named.push_back(flags.edge_namespace);
  for (const std::string& name : named) {
    if (!is_dns_label(name)) return usage_error(quote(name) + " can't be the name of a namespace");
  }
  KEELSON_TRY(read_hub_listen(flags.listen, options.entrance));
  return options;
}

// Each node takes a file descriptor, and the usual soft limit is 1,024.
void make_room_for_nodes(std::size_t nodes) {
  constexpr rlim_t for_the_rest = 128;
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur < nodes + for_the_rest) {
    log::warn("the limit on open files is too low for --max-nodes",
              {{"limit", limit.rlim_cur}, {"max_nodes", nodes}});
  }
}

Result<> run_edge_hub(const Context& context, const EdgeHubFlags& flags) {
  // It could mean either flag, and nodes stop the pods that a hub doesn't serve.
  if (!context.config.ns.empty())
    return usage_error("use --namespaces or --edge-namespace, not -n");
  auto options = KEELSON_TRY(hub_options_of(flags));
  make_room_for_nodes(options.entrance.max_connections);
  const std::jthread heap_keeper = keep_heap_small();
  const Client client = KEELSON_TRY(Client::from_environment(context.config));

  // The probes answer while the hub is still reading the cluster.
  Manager manager(client, {.address = flags.address});
  options.hub.metrics = manager.metrics();
  std::mutex mutex;
  std::unique_ptr<edge::hub::Server> server;
  manager.add_ready_check("hub", [&]() -> Result<> {
    const std::lock_guard lock(mutex);
    if (!server) return fail(Code::unavailable, "still reading the cluster");
    return server->check();
  });
  manager.add_task("hub", [&](const std::stop_token& stop) -> Result<> {
    auto started = edge::hub::Server::start(client, options, stop);
    if (!started) return stop.stop_requested() ? Result<>() : fail(started.error());
    {
      const std::lock_guard lock(mutex);
      server = std::move(*started);
    }
    log::info("serving nodes", {{"address", options.entrance.address}, {"port", server->port()}});
    Clock::system().sleep_until(Instant::max(), stop);
    return {};
  });
  return manager.run(context.stop);
}

}  // namespace

Subcommand edge_hub_command() {
  auto flags = std::make_shared<EdgeHubFlags>();
  return {.name = "hub",
          .summary = "Serve edge nodes from this cluster until interrupted",
          .details =
              "It stores nothing, so run several behind a TCP load balancer: any of them can\n"
              "serve any node.",
          .flags = {{"--listen", "Where nodes connect", &flags->listen},
                    {"--namespaces",
                     "Serve only the pods of these. Nodes stop their other pods. By default, all",
                     &flags->namespaces},
                    {"--autonomy",
                     "How long the pods of a silent node are kept from eviction: a duration, "
                     "forever, or 0 to leave pods as they are",
                     &flags->autonomy},
                    {"--no-cluster-network",
                     "Watch no EndpointSlices, and refuse agents that serve kube-proxy and DNS",
                     &flags->no_cluster_network},
                    {"--max-nodes", "Connections at a time", &flags->max_nodes},
                    {"--forwarders", "Requests of nodes that run at the API server at a time",
                     &flags->forwarders},
                    {"--certificate-lifetime", "Of the certificates that nodes get",
                     &flags->certificate_lifetime},
                    edge_namespace_flag(flags->edge_namespace),
                    {"--address", "Serve /healthz, /readyz and /metrics here, such as :8080",
                     &flags->address}},
          .run = [flags](const Context& context) { return run_edge_hub(context, *flags); }};
}

}  // namespace keelson::cli
