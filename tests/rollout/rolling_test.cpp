// Guarantees 1 to 4, on a real control plane. The fixture's observer judges every pod event.

#include <algorithm>

#include "fixture.h"

namespace keelson::rollout {
namespace {

namespace faults = sandbox::annotations;
using test::eventually;
using Rolling = RolloutTest;

TEST_F(Rolling, an_image_change_keeps_every_pod_and_the_floor_while_one_shard_is_slow) {
  Json manifest = group_manifest({{"a", 20}, {"b", 12}, {"c", 7}, {"d", 5}}, "20%", "10%");
  manifest["spec"]["shardTemplates"]["b"]["shardSpec"]["template"]["metadata"]["annotations"] =
      Json::object({{faults::start_delay, "500ms"}, {faults::never_ready, "index:2"}});
  deploy(manifest);
  const auto before = restarts();
  const auto places = observer->report();

  roll("index:2");
  EXPECT_TRUE(eventually([&] {
    return read().get("status")["shards"].items().front()["waiting"] == "waits for shard b";
  }));
  kubectl(
      {"annotate", "pods", "-l", "rs-version-hash=g.b", std::string(faults::never_ready) + "-"});
  ASSERT_TRUE(completes_on("index:2"));

  const auto report = observer->report();
  EXPECT_EQ(restarts(), restarted(before, 1));
  EXPECT_EQ(report.uids, places.uids);
  EXPECT_EQ(report.ips, places.ips);
  EXPECT_NEAR(report.lowest_capacity, 0.8, 0.02);
  EXPECT_TRUE(stays_quiet());
}

TEST_F(Rolling, writes_stay_within_five_for_a_new_replica_and_seven_for_an_update) {
  const sandbox::WriteFilter ours{.user = std::string(sandbox::users::keelson), .ns = ns()};
  const sandbox::AuditLog creation = test::cluster().audit_log().from_now();
  deploy(group_manifest({{"a", 60}, {"b", 60}}));
  ASSERT_TRUE(stays_quiet());
  EXPECT_LE(creation.count(ours).value(), 5 * 120);

  const sandbox::AuditLog update = test::cluster().audit_log().from_now();
  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  ASSERT_TRUE(stays_quiet());
  EXPECT_LE(update.count(ours).value(), 7 * 120);
}

TEST_F(Rolling, any_other_change_replaces_pods_within_the_same_budget) {
  deploy(group_manifest({{"a", 8}, {"b", 5}, {"c", 2}}, "25%", 1, {{faults::stop_delay, "300ms"}}));
  const auto before = restarts();
  edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "changed"; });
  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  for (const auto& [uid, count] : restarts()) EXPECT_FALSE(before.contains(uid));
  EXPECT_EQ(observer->report().uids.size(), 30);
  EXPECT_TRUE(eventually(
      [&] { return test::must(test::client().list(worker_nodes(), ns())).items.size() == 15; }));
}

TEST_F(Rolling, with_no_budget_at_all_each_shard_surges_by_one) {
  deploy(group_manifest({{"a", 4}, {"b", 3}}, 0, 0));
  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  const auto report = observer->report();
  EXPECT_EQ(report.lowest_capacity, 1);
  EXPECT_EQ(report.most_pods, (Sizes{{"g.a", 5}, {"g.b", 4}}));
  EXPECT_EQ(report.uids.size(), 9);
}

TEST_F(Rolling, a_shard_whose_template_did_not_change_is_not_restarted) {
  deploy(group_manifest({{"a", 4}, {"b", 4}}));
  test::Promise partial = promise();
  partial.unchanged = {"g.b"};
  observer->change(partial, [] {});
  set_image(group, "index:2", "a");
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(count("index:2", "a"), 4);
  for (const auto& pod : pods("rs-version-hash=g.b")) EXPECT_EQ(pod.metadata().generation(), 1);
}

TEST_F(Rolling, a_canary_stops_at_its_share_and_follows_it_both_ways) {
  deploy(group_manifest({{"a", 8}, {"b", 6}}, "25%", "50%"));
  for (const auto& [percent, a, b] : {std::tuple(25, 2, 2), {60, 5, 4}, {10, 1, 1}}) {
    group["spec"]["latestPercent"] = percent;
    roll("index:2");
    ASSERT_TRUE(reaches("CanaryReached"));
    EXPECT_EQ(count("index:2", "a"), a);
    EXPECT_EQ(count("index:2", "b"), b);
  }
  roll("index:1");
  EXPECT_TRUE(completes_on("index:1"));
}

