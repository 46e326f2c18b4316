#include <csignal>

#include <gmock/gmock.h>

#include <keelson/core/hash.h>

#include "agent/agent.h"
#include "edge/hub/hub_process.h"
#include "edge/hub/manifests.h"
#include "edge/hub/scene.h"
#include "identity/enrolment.h"
#include "identity/uplink.h"

// `keelson edge hub` as a process, with real agents and Kubernetes' own eviction.
namespace keelson::test::hub::command {
namespace {

using testing::HasSubstr;
using namespace std::chrono_literals;

// It lacks ResourceClaims, as clusters before 1.34 do, and a hub must start without them.
const bool configured =
    use_cluster({.controller_manager = true,
                 .api_server_flags = {"--enable-admission-plugins=NodeRestriction",
                                      "--feature-gates=DynamicResourceAllocation=false",
                                      "--runtime-config=resource.k8s.io/v1=false"},
                 .controller_manager_flags = {
                     "--controllers=node-lifecycle-controller,taint-eviction-controller",
                     "--node-startup-grace-period=1h", "--node-monitor-grace-period=1h",
                     "--node-monitor-period=200ms", "--node-eviction-rate=100",
                     "--unhealthy-zone-threshold=1"}});

constexpr const char* objects_sent = R"(keelson_edge_objects_total{action="sent"})";

// Runs `first` just before the first delivery reaches the agent.
class Interrupted final : public edge::Receiver {
 public:
  Interrupted(std::shared_ptr<edge::Receiver> agent, std::function<void()> first)
      : agent_(std::move(agent)), first_(std::move(first)) {}

  void receive(edge::Message message) override {
    if (first_ && std::holds_alternative<edge::Delivery>(message)) std::exchange(first_, {})();
    agent_->receive(std::move(message));
  }
  void closed(const Error& why) override { agent_->closed(why); }

 private:
  std::shared_ptr<edge::Receiver> agent_;
  std::function<void()> first_;
};

struct HubCommand : Scene {
  void create_pod(const std::string& name, const std::string& on,
                  const std::string& autonomy = {}) {
    Json made = pod(ns(), name, on);
    made["spec"]["tolerations"] = must(Json::parse(R"([{"key": "node.kubernetes.io/unreachable",
        "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 1}])"));
    if (!autonomy.empty()) made["metadata"]["annotations"]["keelson.dev/autonomy"] = autonomy;
    create(made);
  }
  bool comes_to_tolerate(const std::string& name, const Json& seconds) const {
    return eventually(
        [&] { return get("Pod", name)["spec"]["tolerations"][0]["tolerationSeconds"] == seconds; });
  }
  bool is_evicted(const std::string& name) const {
    return get("Pod", name)["metadata"].contains("deletionTimestamp");
  }

