// Guarantee 3. The observer also objects to any restart of a pod that counts as ready.

#include "fixture.h"

namespace keelson::rollout {
namespace {

namespace faults = sandbox::annotations;
using test::eventually;

class InPlace : public RolloutTest {
 protected:
  int closed_gates() const {
    int closed = 0;
    for (const auto& pod : pods()) {
      for (const auto each : pod.status().conditions()) {
        if (each.type() == serving_gate && each.status() == "False") ++closed;
      }
    }
    return closed;
  }

  void let_the_kubelet_act() const {
    kubectl({"annotate", "pods", "--all", std::string(faults::sync_delay) + "-"});
  }
};

TEST_F(InPlace, an_edit_reverted_during_the_drain_delay_restarts_nothing) {
  Json manifest = group_manifest({{"a", 4}});
  manifest["spec"]["drainDelaySeconds"] = 600;
  deploy(manifest);
  const auto before = restarts();
  roll("index:2");
  ASSERT_TRUE(eventually([&] { return closed_gates() == 1; }));
  EXPECT_TRUE(test::consistently([&] { return count("index:2") == 0; }));
  roll("index:1");
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_EQ(restarts(), before);
}

TEST_F(InPlace, an_edit_reverted_before_the_kubelet_acts_waits_for_no_restart) {
  deploy(group_manifest({{"a", 4}}, "25%", 0, {{faults::sync_delay, "1h"}}));
  const auto before = restarts();
  roll("index:2");
  ASSERT_TRUE(eventually([&] { return count("index:2") == 1; }));
  roll("index:1");
  ASSERT_TRUE(eventually([&] { return count("index:2") == 0; }));
  let_the_kubelet_act();
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_EQ(restarts(), before);
}

TEST_F(InPlace, two_tags_of_one_image_still_take_a_restart_before_the_pod_counts) {
  // The status names index:2 all along, and the image ID never changes.
  group = group_manifest({{"a", 3}}, 1, 0,
                         {{faults::same_image, "index:2,index:1"},
                          {faults::sync_delay, "300ms"},
                          {faults::start_delay, "500ms"}});
  // A controller that misses the moment before the restart waits this long, and ten seconds more.
  shard()["template"]["spec"]["terminationGracePeriodSeconds"] = 1;
  controller = start_controller();
  observer.emplace(test::client(), test::ObserverOptions{.ns = ns(), .promise = promise()});
  apply();
  ASSERT_TRUE(reaches("Complete"));
  const auto before = restarts();
  roll("index:2");
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(restarts(), restarted(before, 1));
}

TEST_F(InPlace, a_crash_is_not_taken_for_the_update) {
  deploy(group_manifest({{"a", 1}}, 1, 0, {{faults::sync_delay, "1h"}}));
  const auto pod = pods().front();
  roll("index:2");
  ASSERT_TRUE(eventually([&] { return count("index:2") == 1; }));
  kubectl(
      {"annotate", "pod", std::string(pod.name()), std::string(faults::crash_once) + "=index:1"});
  ASSERT_TRUE(eventually([&] { return restarts().begin()->second == 1; }));
  EXPECT_TRUE(test::consistently([&] { return closed_gates() == 1; }));
  let_the_kubelet_act();
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(restarts().begin()->second, 2);
}

TEST_F(InPlace, only_the_changed_container_restarts_and_a_new_signature_restarts_none) {
  Json manifest = group_manifest({{"a", 2}}, 1);
  edit_templates(manifest, [](Json& pod) {
    pod["spec"]["containers"].push_back(Json::object({{"name", "proxy"}, {"image", "proxy:1"}}));
  });
  group = manifest;
  controller = start_controller();
  apply();
  ASSERT_TRUE(reaches("Complete"));
  roll("index:2");
  ASSERT_TRUE(reaches("Complete"));
  const Json version = read().get("status")["shardGroupVersion"];
  group["spec"]["shardTemplates"]["a"]["shardSpec"]["signature"] = "model-2";
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_NE(read().get("status")["shardGroupVersion"], version);
  ASSERT_EQ(pods().size(), 2);
  for (const auto& pod : pods()) {
    for (const auto container : pod.status().container_statuses()) {
      EXPECT_EQ(container.restart_count(), container.name() == "main" ? 1 : 0);
    }
  }
}

TEST_F(InPlace, a_pod_that_the_server_refuses_to_update_is_replaced) {
  deploy(group_manifest({{"a", 4}}));
  admit_updates_only_if("pods",
                        "object.spec.containers[0].image == oldObject.spec.containers[0].image");
  const auto pod = pods().front();
  ASSERT_TRUE(eventually([&] {
    return !test::kubectl({"-n", ns(), "set", "image", "pod/" + std::string(pod.name()), "main=x",
                           "--dry-run=server"})
                .status.ok();
  }));
  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(observer->report().uids.size(), 8);
}

}  // namespace
}  // namespace keelson::rollout