TEST_F(Rolling, a_surge_pod_stays_where_a_canary_would_round_below_the_floor) {
  deploy(group_manifest({{"a", 10}, {"b", 2}}, "10%"));
  group["spec"]["latestPercent"] = 10;
  roll("index:2");
  ASSERT_TRUE(reaches("CanaryReached"));
  EXPECT_EQ(count("index:1", "b"), 2);
  EXPECT_EQ(count("index:2", "b"), 1);
  EXPECT_EQ(condition("SurgeHeld").get("status"), "True");
  EXPECT_TRUE(stays_quiet());
}

TEST_F(Rolling, a_pause_scaling_and_a_third_version_in_mid_rollout_keep_the_guarantees) {
  deploy(group_manifest({{"a", 12}, {"b", 9}}, "25%", 1, {{faults::never_ready, "index:2"}}));
  // It can't get past its first step, so the pause is never too late.
  roll("index:2");
  ASSERT_TRUE(eventually([&] { return count("index:2", "a") > 0 && count("index:2", "b") > 0; }));
  group["spec"]["paused"] = true;
  apply();
  ASSERT_TRUE(reaches("Paused"));
  kubectl({"annotate", "pods", "--all", std::string(faults::never_ready) + "-"});
  ASSERT_TRUE(eventually([&] { return read().get("status")["readyReplicas"] == 21; }));
  const int at_pause = count("index:2");
  EXPECT_LT(at_pause, 21);

  group["spec"]["shardTemplates"]["a"]["shardSpec"]["replicas"] = 8;
  group["spec"]["shardTemplates"]["b"]["shardSpec"]["replicas"] = 11;
  roll("index:3");
  EXPECT_TRUE(
      test::consistently([&] { return count("index:2") == at_pause && pods().size() == 21; }));

  observer->change(promise(), [&] {
    group["spec"].erase("paused");
    apply();
  });
  EXPECT_TRUE(completes_on("index:3"));
}

TEST_F(Rolling, a_broken_version_stops_says_why_and_goes_on_once_it_is_fixed) {
  deploy(group_manifest({{"a", 8}, {"b", 4}}, "25%", 0,
                        {{faults::pull_error, "index:2"}, {faults::crash_loop, "index:3"}}));
  const auto before = restarts();
  for (const auto& [image, why] :
       {std::pair("index:2", "Image"), {"index:3", "CrashLoopBackOff"}}) {
    roll(image);
    ASSERT_TRUE(reaches("PodsFailing"));
    EXPECT_TRUE(eventually([&, wanted = why] {
      return condition("Progressing").get("message").string_or().find(wanted) != std::string::npos;
    }));
    ASSERT_TRUE(eventually([&] { return count("index:1") == 9; }));
    EXPECT_TRUE(test::consistently([&] { return count("index:1") == 9; }));
  }
  roll("index:4");
  ASSERT_TRUE(completes_on("index:4"));
  EXPECT_EQ(observer->report().uids.size(), before.size());
}

TEST_F(Rolling, a_wide_surge_gives_a_canary_no_more_than_its_share) {
  deploy(group_manifest({{"a", 8}}, 0, "50%"));
  group["spec"]["latestPercent"] = 25;
  edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "changed"; });
  roll("index:2");
  ASSERT_TRUE(reaches("CanaryReached"));
  EXPECT_EQ(count("index:2"), 2);
  EXPECT_EQ(observer->report().uids.size(), 10);
  EXPECT_EQ(by_ordinal().size(), 8);
}

TEST_F(Rolling, a_rollback_while_the_new_pod_is_unschedulable_keeps_the_serving_pod) {
  deploy(group_manifest({{"a", 1}}));
  const auto before = restarts();
  shard()["template"]["spec"]["nodeSelector"]["no"] = "such-node";
  apply();
  ASSERT_TRUE(reaches("PodsFailing"));
  EXPECT_EQ(pods().size(), 2);
  shard()["template"]["spec"].erase("nodeSelector");
  apply();
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_EQ(restarts(), before);
  EXPECT_EQ(observer->report().lowest_capacity, 1);
}

