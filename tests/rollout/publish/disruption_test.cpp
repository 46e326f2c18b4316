#include <algorithm>

#include <keelson/api/policy/v1.h>
#include <keelson/runtime/conditions.h>

#include "routed_fixture.h"

namespace keelson::rollout {
namespace {

using core::v1::Pod;
using test::consistently;
using test::eventually;
using test::must;

class Disruption : public RoutedTest {
 protected:
  void TearDown() override {
    if (!drained_.empty()) kubectl({"uncordon", drained_});
    RoutedTest::TearDown();
  }

  Json budget(const std::string& name = "keelson-g.a") const {
    return fetch(policy::v1::PodDisruptionBudget::resource(), name);
  }

  // Until the disruption controller has seen a budget, it refuses everything anyway.
  testing::AssertionResult counts(int healthy, const std::string& name = "keelson-g.a") const {
    return eventually([&] { return budget(name).get("status")["currentHealthy"] == healthy; });
  }

  static Result<Object> try_evicting(const Pod& pod) {
    return test::client().send(Write::evict(pod.key(), {.dry_run = true}));
  }

  void evict(const std::vector<std::string>& ids) const {
    Json eviction;
    eviction["metadata"]["name"] = "e";
    for (const std::string& id : ids) {
      eviction["spec"]["workerNodes"].push_back(Json::object({{"workerNodeId", id}}));
    }
    must(test::client().send(Write::create(worker_node_evictions(), ns(), eviction)));
  }

  Json eviction() const { return fetch(worker_node_evictions(), "e"); }

  static std::string worker_of(const Pod& pod) {
    return std::string(pod.metadata().owner_references()[0].name());
  }

  // Other tests' pods may be on the node too, with nobody left to move them.
  Output drain(const std::string& node) {
    drained_ = node;
    return test::kubectl({"drain", node, "--pod-selector=test=" + ns(), "--timeout=120s"});
  }

  Json drainable(Json manifest) const {
    edit_templates(manifest, [&](Json& pod) { pod["metadata"]["labels"]["test"] = ns(); });
    return manifest;
  }

  int pods_on(const std::string& node) const {
    return static_cast<int>(std::ranges::count_if(
        pods(), [&](const Pod& pod) { return pod.spec().node_name() == node; }));
  }

 private:
  std::string drained_;
};

TEST_F(Disruption, a_ready_pod_cannot_be_evicted_even_in_a_surge_and_an_unready_one_can) {
  deploy(group_manifest({{"a", 2}}, 0, 1));
  ASSERT_TRUE(counts(2));
  const std::vector<Pod> old = pods();
  EXPECT_TRUE(failed_with(try_evicting(old[0]), Code::too_many_requests));

  // The new pod never counts as available, so the surge lasts.
  group["spec"]["minReadySeconds"] = 3600;
  group["spec"]["drainDelaySeconds"] = 3600;
  edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "replaced"; });
  roll("index:2");
  ASSERT_TRUE(counts(3));
  for (const Pod& pod : pods()) {
    EXPECT_TRUE(failed_with(try_evicting(pod), Code::too_many_requests));
  }

  observer->exempt(std::string(old[0].name()));
  kubectl({"annotate", "pod", std::string(old[0].name()),
           std::string(sandbox::annotations::never_ready) + "=true"});
  EXPECT_TRUE(eventually([&] { return try_evicting(old[0]).has_value(); }));
}

TEST_F(Disruption, our_budget_is_restored_but_yields_to_a_users_own_and_to_unmanaged) {
  deploy(group_manifest({{"a", 2}, {"b", 1}}));
  ASSERT_TRUE(counts(2));
  kubectl({"patch", "pdb", "keelson-g.a", "-p", R"({"spec":{"minAvailable":0}})"});
  EXPECT_TRUE(eventually([&] { return budget().get("spec")["minAvailable"] != 0; }));

  kubectl({"create", "pdb", "own", "--selector=rs-version-hash=g.a", "--min-available=1"});
  ASSERT_TRUE(eventually([&] { return budget().is_null(); }));
  EXPECT_TRUE(has_event("OtherDisruptionBudget"));
  ASSERT_TRUE(counts(2, "own"));
  EXPECT_TRUE(try_evicting(pods("rs-version-hash=g.a").at(0)));
  EXPECT_FALSE(budget("keelson-g.b").is_null());
  kubectl({"delete", "pdb", "own"});
  ASSERT_TRUE(counts(2));

  group["spec"]["nodeDrains"] = "Unmanaged";
  apply();
  EXPECT_TRUE(eventually([&] { return all(policy::v1::PodDisruptionBudget::resource()).empty(); }));
}