  edge::Credentials credentials = must(edge::provision(client(), std::vector{node})).at(0);
};

TEST_F(HubCommand, killed_in_mid_delivery_it_leaves_whole_pods_and_sends_nothing_twice) {
  constexpr std::size_t pods = 12;  // More than fit in a window.
  for (std::size_t number = 0; number < pods; ++number) {
    const std::string name = "p" + std::to_string(number);
    create(config_map(ns(), name, random_suffix(150'000)));
    create(pod(ns(), name, node, {{name}}));
  }
  HubProcess hub({"--autonomy=0"});
  credentials.hubs = {hub.address()};
  const auto agent = must(edge::agent::Agent::open(edge::agent::memory_store(), {.node = node}));
  std::function<void()> kill = [&] {
    hub.process().signal(SIGKILL);
    EXPECT_TRUE(hub.process().wait(1min));
  };
  const auto uplink = must(edge::Uplink::start(
      must(edge::Loop::start()),
      {.credentials = credentials, .backoff = {.initial = 50ms, .limit = 200ms}},
      [&](std::shared_ptr<edge::Channel> channel) {
        return std::make_shared<Interrupted>(agent.connect(std::move(channel)),
                                             std::exchange(kill, {}));
      }));
  ASSERT_TRUE(eventually([&] { return agent.status().pods > 0 && !agent.status().connected; }));
  const edge::agent::AgentStatus halfway = agent.status();
  EXPECT_LT(halfway.pods, pods);
  EXPECT_FALSE(halfway.last_sync);
  const auto held = agent.inventory();
  const auto count = [&](const char* resource) {
    return std::ranges::count(held, resource, [](const auto& each) { return each.id.resource; });
  };
  EXPECT_EQ(count("configmaps"), count("pods"));

  hub.restart();
  ASSERT_TRUE(eventually(
      [&] { return hub.metric("keelson_edge_nodes_in_step") == 1 && agent.status().last_sync; }));
  const edge::agent::AgentStatus whole = agent.status();
  EXPECT_EQ(whole.pods, pods);
  EXPECT_EQ(whole.objects_received, whole.objects);
  EXPECT_EQ(hub.metric(objects_sent), whole.objects - halfway.objects);
  EXPECT_EQ(hub.metric("keelson_edge_nodes_connected"), 1);
  EXPECT_TRUE(hub.process().stop(1min).ok()) << hub.log();
}

TEST_F(HubCommand, pods_of_an_enrolled_node_outlast_an_outage_until_it_is_revoked) {
  const std::string cloud = "cloud-" + node;
  // Kubernetes evicts nothing unless some node is ready.
  for (const std::string& name : {node, cloud, "healthy-" + node}) {
    create(manifest("Node", "", name,
                    R"({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})"));
  }
  create_pod("stays", node);
  create_pod("opts-out", node, "0");
  create_pod("in-the-cloud", cloud);
  const HubProcess hub({"--autonomy=2h", "--namespaces=" + ns()});
  ASSERT_TRUE(comes_to_tolerate("stays", 7200));
  create_pod("later", node, "forever");
  ASSERT_TRUE(comes_to_tolerate("later", {}));
  patch("Node", node, R"({"metadata": {"annotations": {"keelson.dev/autonomy": "72h"}}})");
  ASSERT_TRUE(comes_to_tolerate("stays", 72 * 3600));

  for (const std::string& name : {node, cloud}) {
    patch("Node", name, R"({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})",
          "status");
  }
  ASSERT_TRUE(eventually([&] { return is_evicted("opts-out") && is_evicted("in-the-cloud"); }));
  EXPECT_TRUE(consistently([&] { return !is_evicted("stays") && !is_evicted("later"); }));
  const auto writes = must(cluster().audit_log().writes({.user = hub_user, .ns = ns()}));
  EXPECT_EQ(std::ranges::count(writes, 200, &sandbox::AuditedWrite::status), 3);

  must(edge::revoke(client(), node));
  EXPECT_TRUE(comes_to_tolerate("stays", 1));  // Kubernetes keeps the time that it has scheduled.
  EXPECT_TRUE(eventually([&] { return is_evicted("later"); }));
}

TEST(HubCommandLine, says_what_is_wrong_and_how_to_mend_it) {
  for (const auto& [flag, hint] :
       {std::pair("--autonomy=3d", "72h, forever or 0"), std::pair("--listen=7443", ":7443"),
        std::pair("--namespaces=Shop", "\"Shop\""), std::pair("--namespace=shop", "--namespaces"),
        std::pair("--forwarders=0", "from 1")}) {
    const Output output =
        must(run_process(program("keelson", {"edge", "hub", "--listen=127.0.0.1:0", flag})));
    EXPECT_THAT(output.err, HasSubstr(hint));
    EXPECT_EQ(output.status.code, 2);
  }
  Command powerless = program("keelson", {"edge", "hub", "--listen=127.0.0.1:0"});
  powerless.environment["KUBECONFIG"] = must(cluster().add_user("powerless"));
  const Output output = must(run_process(powerless));
  EXPECT_THAT(output.err, HasSubstr("keelson doctor --components hub"));
  EXPECT_EQ(output.status.code, 1);
}

}  // namespace
}  // namespace keelson::test::hub::command
