#include <atomic>
#include <iostream>

#include <fmt/format.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/clock.h>
#include <keelson/core/file.h>
#include <keelson/core/yaml.h>

#include "edge_trial.h"
#include "identity/enrolment.h"
#include "support/tcp_server.h"

// One real kubelet with ten running pods, first talking to the API server and then to an agent.
namespace keelson::bench {
namespace {

using namespace std::chrono_literals;

constexpr int metered_pods = 10;
constexpr Duration reconnect_window = 10s;

// Counts TCP payload in both directions, TLS included.
class Meter {
 public:
  explicit Meter(std::uint16_t upstream)
      : server_([this, upstream](const test::Tcp& peer, int) {
          test::relay(peer, test::Tcp::connect(upstream), [this](std::string& piece, bool) {
            bytes_ += piece.size();
            return true;
          });
        }) {}

  [[nodiscard]] test::TcpServer& server() { return server_; }

  Result<double> during(Duration time, const std::stop_token& stop) const {
    const std::size_t before = bytes_;
    if (!Clock::system().sleep_for(time, stop)) return fail(Code::cancelled, "stopped");
    return static_cast<double>(bytes_ - before);
  }

 private:
  std::atomic<std::size_t> bytes_ = 0;
  test::TcpServer server_;
};

struct LinkBytes {
  double idle_minute = 0;
  double reconnect = 0;
};

Result<> run_metered_pods(EdgeStage& stage) {
  const Client& client = stage.client();
  KEELSON_TRY(KEELSON_TRY(stage.cluster().real_node())
                  .load({.name = "idle:1", .programs = {"sleep"}, .arguments = {"infinity"}}));
  const auto create = [&](const char* kind, const std::string& name, const std::string& text) {
    Json object = Json::parse(text).value();
    object["metadata"]["name"] = name;
    return client.api(*find_builtin_resource("v1", kind), "default").create(object);
  };
  for (int number = 0; number < metered_pods; ++number) {
    const std::string name = fmt::format("app-{}", number);
    KEELSON_TRY(create("ConfigMap", name, R"({"data": {"mode": "idle"}})"));
    KEELSON_TRY(create("Secret", name, R"({"stringData": {"password": "unused"}})"));
    KEELSON_TRY(create("Pod", name,
                       fmt::format(R"({{"spec": {{"nodeName": "{1}",
        "containers": [{{"name": "main", "image": "idle:1",
          "envFrom": [{{"secretRef": {{"name": "{0}"}}}}],
          "volumeMounts": [{{"name": "settings", "mountPath": "/settings"}}]}}],
        "volumes": [{{"name": "settings", "configMap": {{"name": "{0}"}}}}]}}}})",
                                   name, sandbox::RealNode::name)));
  }
  return stage.await(
      "the pods",
      [&] {
        const auto running =
            client.api<core::v1::Pod>("default").list({.field_selector = "status.phase=Running"});
        return running && running->items.size() == metered_pods;
      },
      500ms);
}

Result<LinkBytes> meter_kubelet(EdgeStage& stage, const EdgeSettings& settings,
                                const std::string& kubeconfig, Meter& meter) {
  sandbox::Cluster& cluster = stage.cluster();
  KEELSON_TRY(write_file(cluster.kubeconfig(sandbox::users::kubelet), kubeconfig));
  KEELSON_TRY(cluster.restart(sandbox::Component::kubelet, stage.stop()));
  // Until it has fetched its tokens and reported its start. A Lease alone takes less than this.
  KEELSON_TRY(meter.during(10s, stage.stop()));
  while (KEELSON_TRY(meter.during(3s, stage.stop())) > 2000) continue;

  LinkBytes bytes;
  bytes.idle_minute =
      KEELSON_TRY(meter.during(std::chrono::seconds(settings.window), stage.stop())) * 60 /
      settings.window;
  const int connections = meter.server().connections();
  meter.server().cut();
  bytes.reconnect = KEELSON_TRY(meter.during(reconnect_window, stage.stop()));
  if (meter.server().connections() == connections) return fail(Code::unknown, "no reconnect came");
  return bytes;
}

// For a thread inside the node's network.
Result<> compare_links(EdgeStage& stage, const EdgeSettings& settings) {
  const std::string node(sandbox::RealNode::name);
  const auto credentials = KEELSON_TRY(edge::provision(stage.client(), std::vector{node}));
  KEELSON_TRY(run_metered_pods(stage));

  Meter to_server(KEELSON_TRY(net::Url::parse(stage.cluster().server())).port);
  Json config = KEELSON_TRY(parse_yaml_document(
      KEELSON_TRY(read_file(stage.cluster().kubeconfig(sandbox::users::kubelet)))));
  config["clusters"][0]["cluster"]["server"] = to_server.server().url("https");
  const LinkBytes direct = KEELSON_TRY(meter_kubelet(stage, settings, config.dump(), to_server));

  const Process hub = KEELSON_TRY(stage.start_hub());
  KEELSON_TRY(stage.await_hub(hub));
  Meter to_hub(stage.hub_port());
  const Process agent = KEELSON_TRY(stage.start_agent(credentials[0], to_hub.server().port()));
  const sandbox::AuditLog audit = stage.cluster().audit_log().from_now();
  const LinkBytes ours = KEELSON_TRY(
      meter_kubelet(stage, settings,
                    KEELSON_TRY(read_file(stage.agent_folder() + "/kubelet.kubeconfig")), to_hub));
  // Silence must not come from a node that has stopped working.
  const auto renewals =
      KEELSON_TRY(audit.count({.verb = "patch", .resource = "leases", .name = node}));
  if (!stage.agent_is_in_step() || std::cmp_less(renewals, settings.window / 10 + 1)) {
    return fail(Code::unknown, "the node didn't stay in touch through the agent");
  }

  std::cout << fmt::format(
      "| Bytes on the link of a node with {} pods | Agent | Kubelet alone | Share |\n"
      "|---|---|---|---|\n",
      metered_pods);
  const auto row = [](std::string_view title, double part, double whole) {
    std::cout << fmt::format("| {} | {:.0f} | {:.0f} | {:.0f}% |\n", title, part, whole,
                             100 * part / whole);
  };
  row("Idle, for each minute", ours.idle_minute, direct.idle_minute);
  row("In the 10 s after its connection is cut", ours.reconnect, direct.reconnect);
  return {};
}

}  // namespace

Result<> measure_edge_bytes(const EdgeSettings& settings, const std::stop_token& stop) {
  EdgeStage stage = KEELSON_TRY(EdgeStage::start(sandbox::ClusterOptions::with_real_node(), stop));
  return KEELSON_TRY(stage.cluster().real_node()).run([&] {
    return compare_links(stage, settings);
  });
}

}  // namespace keelson::bench
