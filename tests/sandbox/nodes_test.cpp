#include <optional>

#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/merge_patch.h>
#include <keelson/core/yaml.h>

#include "support/cluster.h"

namespace keelson::sandbox {
namespace {

using namespace std::chrono_literals;
using core::v1::Node;
using core::v1::Pod;
using test::client;
using test::cluster;
using test::consistently;
using test::eventually;
using test::must;

const bool with_scheduler = test::use_cluster({.scheduler = true});

class Nodes : public test::ClusterTest {
 protected:
  Nodes() { restart_nodes(); }

  void restart_nodes() {
    nodes.reset();
    nodes = must(SimulatedNodes::start(client(users::nodes),
                                       {.count = 2, .start_delay = 50ms, .lease_interval = 100ms}));
  }

  /// `edits` is a merge patch in YAML.
  void create(const std::string& name, std::string_view edits = "{}") {
    Json pod = must(parse_yaml_document("spec: {containers: [{name: main, image: 'index:1'}]}"));
    pod["metadata"]["name"] = name;
    must(pods.create(apply_merge_patch(pod, must(parse_yaml_document(edits)))));
  }

  void patch(const std::string& name, std::string_view yaml, const std::string& part = {}) {
    must(
        pods.patch(name, Patch::strategic(must(parse_yaml_document(yaml))), {.subresource = part}));
  }

  [[nodiscard]] Json status(const std::string& name) const {
    return must(must(pods.get(name)).json())["status"];
  }

  [[nodiscard]] bool is(const std::string& name, const char* type) const {
    const Json now = status(name);
    return std::ranges::any_of(now["conditions"].items(), [&](const Json& condition) {
      return condition["type"] == type && condition["status"] == "True";
    });
  }

  [[nodiscard]] bool gone(const std::string& name) const {
    return failed_with(pods.get(name), Code::not_found);
  }

  static void set_unreachable(const Json& value) {
    Patch change;
    change.body["metadata"]["annotations"][annotations::unreachable] = value;
    must(client().api<Node>().patch("node-1", change));
  }

  static std::size_t node_writes(const AuditLog& log, WriteFilter filter) {
    filter.user = users::nodes;
    return must(log.count(filter));
  }

  Api<Pod> pods = client().api<Pod>(ns());
  std::optional<SimulatedNodes> nodes;
};

TEST_F(Nodes, register_as_ready_and_then_write_only_their_leases) {
  kubectl({"wait", "--for=condition=Ready", "node/node-1", "node/node-2"});
  const AuditLog log = cluster().audit_log().from_now();
  ASSERT_TRUE(eventually([&] { return node_writes(log, {.name = "node-2"}) >= 3; }));
  EXPECT_EQ(node_writes(log, {.except_resource = "leases"}), 0);
}

TEST_F(Nodes, a_pod_lives_its_whole_life_in_as_few_writes_as_a_kubelet_makes) {
  const AuditLog log = cluster().audit_log().from_now();
  create("web", "spec: {readinessGates: [{conditionType: example.com/gate}]}");
  ASSERT_TRUE(eventually([&] { return is("web", "ContainersReady"); }));
  EXPECT_FALSE(is("web", "Ready"));
  patch("web", "status: {conditions: [{type: example.com/gate, status: 'True'}]}", "status");
  ASSERT_TRUE(eventually([&] { return is("web", "Ready"); }));
  const Json before = status("web");

  patch("web", "spec: {containers: [{name: main, image: 'index:2'}]}");
  ASSERT_TRUE(
      eventually([&] { return status("web")["containerStatuses"][0]["restartCount"] == 1; }));
  const Json after = status("web");
  EXPECT_EQ(after["containerStatuses"][0]["image"], "docker.io/library/index:2");
  EXPECT_EQ(after["observedGeneration"], 2);
  EXPECT_EQ(after["podIP"], before["podIP"]);
  EXPECT_TRUE(is("web", "example.com/gate"));

  must(pods.remove("web"));
  ASSERT_TRUE(eventually([&] { return node_writes(log, {.verb = "delete", .ns = ns()}) > 0; }));
  EXPECT_TRUE(gone("web"));
  // Pending, running, ready, edit seen, restarted, ended, deleted.
  EXPECT_EQ(node_writes(log, {.ns = ns()}), 7);
}

TEST_F(Nodes, a_restart_touches_no_running_pod_and_gives_no_address_twice) {
  create("old", R"(spec: {initContainers: [{name: init, image: init}],
                          containers: [{name: z, image: z, resources: {limits: {cpu: 0.5}}},
                                       {name: a, image: a}]})");
  ASSERT_TRUE(eventually([&] { return is("old", "Ready"); }));
  const Pod before = must(pods.get("old"));

