#include <algorithm>

#include <gmock/gmock.h>

#include "fixture.h"

namespace keelson::rollout {
namespace {

namespace faults = sandbox::annotations;
using core::v1::Pod;
using test::eventually;
using testing::HasSubstr;

class Recovery : public RolloutTest {
 protected:
  void deploy_with(const Json::Members& settings, int replicas = 3, int unavailable = 1) {
    Json manifest = group_manifest({{"a", replicas}}, unavailable, 1);
    for (const auto& [field, value] : settings) manifest["spec"][field] = value;
    deploy(manifest);
  }

  static std::string name_of(const Pod& pod) { return std::string(pod.name()); }
  static std::string worker_of(const Pod& pod) {
    return std::string(pod.metadata().owner_references()[0].name());
  }

  Pod afflict(int ordinal, std::string_view fault) {
    const Pod pod = by_ordinal().at(ordinal);
    observer->exempt(name_of(pod));
    kubectl({"annotate", "pod", name_of(pod), std::string(fault) + "=true"});
    return pod;
  }
  Pod mark(int ordinal, const std::string& field) {
    const Pod pod = by_ordinal().at(ordinal);
    kubectl({"patch", "wn", worker_of(pod), "--type=merge", "-p",
             "{\"spec\":{\"" + field + "\":true}}"});
    return pod;
  }

  [[nodiscard]] bool exists(const Pod& pod) const {
    return test::client().get(Pod::resource(), pod.key()).has_value();
  }
  [[nodiscard]] testing::AssertionResult replaced(const Pod& pod) {
    return eventually(
        [&] { return !exists(pod) && observer->report().complete(promise()) && is_complete(); });
  }
  [[nodiscard]] testing::AssertionResult says(const std::string& text) const {
    return eventually([&] {
      return condition("Progressing")["message"].string_or().find(text) != std::string::npos;
    });
  }
};

TEST_F(Recovery, a_backup_is_ready_before_its_original_leaves_and_keeps_off_that_node) {
  deploy_with({});
  const Pod old = mark(1, "reclaim");
  ASSERT_TRUE(replaced(old));
  EXPECT_EQ(observer->report().lowest_capacity, 1);

  const Pod heir = by_ordinal().at(1);
  EXPECT_NE(heir.spec().node_name(), old.spec().node_name());
  EXPECT_EQ(worker_of(heir), worker_of(old).substr(0, worker_of(old).size() - 1) + "b");
  EXPECT_TRUE(eventually([&] {
    return kubectl({"get", "pods,wn", "-l", "app.c2.io/worker-role!=current", "-o", "name"})
        .empty();
  }));
  EXPECT_TRUE(eventually(
      [&] { return testing::Value(kubectl({"get", "events"}), HasSubstr("BackingUp")); }));

  ASSERT_TRUE(replaced(mark(1, "releasing")));
  EXPECT_EQ(by_ordinal().size(), 3);
  EXPECT_TRUE(stays_quiet());
}

TEST_F(Recovery, a_backup_survives_a_crash_after_any_write_and_a_pause_does_not_stop_it) {
  deploy_with({}, 3, 0);
  controller.reset();
  group["spec"]["paused"] = true;
  apply();
  const Pod first = mark(0, "reclaim");
  const Pod second = mark(2, "reclaim");
  limp_until([&] { return !exists(first) && !exists(second) && observer->complete(); });
  EXPECT_EQ(observer->report().uids.size(), 5);
  EXPECT_EQ(by_ordinal().size(), 3);
}

TEST_F(Recovery, direct_release_removes_first_within_the_budget) {
  deploy_with({{"recoverStrategy", "directRelease"}});
  const Pod first = mark(0, "reclaim");
  const Pod second = mark(1, "reclaim");
  ASSERT_TRUE(replaced(first));
  ASSERT_TRUE(replaced(second));
  EXPECT_LT(observer->report().lowest_capacity, 1);
  EXPECT_TRUE(worker_of(by_ordinal().at(0)).ends_with("-a"));
}

TEST_F(Recovery, rebuild_dead_still_backs_up_a_worker_that_lives) {
  deploy_with({{"recoverStrategy", "rebuildDead"}});
  ASSERT_TRUE(replaced(mark(0, "reclaim")));
  EXPECT_EQ(observer->report().lowest_capacity, 1);
  const Pod dead = afflict(1, faults::failed);
  ASSERT_TRUE(replaced(dead));
  EXPECT_NE(by_ordinal().at(1).spec().node_name(), dead.spec().node_name());
}

TEST_F(Recovery, not_recover_leaves_the_failed_and_the_lost_until_a_rollout_takes_them) {
  deploy_with({{"recoverStrategy", "notRecover"}}, 4);
  const Pod reclaimed = mark(0, "reclaim");
  const Pod failed = afflict(1, faults::failed);
  const Pod lost = by_ordinal().at(2);
  ASSERT_TRUE(eventually([&] {
    return !kubectl({"get", "wn", worker_of(lost), "-o", "jsonpath={.status}"}).empty();
  }));
  observer->exempt(name_of(lost));
  kubectl({"delete", "pod", name_of(lost)});
  ASSERT_TRUE(says("recoverStrategy is notRecover"));
  EXPECT_TRUE(eventually([&] {
    return kubectl({"get", "wn", worker_of(lost), "-o", "jsonpath={.status.allocStatus}"}) ==
           "LOST";
  }));
  controller = start_controller();
  EXPECT_TRUE(stays_quiet());
  EXPECT_EQ(pods().size(), 3);
  EXPECT_TRUE(exists(reclaimed) && exists(failed));

  mark(0, "releasing");
  edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "changed"; });
  roll("index:2");
  EXPECT_TRUE(completes_on("index:2"));
}

