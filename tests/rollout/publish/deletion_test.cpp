#include <algorithm>
#include <csignal>

#include <keelson/api/policy/v1.h>
#include <keelson/client/finalizers.h>
#include <keelson/runtime/owners.h>

#include "routed_fixture.h"

namespace keelson::rollout {
namespace {

using core::v1::Pod;
using test::consistently;
using test::eventually;
using test::must;

class Deletion : public RoutedTest {
 protected:
  void deploy_published(Json manifest, const Json& publisher = Json::object()) {
    create_service("web");
    publish(publisher);
    deploy(std::move(manifest));
    observer.reset();
    ASSERT_TRUE(eventually([&] { return !read().get("metadata")["finalizers"].empty(); }));
  }

  void remove(const Resource& resource, const std::string& name,
              Propagation propagation = Propagation::background) const {
    must(test::client().send(Write::remove(resource, {ns(), name}, {.propagation = propagation})));
  }

  bool is_all_gone() const {
    return read().is_null() && all(rolling_sets()).empty() && all(worker_nodes()).empty();
  }

  bool none_terminates() const {
    return std::ranges::none_of(pods(), [](const Pod& pod) { return is_deleting(pod); });
  }
};

TEST_F(Deletion, pods_leave_routing_and_drain_before_they_go_and_no_finalizer_stays) {
  Json manifest = group_manifest({{"a", 2}, {"b", 2}});
  manifest["spec"]["drainDelaySeconds"] = 1;
  deploy_published(manifest);
  const Names before = pod_names();
  const RoutingWitness witness(test::client(), ns());
  jam_slices(true);

  remove(shard_groups(), "g");
  ASSERT_TRUE(eventually([&] { return closed() == before; }));
  EXPECT_TRUE(consistently([&] { return pod_names() == before && none_terminates(); },
                           std::chrono::milliseconds(1500)));
  controller->signal(SIGKILL);
  jam_slices(false);
  const Instant unjammed = Clock::system().now();
  controller = start_controller();
  ASSERT_TRUE(eventually([&] { return pod_names() != before || !none_terminates(); }));
  EXPECT_GE(Clock::system().now() - unjammed, std::chrono::seconds(1));

  ASSERT_TRUE(eventually([&] { return read().is_null(); }));
  EXPECT_TRUE(is_all_gone());
  EXPECT_EQ(pod_names(), Names());
  EXPECT_TRUE(witness.sees_clean_stops(4));
}

TEST_F(Deletion, a_removed_shard_drains_and_so_does_the_rest_though_the_controller_keeps_dying) {
  deploy_published(group_manifest({{"a", 2}, {"b", 2}, {"c", 1}}));
  const RoutingWitness witness(test::client(), ns());
  group["spec"]["shardTemplates"].erase("b");
  apply();
  ASSERT_TRUE(eventually([&] { return read("rset/g.b").is_null(); }));
  EXPECT_EQ(pods().size(), 3);
  EXPECT_EQ(listed(), pod_names());

  controller.reset();
  for (const Resource& resource : {shard_groups(), rolling_sets(), worker_nodes()}) {
    must(add_finalizer(test::client(), resource, all(resource).at(0), "smoothDeletion"));
  }
  must(add_finalizer(test::client(), pods().at(0), "protection-delete.pod.c2/service"));
  remove(shard_groups(), "g");
  EXPECT_GT(limp_until([&] { return is_all_gone(); }), 3);
  EXPECT_EQ(pod_names(), Names());
  EXPECT_TRUE(witness.sees_clean_stops(5));
}

TEST_F(Deletion, orphaning_keeps_the_pods_serving_and_published) {
  await_garbage_collector();
  Json manifest = group_manifest({{"a", 2}, {"b", 1}});
  manifest["metadata"]["labels"]["app"] = "search";
  deploy_published(manifest, Json::object({{"selector", Json::object({{"app", "search"}})}}));
  const Names before = pod_names();

  remove(shard_groups(), "g", Propagation::orphan);
  ASSERT_TRUE(eventually([&] { return read().is_null(); }));
  remove(rolling_sets(), "g.a", Propagation::orphan);
  ASSERT_TRUE(eventually([&] { return read("rset/g.a").is_null(); }));
  EXPECT_TRUE(eventually(
      [&] { return fetch(policy::v1::PodDisruptionBudget::resource(), "keelson-g.a").is_null(); }));
  EXPECT_TRUE(consistently([&] { return listed() == before && closed().empty(); }));
}

// What a controller sees that comes late to an orphaning: only the workers show that it was one.
TEST_F(Deletion, orphans_are_spared_though_the_cache_still_shows_their_owner) {
  await_garbage_collector();
  deploy_published(group_manifest({{"a", 2}}));
  remove(shard_groups(), "g", Propagation::orphan);
  ASSERT_TRUE(eventually([&] { return read().is_null(); }));
  ASSERT_TRUE(reaches("Complete", "rset/g.a"));
  controller.reset();
  const Names before = pod_names();
  Lagging lagging(ns(),
                  [](Manager& manager) -> Informer& { return manager.cache(worker_nodes()); });
  kubectl({"delete", "endpointslices", "--all"});
  ASSERT_TRUE(eventually([&] { return listed() == before; }));

  lagging.frozen = true;
  for (const Object& worker : all(worker_nodes())) {
    Json patch;
    patch["metadata"]["ownerReferences"] = nullptr;
    must(test::client().send(Write::patch(worker_nodes(), worker.key(), Patch::merge(patch))));
  }
  remove(rolling_sets(), "g.a");
  ASSERT_TRUE(eventually([&] { return read("rset/g.a").is_null(); }));
  EXPECT_EQ(listed(), before);
  EXPECT_EQ(closed(), Names());
  EXPECT_EQ(all(worker_nodes()).size(), 2);
}

// An owner that adopted them now would take them with it.
TEST_F(Deletion, orphans_are_not_adopted_by_a_set_that_was_deleted_just_after_it_was_read) {
  std::atomic<bool> armed = false;
  std::atomic<bool> deleted = false;
  Hook hook;
  Lagging lagging(ns(), [&](Manager& manager) -> Informer& {
    hook = manager.client().observe([&](const RequestInfo& request) {
      if (request.verb != "get" || request.resource != "rollingsets") return;
      if (!armed.exchange(false)) return;
      remove(rolling_sets(), "s");
      deleted = true;
    });
    return manager.cache(rolling_sets());
  });
  kubectl({"create", "-f", "-"}, R"(
apiVersion: carbon.taobao.com/v1
kind: RollingSet
metadata: {name: s, finalizers: [keelson.dev/drain]}
spec:
  replicas: 1
  minReadySeconds: 0
  template: {spec: {containers: [{name: main, image: "index:1"}]}}
)");
  ASSERT_TRUE(reaches("Complete", "rset/s"));
  ASSERT_TRUE(stays_quiet());

  lagging.frozen = true;
  armed = true;
  kubectl({"patch", "workernode", std::string(all(worker_nodes()).at(0).name()), "--type=merge",
           "-p", R"({"metadata": {"ownerReferences": null}})"});
  ASSERT_TRUE(eventually([&] { return deleted.load(); }));
  EXPECT_TRUE(consistently([&] { return !controller_of(all(worker_nodes()).at(0)); }));
}

TEST_F(Deletion, a_foreground_deletion_ends_without_the_drain_delay) {
  Json manifest = group_manifest({{"a", 2}});
  manifest["spec"]["drainDelaySeconds"] = 3600;
  deploy_published(manifest);
  remove(shard_groups(), "g", Propagation::foreground);
  EXPECT_TRUE(eventually([&] { return is_all_gone() && pods().empty(); }));
}

TEST_F(Deletion, a_deleted_namespace_is_not_held) {
  deploy_published(group_manifest({{"a", 2}}));
  kubectl({"delete", "namespace", ns(), "--wait=false"});
  EXPECT_TRUE(eventually([&] { return is_all_gone() && all(service_publishers()).empty(); }));
}

TEST_F(Deletion, a_pod_on_a_dead_node_holds_nothing) {
  // A node with no kubelet, whose pod somebody once reported as running.
  kubectl({"create", "-f", "-"}, "{apiVersion: v1, kind: Node, metadata: {name: dead}}");
  group = group_manifest({{"a", 1}});
  edit_templates(group, [](Json& pod) { pod["spec"]["nodeName"] = "dead"; });
  controller = start_controller();
  apply();
  ASSERT_TRUE(eventually([&] { return pods().size() == 1; }));
  const std::string name = *pod_names().begin();
  const auto report = [&](const std::string& object, const std::string& conditions) {
    kubectl({"patch", object, "--subresource=status", "-p",
             R"({"status":{"conditions":[)" + conditions + "]}}"});
  };
  report("pod/" + name, R"({"type":"Ready","status":"True"},
                           {"type":"keelson.dev/serving","status":"True"})");

  remove(shard_groups(), "g");
  ASSERT_TRUE(eventually([&] { return closed() == Names{name}; }));
  report("node/dead", R"({"type":"Ready","status":"Unknown"})");
  EXPECT_TRUE(eventually([&] { return is_all_gone(); }));
  EXPECT_FALSE(none_terminates());
  kubectl({"delete", "node", "dead"});
}

}  // namespace
}  // namespace keelson::rollout
