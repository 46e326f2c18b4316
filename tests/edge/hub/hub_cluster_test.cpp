#include <gmock/gmock.h>

#include "edge/hub/hub_process.h"
#include "edge/hub/manifests.h"
#include "edge/hub/recording_node.h"
#include "edge/hub/scene.h"
#include "hub/hub.h"
#include "identity/enrolment.h"
#include "support/fault_proxy.h"

// A hub without its port, between a real API server and nodes that the tests speak for.
namespace keelson::test::hub::without_sockets {
namespace {

using edge::hub::Hub;
using edge::hub::HubOptions;
using testing::HasSubstr;
using namespace std::chrono_literals;

Hub start_hub(HubOptions options = {}, const FaultProxy* proxy = nullptr, bool http2 = true) {
  Config config = must(Config::load({.kubeconfig = hub_kubeconfig()}));
  config.http.http2 = http2;
  if (proxy != nullptr) {
    config.server = proxy->url();
    config.http.idle_timeout = 50ms;  // So that `stall_open` catches only the watches.
  }
  options.forwarders = 4;
  Hub hub(must(Client::create(config)), options);
  must(hub.open());
  return hub;
}

// A cache is synced before its watch is open, and a spare connection takes a moment to close.
void stall_watches(FaultProxy& proxy) {
  EXPECT_TRUE(eventually([&] {
    const int before = proxy.connections();
    return consistently([&] { return proxy.connections() == before; }, 1s);
  }));
  proxy.stall_open();
}

class Visitor {
 public:
  Visitor(const Hub& hub, const std::string& node, const Holdings& held = {},
          bool cluster_network = false)
      : end_(std::make_shared<RecordingNode>(held)), session_(must(hub.accept(node, end_))) {
    session_->receive(edge::Hello{inventory_of(held), cluster_network});
  }
  ~Visitor() { session_->closed({}); }

  [[nodiscard]] RecordingNode::Seen seen() const { return end_->seen(); }
  void clog(bool clogged) const { end_->clogged = clogged; }
  void say(edge::Message message) const { session_->receive(std::move(message)); }

  // Waits for deliveries, and gives all that is new about objects in `ns`.
  std::string news(const std::string& ns) {
    EXPECT_TRUE(eventually([&] {
      const auto all = seen().deliveries;
      return all.size() > read_ && all.back().in_step;
    }));
    edge::Delivery ours;
    for (const auto all = seen().deliveries; read_ < all.size(); ++read_) {
      for (const auto& put : all[read_].puts) {
        if (put.id.ns == ns) ours.puts.push_back(put);
      }
      for (const auto& id : all[read_].removals) ours.removals.push_back(id);
    }
    say(edge::Ack{read_});
    std::string text = text_of(ours);
    for (std::size_t at = 0; (at = text.find(ns + "/")) != std::string::npos;) {
      text.erase(at, ns.size() + 1);
    }
    return text;
  }

  Json holding(const std::string& resource, const std::string& ns, const std::string& name) const {
    return must(seen().held.at({resource, ns, name}).object.json());
  }

  edge::Response ask(const std::string& method, const std::string& path, const Json& body = {},
                     bool discard_body = false) {
    say(edge::Request{
        .id = ++asked_,
        .method = method,
        .path = path,
        .content_type = method == "PATCH" ? "application/merge-patch+json" : "application/json",
        .body = body.is_null() ? "" : body.dump(),
        .discard_body = discard_body});
    EXPECT_TRUE(eventually([&] { return seen().responses.contains(asked_); }));
    return seen().responses[asked_];
  }

 private:
  std::shared_ptr<RecordingNode> end_;
  std::shared_ptr<edge::Receiver> session_;
  std::uint64_t read_ = 0;
  std::uint64_t asked_ = 0;
};

struct HubOnACluster : Scene {
  HubOnACluster() { must(edge::provision(client(), std::vector{node})); }