  restart_nodes();
  create("new");
  ASSERT_TRUE(eventually([&] { return is("new", "Ready"); }));
  const Pod after = must(pods.get("old"));
  EXPECT_EQ(after.resource_version(), before.resource_version());
  EXPECT_NE(status("new")["podIP"], status("old")["podIP"]);
}

TEST_F(Nodes, faults_show_in_kubectl_as_real_ones_do) {
  create("crash", "metadata: {annotations: {sandbox.keelson.dev/crash-loop: 'true'}}");
  create("pull", "metadata: {annotations: {sandbox.keelson.dev/pull-error: 'index:1'}}");
  ASSERT_TRUE(eventually([&] {
    return status("crash")["containerStatuses"][0]["restartCount"].int_or() > 0 &&
           status("pull")["containerStatuses"][0]["state"]["waiting"]["reason"] ==
               "ImagePullBackOff";
  }));
  EXPECT_THAT(
      kubectl({"get", "pods"}),
      testing::ContainsRegex("crash +0/1 +CrashLoopBackOff.*\npull +0/1 +ImagePullBackOff"));
  patch("pull", "spec: {containers: [{name: main, image: 'index:2'}]}");
  EXPECT_TRUE(eventually([&] { return is("pull", "Ready"); }));
}

TEST_F(Nodes, a_finalizer_holds_a_stopped_pod_without_further_writes) {
  create("held", "metadata: {finalizers: [example.com/hold]}");
  ASSERT_TRUE(eventually([&] { return is("held", "Ready"); }));
  must(pods.remove("held"));
  const auto deletes = [&] {
    return node_writes(cluster().audit_log(), {.verb = "delete", .ns = ns()});
  };
  ASSERT_TRUE(eventually([&] { return deletes() > 0; }));
  EXPECT_TRUE(consistently([&] { return deletes() == 1; }, 300ms));
  EXPECT_EQ(status("held")["phase"], "Succeeded");
}

TEST_F(Nodes, an_unreachable_node_is_silent_and_catches_up_when_it_returns) {
  create("stuck", "spec: {nodeName: node-1}");
  ASSERT_TRUE(eventually([&] { return is("stuck", "Ready"); }));
  set_unreachable("true");
  const auto let_leases_pass = [](const AuditLog& log) {
    return eventually([&] { return node_writes(log, {.name = "node-2"}) >= 3; });
  };
  ASSERT_TRUE(let_leases_pass(cluster().audit_log().from_now()));

  const AuditLog log = cluster().audit_log().from_now();
  must(pods.remove("stuck"));
  ASSERT_TRUE(let_leases_pass(log));
  EXPECT_EQ(node_writes(log, {.name = "node-1"}), 0);
  EXPECT_EQ(node_writes(log, {.ns = ns()}), 0);
  EXPECT_FALSE(gone("stuck"));

  set_unreachable(nullptr);
  EXPECT_TRUE(
      eventually([&] { return gone("stuck") && node_writes(log, {.name = "node-1"}) > 0; }));
}

TEST_F(Nodes, a_resize_is_pending_while_it_is_refused_and_then_leaves_no_condition) {
  create("web", R"({metadata: {annotations: {sandbox.keelson.dev/resize: Infeasible}},
                    spec: {containers: [{name: main, image: a, resources: {requests: {cpu: 1}}}]}})");
  ASSERT_TRUE(eventually([&] { return is("web", "Ready"); }));
  patch("web", "spec: {containers: [{name: main, resources: {requests: {cpu: 2}}}]}", "resize");
  ASSERT_TRUE(eventually([&] { return is("web", "PodResizePending"); }));
  patch("web", "metadata: {annotations: {sandbox.keelson.dev/resize: null}}");
  ASSERT_TRUE(eventually([&] {
    return status("web").get("containerStatuses")[0]["resources"]["requests"]["cpu"] == "2";
  }));
  EXPECT_THAT(status("web").dump(), testing::Not(testing::HasSubstr("PodResize")));
}

TEST_F(Nodes, a_pod_can_ask_for_an_address_on_loopback) {
  create("web", "metadata: {annotations: {sandbox.keelson.dev/loopback: 'true'}}");
  ASSERT_TRUE(eventually([&] { return is("web", "Ready"); }));
  EXPECT_THAT(status("web")["podIP"].dump(), testing::StartsWith("\"127.18."));
}

TEST_F(Nodes, pods_of_other_nodes_are_left_alone) {
  create("foreign", "spec: {nodeName: elsewhere}");
  create("ours");
  ASSERT_TRUE(eventually([&] { return is("ours", "Ready"); }));
  EXPECT_FALSE(status("foreign").contains("containerStatuses"));
}

}  // namespace
}  // namespace keelson::sandbox