TEST_F(Disruption, an_eviction_of_whole_shards_keeps_the_budget_through_crashes_and_then_goes) {
  deploy(group_manifest({{"a", 3}, {"b", 3}}, "34%"));
  controller.reset();
  const std::vector<Pod> old = pods();
  evict({worker_of(old[0]), worker_of(old[1]), worker_of(old[2]), std::string(old[3].name())});
  EXPECT_GT(limp_until([&] { return eviction().is_null(); }), 3);

  const Names now = pod_names();
  for (std::size_t index = 0; index < old.size(); ++index) {
    EXPECT_EQ(now.contains(std::string(old[index].name())), index >= 4) << index;
  }
  controller = start_controller();
  EXPECT_TRUE(completes_on("index:1"));
  EXPECT_EQ(observer->report().uids.size(), 10);
}

TEST_F(Disruption, an_eviction_reports_what_it_cannot_find_and_spares_a_later_worker_of_that_name) {
  deploy(group_manifest({{"a", 1}}, 0, 1));
  const std::string first = worker_of(pods().at(0));
  const std::string second = first.substr(0, first.size() - 1) + "b";
  evict({first, second, "../nodes", ""});
  ASSERT_TRUE(eventually([&] { return eviction().get("status")["remaining"] == 0; }));
  const Json status = eviction().get("status");
  std::vector<std::string_view> states;
  for (const Json& entry : status["workerNodes"].items()) {
    states.push_back(entry["state"].string_or());
  }
  EXPECT_EQ(states, (std::vector<std::string_view>{"Gone", "NotFound", "NotFound", "NotFound"}));
  EXPECT_EQ(find_condition(status, "Complete")["reason"], "NotFound");
  EXPECT_TRUE(has_event("NotFound"));

  ASSERT_TRUE(completes_on("index:1"));
  ASSERT_EQ(worker_of(pods().at(0)), second);
  kubectl({"patch", "workernode", second, "--type=merge", "-p", R"({"spec":{"releasing":true}})"});
  ASSERT_TRUE(eventually([&] { return fetch(worker_nodes(), second).is_null(); }));
  const Json reborn = fetch(worker_nodes(), first);
  ASSERT_FALSE(reborn.is_null());
  controller = start_controller();
  EXPECT_TRUE(consistently([&] {
    const Json worker = fetch(worker_nodes(), first);
    return worker["metadata"]["uid"] == reborn["metadata"]["uid"] &&
           !worker["spec"]["releasing"].bool_or() && !eviction().is_null();
  }));
}

TEST_F(Disruption, an_evicted_lone_worker_stays_and_gets_one_new_pod) {
  controller = start_controller();
  kubectl({"create", "-f", "-"}, R"(
apiVersion: carbon.taobao.com/v1
kind: WorkerNode
metadata: {name: lone}
spec:
  minReadySeconds: 0
  drainDelaySeconds: 0
  template: {spec: {containers: [{name: main, image: "index:1"}]}}
)");
  ASSERT_TRUE(eventually(
      [&] { return fetch(worker_nodes(), "lone").get("status")["complete"].bool_or(); }));
  const Names before = pod_names();
  evict({"lone"});
  ASSERT_TRUE(eventually([&] { return eviction().is_null(); }));
  const Names after = pod_names();
  EXPECT_EQ(after.size(), 1);
  EXPECT_NE(after, before);
  EXPECT_TRUE(consistently([&] { return pod_names() == after; }));
}

TEST_F(Disruption, kubectl_drain_empties_a_node_across_shards_with_no_capacity_lost) {
  Json manifest = drainable(group_manifest({{"a", 3}, {"b", 3}, {"c", 1}}, 0, 1));
  // So it is the drain that evicts each old pod, once Keelson has closed its gate.
  manifest["spec"]["drainDelaySeconds"] = 3600;
  deploy(manifest);
  ASSERT_TRUE(counts(3) && counts(3, "keelson-g.b") && counts(1, "keelson-g.c"));
  const std::string node(pods("rs-version-hash=g.c").at(0).spec().node_name());
  const int moved = pods_on(node);

  const Output output = drain(node);
  EXPECT_TRUE(output.status.ok()) << output.err;
  EXPECT_EQ(pods_on(node), 0);
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_EQ(observer->report().lowest_capacity, 1);
  EXPECT_EQ(observer->report().uids.size(), 7 + moved);
}

TEST_F(Disruption, a_drain_a_rollout_and_an_eviction_at_once_spend_one_budget) {
  deploy(drainable(group_manifest({{"a", 4}, {"b", 4}, {"c", 8}}, "25%", 1)));
  ASSERT_TRUE(counts(4) && counts(4, "keelson-g.b") && counts(8, "keelson-g.c"));
  std::vector<std::string> elsewhere;
  for (const Pod& pod : pods()) {
    if (pod.spec().node_name() == "node-2") elsewhere.emplace_back(pod.name());
  }
  ASSERT_GT(elsewhere.size(), 2);
  ASSERT_GT(pods_on("node-1"), 2);

  evict(elsewhere);
  roll("index:2");
  const Output output = drain("node-1");
  EXPECT_TRUE(output.status.ok()) << output.err;
  EXPECT_TRUE(eventually([&] { return eviction().is_null(); }));
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(pods_on("node-1"), 0);
  EXPECT_GE(observer->report().lowest_capacity, 0.75);
}

}  // namespace
}  // namespace keelson::rollout