TEST_F(Recovery, the_quota_outlives_the_controller_and_evictions_do_not_use_it) {
  deploy_with(
      {{"brokenRecoverQuotaConfig", Json::object({{"maxFailedCount", 1}, {"timeWindow", 3600}})}},
      4, 2);
  ASSERT_TRUE(replaced(mark(3, "releasing")));
  const Pod deleted = by_ordinal().at(0);
  observer->exempt(name_of(deleted));
  kubectl({"delete", "pod", name_of(deleted)});
  ASSERT_TRUE(replaced(deleted));

  controller = start_controller();
  const Pod second = afflict(1, faults::failed);
  ASSERT_TRUE(says("the quota of 1 recoveries in 1h"));
  EXPECT_TRUE(test::consistently([&] { return pods().size() == 4 && exists(second); }));
  group["spec"]["brokenRecoverQuotaConfig"]["timeWindow"] = 1;
  apply();
  EXPECT_TRUE(replaced(second));
}

TEST_F(Recovery, a_crash_is_left_to_the_kubelet_and_a_crash_loop_only_until_the_timeout) {
  deploy_with({});
  const Pod once = afflict(0, faults::crash_once);
  const Pod looping = afflict(1, faults::crash_loop);
  // The timeout is shortened only now, so that a slow restart doesn't pass for a loop.
  ASSERT_TRUE(eventually([&] {
    return restarts().at(std::string(once.uid())) == 1 &&
           observer->report().ready["g.a"][full_image("index:1")] == 2 &&
           restarts().at(std::string(looping.uid())) > 0;
  }));
  group["spec"]["processMatchTimeout"] = 3;
  apply();
  ASSERT_TRUE(replaced(looping));
  EXPECT_TRUE(exists(once));
}

TEST_F(Recovery, a_backup_is_dropped_if_its_original_recovers) {
  deploy_with({{"workerReadyTimeout", 2}, {"minReadySeconds", 0}});
  // The backup's pod is refused, so only the original can end this.
  create_quota("pods", "pods=3");
  const Pod slow = afflict(0, faults::never_ready);
  const auto workers = [&] {
    return std::ranges::count(kubectl({"get", "wn", "-o", "name"}), '\n');
  };
  ASSERT_TRUE(eventually([&] { return workers() == 4; }));
  EXPECT_TRUE(eventually([&] {
    return kubectl({"get", "wn", worker_of(slow), "-o", "jsonpath={.status.badReason}"}) == "5";
  }));
  kubectl({"annotate", "pod", name_of(slow), std::string(faults::never_ready) + "-"});
  EXPECT_TRUE(eventually([&] { return workers() == 3 && is_complete(); }));
  EXPECT_TRUE(exists(slow));
}

TEST_F(Recovery, a_pod_that_gets_no_node_is_made_again_after_the_timeout) {
  group = group_manifest({{"a", 1}});
  group["spec"]["resourceMatchTimeout"] = 1;
  shard()["template"]["spec"]["nodeSelector"]["no"] = "such-node";
  controller = start_controller();
  apply();
  std::set<std::string> seen;
  EXPECT_TRUE(eventually([&] {
    for (const Pod& pod : pods()) seen.emplace(pod.uid());
    return seen.size() >= 2;
  }));
}

}  // namespace
}  // namespace keelson::rollout