TEST_F(Rolling, a_pod_counts_only_after_min_ready_seconds) {
  deploy(group_manifest({{"a", 2}}, 1));
  group["spec"].erase("minReadySeconds");
  apply();
  // Absent means 30, which pods that have only just started don't have.
  ASSERT_TRUE(reaches("Starting"));
  EXPECT_EQ(read().get("status")["readyReplicas"], 0);
  roll("index:2");
  ASSERT_TRUE(
      eventually([&] { return observer->report().ready["g.a"][full_image("index:2")] == 1; }));
  EXPECT_TRUE(test::consistently([&] { return count("index:2") == 1; }));
  group["spec"]["minReadySeconds"] = 1;
  apply();
  EXPECT_TRUE(completes_on("index:2"));
}

TEST_F(Rolling, a_lost_pod_is_replaced_and_one_on_an_unreachable_node_is_never_forced) {
  deploy(group_manifest({{"a", 4}}));
  const auto lost = pods().front();
  observer->exempt(std::string(lost.name()));
  kubectl({"delete", "pod", std::string(lost.name())});
  ASSERT_TRUE(eventually([&] { return observer->report().complete(promise()); }));

  // A node that has no kubelet behind it: nothing on it ever finishes terminating.
  kubectl({"create", "-f", "-"},
          R"({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "dead"},
      "status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})");
  observer.reset();
  Json& pod = group["spec"]["shardTemplates"]["a"]["shardSpec"]["template"];
  pod["spec"]["nodeName"] = "dead";
  apply();
  ASSERT_TRUE(eventually([&] {
    return read().get("status")["shards"].items().front()["waiting"] == "1 on an unreachable node";
  }));
  pod["spec"].erase("nodeName");
  apply();
  ASSERT_TRUE(reaches("Complete"));
  const auto all = pods();
  EXPECT_EQ(all.size(), 5);
  EXPECT_EQ(std::ranges::count_if(all,
                                  [](const core::v1::Pod& each) {
                                    return each.metadata().deletion_grace_period_seconds() == 30;
                                  }),
            1);
  EXPECT_TRUE(stays_quiet());
}

TEST_F(Rolling, a_removed_shard_is_kept_whole_during_a_canary_and_can_come_back) {
  deploy(group_manifest({{"a", 4}, {"b", 4}}));
  observer.reset();
  group["spec"]["latestPercent"] = 50;
  roll("index:2");
  ASSERT_TRUE(reaches("CanaryReached"));
  const Json both = group;
  group["spec"]["shardTemplates"].erase("b");
  apply();
  ASSERT_TRUE(reaches("Retiring", "rollingset/g.b"));
  const auto lost = pods("rs-version-hash=g.b").front();
  kubectl({"delete", "pod", std::string(lost.name())});
  EXPECT_TRUE(eventually([&] { return pods("rs-version-hash=g.b").size() == 4; }));

  group = both;
  apply();
  ASSERT_TRUE(reaches("CanaryReached"));
  EXPECT_EQ(count("index:2", "b"), 2);
}

TEST_F(Rolling, a_size_lowered_and_raised_during_a_pause_still_gets_its_lost_replicas_back) {
  deploy(group_manifest({{"a", 3}}, 1));
  observer.reset();
  group["spec"]["paused"] = true;
  for (const auto& [size, reason] : {std::pair(1, "Paused"), {3, "Complete"}}) {
    group["spec"]["shardTemplates"]["a"]["shardSpec"]["replicas"] = size;
    apply();
    ASSERT_TRUE(reaches(reason));
  }
  kubectl({"delete", "pods", "--all"});
  EXPECT_TRUE(eventually([&] { return pods().size() == 3; }));
}

TEST_F(Rolling, shards_come_and_go_and_a_removed_one_stays_until_the_rest_are_complete) {
  deploy(group_manifest({{"a", 3}, {"b", 3}}, 1));
  const auto before = restarts();
  observer.reset();
  Json& shards = group["spec"]["shardTemplates"];
  shards["c"] = shards["b"];
  shards["c"]["shardSpec"]["template"]["metadata"]["annotations"][faults::pull_error] = "true";
  shards.erase("b");
  apply();
  ASSERT_TRUE(reaches("PodsFailing"));
  EXPECT_EQ(read().get("status")["capacityPercent"], 100);
  EXPECT_EQ(count("index:1", "b"), 3);

  shards["c"]["shardSpec"]["template"].erase("metadata");
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_TRUE(eventually([&] { return count("index:1", "b") == 0; }));
  for (const auto& pod : pods("rs-version-hash=g.a"))
    EXPECT_TRUE(before.contains(std::string(pod.uid())));
}

}  // namespace
}  // namespace keelson::rollout
