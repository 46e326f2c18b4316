#include "hub/server.h"

namespace keelson::edge::hub {
namespace {

std::shared_ptr<void> report_entrance(const Entrance& entrance, const Metrics& metrics) {
  const auto bytes = [&](const char* direction) {
    return metrics.counter("keelson_edge_link_bytes_total", "On the links to nodes, with TLS",
                           {{"direction", direction}});
  };
  const Gauge enrolled = metrics.gauge("keelson_edge_nodes_enrolled", "Nodes that may connect");
  const Gauge connected = metrics.gauge("keelson_edge_nodes_connected", "Nodes on this hub");
  const Counter refused = metrics.counter("keelson_edge_refusals_total",
                                          "Connections, tokens and renewals that were refused");
  const Counter issued = metrics.counter("keelson_edge_certificates_total", "Certificates issued");
  return metrics.before_scrape([=, &entrance, sent = bytes("sent"), received = bytes("received"),
                                mutex = std::make_shared<std::mutex>()] {
    const std::lock_guard one_scrape_at_a_time(*mutex);
    const auto raise = [](const Counter& counter, std::uint64_t total) {
      counter.add(static_cast<double>(total) - counter.value());
    };
    const EntranceCounts counts = entrance.counts();
    enrolled.set(static_cast<double>(counts.enrolled));
    connected.set(static_cast<double>(counts.connected));
    raise(refused, counts.refused);
    raise(issued, counts.certificates);
    raise(sent, counts.traffic.sent);
    raise(received, counts.traffic.received);
  });
}

}  // namespace

Result<std::unique_ptr<Server>> Server::start(const Client& client, const ServerOptions& options,
                                              const std::stop_token& stop) {
  auto server = std::make_unique<Server>(Hub(client, options.hub));
  const Hub& hub = server->hub_;
  const Accept accept = [&hub](const std::string& node, std::shared_ptr<Channel> channel) {
    return hub.accept(node, std::move(channel));
  };
  server->entrance_ = std::make_unique<Entrance>(
      KEELSON_TRY(Entrance::open(client, options.entrance, accept, stop)));
  const Entrance& entrance = *server->entrance_;
  server->metrics_ = report_entrance(entrance, options.hub.metrics);
  KEELSON_TRY(hub.open(stop));
  server->autonomy_ = hub.keep_autonomy(
      options.autonomy, options.entrance.ns,
      [&entrance](const std::string& node) { return entrance.is_enrolled(node); });
  return server;
}

}  // namespace keelson::edge::hub