  const std::string here = "/api/v1/namespaces/" + ns();
};

TEST_F(HubOnACluster, only_real_changes_of_a_nodes_own_objects_are_sent) {
  create(config_map(ns(), "settings", "1"));
  create(config_map(ns(), "unused", "1"));
  create(secret(ns(), "key"));
  create(pod(ns(), "web", node, {{"settings"}, {"key"}}));
  const Hub hub = start_hub();
  Visitor visitor(hub, node);
  EXPECT_EQ(visitor.news(ns()), "+configmaps settings +secrets key +pods web");
  EXPECT_FALSE(visitor.holding("pods", ns(), "web")["metadata"].contains("managedFields"));

  // Each watch keeps its order, so had any of these been sent, it would show before the next.
  patch("Pod", "web", R"({"status": {"phase": "Running"}})", "status");
  create(pod(ns(), "elsewhere", "another-node", {{"unused"}}));
  create(pod(ns(), "second", node));
  EXPECT_EQ(visitor.news(ns()), "+pods second");
  patch("ConfigMap", "unused", R"({"data": {"key": "2"}})");
  patch("ConfigMap", "settings", R"({"data": {"key": "2"}})");
  EXPECT_EQ(visitor.news(ns()), "+configmaps settings");

  remove("Pod", "web");  // That marks it first, which may be sent too.
  ASSERT_TRUE(eventually([&] { return !visitor.seen().held.contains({"pods", ns(), "web"}); }));
  EXPECT_THAT(visitor.news(ns()), testing::EndsWith("-pods web -configmaps settings -secrets key"));
}

TEST_F(HubOnACluster, a_config_map_deleted_recreated_and_edited_arrives_each_time) {
  create(config_map(ns(), "settings", "first"));
  create(pod(ns(), "web", node, {{"settings"}}));
  const Hub hub = start_hub();
  Visitor visitor(hub, node);
  visitor.news(ns());
  remove("ConfigMap", "settings");
  EXPECT_EQ(visitor.news(ns()), "-configmaps settings");
  create(config_map(ns(), "settings", "second"));
  EXPECT_EQ(visitor.news(ns()), "+configmaps settings");
  patch("ConfigMap", "settings", R"({"data": {"key": "third"}})");
  EXPECT_EQ(visitor.news(ns()), "+configmaps settings");
  EXPECT_EQ(visitor.holding("configmaps", ns(), "settings")["data"]["key"], "third");
}

TEST_F(HubOnACluster, another_replica_sends_only_the_difference_and_a_wiped_node_gets_all) {
  const Hub first = start_hub();  // It hears of the objects by its watches, the second by lists.
  Holdings held;
  {
    Visitor visitor(first, node);
    create(manifest("Node", "", node));
    create(config_map(ns(), "settings", "<1>"));
    create(secret(ns(), "disk"));
    create(manifest("PersistentVolumeClaim", ns(), "data", R"({"spec": {
        "accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}})"));
    create(volume(node, {ns(), "data"}, "disk"));
    create(pod(ns(), "web", node, {{"settings"}, {}, {"data"}}));
    create(pod(ns(), "doomed", node));
    ASSERT_TRUE(eventually([&] {
      held = visitor.seen().held;
      return std::ranges::count_if(held, [&](const auto& each) {
               return each.first.ns == ns() || each.first.name == node;
             }) == 7;
    }));
  }
  patch("ConfigMap", "settings", R"({"data": {"key": "2"}})");
  remove("Pod", "doomed");

  const Hub second = start_hub();
  {
    Visitor visitor(second, node, held);
    EXPECT_EQ(visitor.news(ns()), "+configmaps settings -pods doomed");
    EXPECT_EQ(visitor.seen().deliveries.at(0).puts.size(), 1U);
  }
  EXPECT_EQ(Visitor(second, node).news(ns()),
            "+configmaps settings +secrets disk +persistentvolumeclaims data +pods web");
}

TEST_F(HubOnACluster, a_replica_that_is_behind_takes_no_node_back_in_time) {
  create(pod(ns(), "old", node));
  FaultProxy proxy(cluster().server());
  const Hub behind = start_hub({}, &proxy);
  proxy.stall();
  remove("Pod", "old");
  create(pod(ns(), "new", node));
  const Hub ahead = start_hub();
  Visitor before(ahead, node);
  ASSERT_EQ(before.news(ns()), "+pods new");

  Visitor after(behind, node, before.seen().held);
  EXPECT_EQ(after.ask("GET", here + "/pods/new").status, 503);
  EXPECT_TRUE(consistently([&] { return after.seen().deliveries.empty(); }, 500ms));
  proxy.heal();
  EXPECT_EQ(after.news(ns()), "");
}

TEST_F(HubOnACluster, a_replica_that_is_behind_gives_no_old_secret_and_no_wiped_node_old_pods) {
  const std::string wiped = "wiped-" + node;
  create(secret(ns(), "key"));
  create(pod(ns(), "web", node, {{"made-later"}, {"key"}}));
  FaultProxy proxy(cluster().server());
  const Hub behind = start_hub({}, &proxy);
  const Hub ahead = start_hub();
  proxy.stall_open();
  patch("Secret", "key", R"({"stringData": {"key": "rotated"}})");
  create(config_map(ns(), "made-later", "1"));
  create(pod(ns(), "running", wiped));
  Holdings held;
  ASSERT_TRUE(eventually([&] {
    Visitor visitor(ahead, node);
    visitor.news(ns());
    held = visitor.seen().held;
    return held.contains({"configmaps", ns(), "made-later"}) &&
           visitor.holding("secrets", ns(), "key")["data"]["key"] == "cm90YXRlZA==";
  }));

  Visitor returning(behind, node, held);
  Visitor empty(behind, wiped);
  EXPECT_TRUE(consistently(
      [&] { return returning.seen().deliveries.empty() && empty.seen().deliveries.empty(); }));
  proxy.heal();
  EXPECT_EQ(returning.news(ns()), "");
  EXPECT_EQ(empty.news(ns()), "+pods running");
}

TEST_F(HubOnACluster,
       a_replica_that_is_behind_gives_no_old_service_and_no_wiped_node_old_settings) {
  const std::string wiped = "wiped-" + node;
  create(manifest("Service", ns(), "cart", R"({"spec": {"ports": [{"port": 80}]}})"));
  create(config_map(ns(), "settings", "old"));
  create(pod(ns(), "web", node));
  create(pod(ns(), "till", wiped, {{"settings"}}));
  FaultProxy proxy(cluster().server());
  // With a connection for each watch, those stand still while all that the hub asks is answered.
  const Hub behind = start_hub({.namespaces = {ns()}}, &proxy, false);
  stall_watches(proxy);
  patch("Service", "cart", R"({"spec": {"ports": [{"port": 81}]}})");
  patch("ConfigMap", "settings", R"({"data": {"key": "new"}})");
  const Hub ahead = start_hub({.namespaces = {ns()}});
  Visitor before(ahead, node);
  ASSERT_EQ(before.news(ns()), "+services cart +pods web");

  Visitor returning(behind, node, before.seen().held);
  Visitor empty(behind, wiped);
  EXPECT_TRUE(consistently(
      [&] { return returning.seen().deliveries.empty() && empty.seen().deliveries.empty(); }));
  proxy.heal();
  EXPECT_EQ(returning.news(ns()), "");
  EXPECT_EQ(empty.news(ns()), "+services cart +configmaps settings +pods till");
  EXPECT_EQ(empty.holding("configmaps", ns(), "settings")["data"]["key"], "new");
}

TEST_F(HubOnACluster, a_kind_that_the_hub_may_no_longer_read_holds_up_the_others_only_for_a_while) {
  create(pod(ns(), "web", node));
  ManualClock clock;
  const Hub hub = start_hub({.clock = &clock});
  const Json role = get("ClusterRole", "keelson-edge-hub-cluster", "");
  Json rules = role["rules"];
  std::erase_if(rules.edit_items(),
                [](const Json& rule) { return rule["apiGroups"][0] == "node.k8s.io"; });
  const Client as_hub = must(Client::from_environment({.kubeconfig = hub_kubeconfig()}));
  const auto grant = [&](const Json& granted, bool with_classes) {
    patch("ClusterRole", "keelson-edge-hub-cluster", Json::object({{"rules", granted}}).dump());
    EXPECT_TRUE(eventually(
        [&] { return as_hub.list(resource("RuntimeClass"), "").has_value() == with_classes; }));
  };
  grant(rules, false);
  const Visitor visitor(hub, node);
  EXPECT_TRUE(consistently([&] { return visitor.seen().deliveries.empty(); }, 300ms));
  EXPECT_TRUE(eventually([&] {
    clock.advance(2s);
    return visitor.seen().held.contains({"pods", ns(), "web"});
  }));
  grant(role["rules"], true);
}

TEST_F(HubOnACluster, a_minor_kind_whose_watch_stands_still_holds_up_the_others_only_for_a_while) {
  create(pod(ns(), "web", node));
  const auto in_servers_cache = [&](const char* kind) {
    const Api<Object> api = client().api(resource(kind), ns());
    return eventually([&] { return !must(api.list({.resource_version = "0"})).items.empty(); });
  };
  ASSERT_TRUE(in_servers_cache("Pod"));
  ManualClock clock;
  FaultProxy proxy(cluster().server());
  const Hub hub = start_hub({.namespaces = {ns()}, .clock = &clock}, &proxy, false);
  stall_watches(proxy);
  create(manifest("Service", ns(), "cart", R"({"spec": {"ports": [{"port": 80}]}})"));
  ASSERT_TRUE(in_servers_cache("Service"));
  const Visitor visitor(hub, node);
  EXPECT_TRUE(consistently([&] { return visitor.seen().deliveries.empty(); }, 300ms));
  EXPECT_TRUE(eventually([&] {
    clock.advance(5s);
    return visitor.seen().held.contains({"pods", ns(), "web"});
  }));
}

TEST_F(HubOnACluster, a_node_that_comes_before_the_hub_has_read_all_waits_and_keeps_what_it_has) {
  create(pod(ns(), "kept", node));
  const Hub first = start_hub();
  Visitor before(first, node);
  before.news(ns());
  const Holdings held = before.seen().held;
  create(pod(ns(), "added", node));

  FaultProxy proxy(cluster().server());
  proxy.stall();
  Config config = client().config();
  config.server = proxy.url();
  const Hub second(must(Client::create(config)), {});
  Visitor after(second, node, held);
  EXPECT_TRUE(consistently([&] { return after.seen().deliveries.empty(); }, 200ms));
  proxy.heal();
  must(second.open());
  EXPECT_EQ(after.news(ns()), "+pods added");
}

TEST_F(HubOnACluster, a_hub_that_has_lost_the_api_server_sends_its_nodes_away) {
  FaultProxy proxy(cluster().server());
  const Hub hub = start_hub({.blind_limit = 0s}, &proxy);
  Visitor visitor(hub, node);
  visitor.news(ns());
  EXPECT_TRUE(hub.check());
  proxy.refuse();
  EXPECT_EQ(visitor.ask("GET", "/api/v1/nodes/" + node).status, 503);
  ASSERT_TRUE(eventually([&] { return visitor.seen().closed.has_value(); }));
  EXPECT_FALSE(hub.check());
  EXPECT_FALSE(hub.accept("other", std::make_shared<RecordingNode>()));
  proxy.heal();
  EXPECT_TRUE(eventually(
      [&] { return hub.accept("other", std::make_shared<RecordingNode>()).has_value(); }));
}

TEST_F(HubOnACluster, chosen_namespaces_bound_what_is_sent_but_for_the_api_servers_service) {
  const std::string other = fresh_namespace();
  const char* ports = R"({"spec": {"ports": [{"port": 80}]}})";
  create(pod(ns(), "inside", node));
  create(pod(other, "outside", node));
  create(manifest("Service", ns(), "inside", ports));
  create(manifest("Service", "default", node, ports));
  create(manifest("EndpointSlice", ns(), "inside",
                  R"({"apiVersion": "discovery.k8s.io/v1", "addressType": "IPv4"})"));
  const Hub hub = start_hub({.namespaces = {ns()}});
  Visitor visitor(hub, node, {}, true);
  visitor.news(ns());
  std::vector<std::string> held;
  for (const auto& [id, put] : visitor.seen().held) held.push_back(text_of(id));
  EXPECT_THAT(held, testing::UnorderedElementsAre(
                        "pods " + ns() + "/inside", "services " + ns() + "/inside",
                        "endpointslices.discovery.k8s.io " + ns() + "/inside",
                        "services default/kubernetes", "namespaces default", "namespaces " + ns(),
                        "servicecidrs.networking.k8s.io kubernetes"));

  const Hub plain = start_hub({.cluster_network = false});
  EXPECT_THAT(Visitor(plain, node, {}, true).seen().closed.value_or(Error()).message,
              HasSubstr("--no-cluster-network"));
}

TEST_F(HubOnACluster, writes_arrive_as_the_node_and_node_restriction_applies) {
  Json with_token = pod(ns(), "web", node);
  with_token["spec"]["volumes"] = must(Json::parse(
      R"([{"name": "token", "projected": {"sources": [{"serviceAccountToken": {"path": "t"}}]}}])"));
  const Object web = create(with_token);
  const Hub hub = start_hub();
  Visitor visitor(hub, node);
  visitor.news(ns());
  ASSERT_EQ(visitor.ask("POST", "/api/v1/nodes", manifest("Node", "", node)).status, 201);
  const Json running = must(Json::parse(R"({"status": {"phase": "Running"}})"));
  const edge::Response written = visitor.ask("PATCH", here + "/pods/web/status", running, true);
  const Json stored = get("Pod", "web");
  EXPECT_EQ(stored["status"]["phase"], "Running");
  EXPECT_EQ(must(Json::parse(written.body))["metadata"],
            Json::object({{"resourceVersion", stored["metadata"]["resourceVersion"]}}));

  Json label;
  label["metadata"]["labels"]["node-restriction.kubernetes.io/trusted"] = "yes";
  const edge::Response refused = visitor.ask("PATCH", "/api/v1/nodes/" + node, label);
  EXPECT_EQ(refused.status, 403);
  EXPECT_THAT(refused.body, HasSubstr("not allowed to modify labels"));

  Json wanted;
  wanted["spec"]["boundObjectRef"] =
      Json::object({{"apiVersion", "v1"}, {"kind", "Pod"}, {"name", "web"}, {"uid", web.uid()}});
  const edge::Response token = visitor.ask("POST", here + "/serviceaccounts/default/token", wanted);
  EXPECT_NE(must(Json::parse(token.body))["status"]["token"].string_or(), "") << token.body;
}

TEST_F(HubOnACluster, a_node_that_asks_for_anothers_secret_is_refused) {
  create(secret(ns(), "mine"));
  create(secret(ns(), "theirs"));
  create(pod(ns(), "web", node, {{}, {"mine"}}));
  create(pod(ns(), "vault", "another-node", {{}, {"theirs"}}));
  const HubOptions options;
  const Hub hub = start_hub(options);
  Visitor visitor(hub, node);
  EXPECT_EQ(visitor.news(ns()), "+secrets mine +pods web");
  // The API server's own index may be a moment behind the hub's.
  EXPECT_TRUE(eventually([&] { return visitor.ask("GET", here + "/secrets/mine").status == 200; }));
  const edge::Response refused = visitor.ask("GET", here + "/secrets/theirs");
  EXPECT_EQ(refused.status, 403);
  EXPECT_THAT(refused.body, HasSubstr("edge hub"));
  EXPECT_EQ(metric_in(options.metrics.text(), R"(keelson_edge_requests_total{outcome="denied"})"),
            1);

  // Nor does it help to claim to hold it.
  const edge::ObjectId theirs{"secrets", ns(), "theirs"};
  EXPECT_EQ(Visitor(hub, "liar", {{theirs, {theirs, 1}}}).news(ns()), "-secrets theirs");
}

TEST_F(HubOnACluster, a_node_that_asks_too_fast_is_refused_until_it_slows_down) {
  ManualClock clock;
  const Hub hub = start_hub({.clock = &clock});
  Visitor visitor(hub, node);
  for (int sent = 1; sent < 2000; ++sent) visitor.say(edge::Request{.method = "TRACE"});
  EXPECT_EQ(visitor.ask("GET", "/version").status, 200);
  EXPECT_EQ(visitor.ask("GET", "/version").status, 429);
  EXPECT_EQ(Visitor(hub, "another").ask("TRACE", "/").status, 400);
  clock.advance(1s);
  EXPECT_EQ(visitor.ask("GET", "/version").status, 200);
}

TEST_F(HubOnACluster, answers_do_not_pile_up_for_a_node_that_does_not_read_them) {
  const Hub hub = start_hub();
  Visitor visitor(hub, node);
  visitor.clog(true);
  EXPECT_EQ(visitor.ask("GET", "/version").status, 429);
  for (std::uint64_t id = 100; id < 600; ++id) visitor.say(edge::Request{id, "GET", "/version"});
  EXPECT_EQ(visitor.seen().responses.size(), 64U);
  visitor.clog(false);
  EXPECT_EQ(visitor.ask("GET", "/version").status, 200);
}

TEST_F(HubOnACluster, a_request_that_has_waited_too_long_is_never_forwarded) {
  ManualClock clock;
  FaultProxy proxy(cluster().server());
  const Hub hub = start_hub({.clock = &clock}, &proxy);
  const Visitor visitor(hub, node);
  proxy.stall();
  // Four run at a time.
  for (std::uint64_t id = 1; id <= 5; ++id) visitor.say(edge::Request{id, "GET", "/version"});
  clock.advance(11s);
  proxy.heal();
  ASSERT_TRUE(eventually([&] { return visitor.seen().responses.size() == 5; }));
  EXPECT_THAT(visitor.seen().responses.at(5).body, HasSubstr("waited too long"));
}

TEST_F(HubOnACluster, the_hub_cannot_act_as_a_node_that_is_not_enrolled) {
  const Hub hub = start_hub();
  Visitor visitor(hub, "stranger");
  visitor.news(ns());
  EXPECT_THAT(visitor.ask("POST", "/api/v1/nodes", manifest("Node", "", "stranger")).body,
              HasSubstr("may not act as this node"));
  EXPECT_TRUE(get("Node", "stranger", "").is_null());
}

TEST_F(HubOnACluster, a_lease_is_renewed_for_each_heartbeat_and_never_without_one) {
  const Object registered = create(manifest("Node", "", node));
  const Hub hub = start_hub();
  const Visitor visitor(hub, node);
  const auto lease = [&] { return get("Lease", node, "kube-node-lease"); };
  EXPECT_TRUE(consistently([&] { return lease().is_null(); }, 300ms));
  visitor.say(edge::Heartbeat{40});
  ASSERT_TRUE(eventually([&] { return !lease().is_null(); }));
  const Json first = lease();
  EXPECT_EQ(first["spec"]["leaseDurationSeconds"], 40);
  EXPECT_EQ(first["metadata"]["ownerReferences"][0]["uid"], registered.uid());
  EXPECT_TRUE(consistently([&] { return lease() == first; }, 600ms));
  visitor.say(edge::Heartbeat{40});
  EXPECT_TRUE(
      eventually([&] { return lease()["spec"]["renewTime"] != first["spec"]["renewTime"]; }));
}

}  // namespace
}  // namespace keelson::test::hub::without_sockets
