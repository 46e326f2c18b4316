#include <gmock/gmock.h>

#include <keelson/core/text.h>

#include "etcd/fixture/scenario.h"
#include "etcd/fixture/writer.h"
#include "probes.h"
#include "support/cluster.h"

namespace keelson::test::etcd_fixture {
namespace {

const bool job_image_loaded = before_scenarios([](const sandbox::RealNode& node) {
  must(node.load({.name = job_image, .programs = {built_program("keelson")}}));
});

void await_restart(const Stage& stage, int ordinal) {
  stage.await("a restart", [&] {
    const Json pod = stage.pod("a", ordinal);
    return pod["status"]["containerStatuses"][0]["restartCount"].int_or() > 0 &&
           condition_is_true(pod["status"], "Ready");
  });
}

ETCD_SCENARIO(Healing, a_killed_leader_returns_and_a_wiped_founder_is_replaced) {
  stage.create("a", 3);
  Writer writer(stage, "a");
  writer.await_progress();

  const int leader = stage.leader("a");
  const Json leader_id = member_id(stage, static_cast<std::size_t>(leader));
  stage.signal_member("a", leader);
  await_restart(stage, leader);
  stage.await_running("a", 3);
  EXPECT_EQ(member_id(stage, static_cast<std::size_t>(leader)), leader_id);
  writer.await_progress();

  const Json founder_id = member_id(stage, 0);
  const Json founder_claim = uid_of(claim_of(stage, 0));
  stage.wipe_member("a", 0);
  await_event(stage, "Removed a-etcd-0, since its data is gone");
  stage.await_running("a", 3);
  EXPECT_NE(member_id(stage, 0), founder_id);
  EXPECT_NE(uid_of(claim_of(stage, 0)), founder_claim);
  writer.finish();
}

// Whether a whole pass over `b` lies inside one over `a`. That is a matter of order, not of speed,
// and can't happen if `b` has to wait for `a`.
bool b_overtook_a(const std::string& log, const std::string& ns) {
  bool in_a = false;
  bool in_both = false;
  for (const std::string_view line : split(log, '\n')) {
    const auto has = [&](const std::string& text) { return line.find(text) != line.npos; };
    const bool began = has("etcd pass began");
    if (!began && !has("etcd pass ended")) continue;
    const bool of_a = has(ns + "/a");
    if (!of_a && !began && in_both) return true;
    if (of_a) in_a = began;
    in_both = in_a && !of_a && began;
  }
  return false;
}

ETCD_SCENARIO(Healing, two_of_three_return_on_their_disks_and_delay_no_other_cluster) {
  stage.create("a", 3, "spec: {healing: {rebuildFrom: Survivor, rebuildAfter: 5s}}");
  stage.start_operator({std::string("--etcd-job-image=") + job_image, "--log-level=debug"});
  Writer writer(stage, "a");
  writer.await_progress();
  const Json ids = Json::array({member_id(stage, 1), member_id(stage, 2)});

  // Frozen first, so that every call to them hangs and the outage lasts.
  for (const int ordinal : {1, 2}) stage.signal_member("a", ordinal, "STOP");
  await_condition(stage, "Available", "NoQuorum");
  stage.apply(Stage::manifest("b", 1));
  stage.await("the other cluster to run", [&] {
    EXPECT_NE(stage.status("a")["phase"], "Running");
    return stage.status("b")["phase"] == "Running";
  });
  stage.await("a pass over the other cluster during one that hangs",
              [&] { return b_overtook_a(stage.operator_log(), stage.ns()); });

  for (const int ordinal : {1, 2}) stage.signal_member("a", ordinal);
  stage.await_running("a", 3);
  EXPECT_EQ(Json::array({member_id(stage, 1), member_id(stage, 2)}), ids);
  EXPECT_FALSE(stage.status("a").contains("rebuild"));
  writer.finish();
}

ETCD_SCENARIO(Healing, two_of_three_wiped_wait_for_consent_and_are_rebuilt_from_the_third) {
  stage.start_operator({std::string("--etcd-job-image=") + job_image});
  stage.create("a", 3);
  Writer writer(stage, "a");
  writer.await_progress();

  // Only the leader is sure to have applied every acknowledged write.
  const int survivor = stage.leader("a");
  const std::array victims{(survivor + 1) % 3, (survivor + 2) % 3};
  const Json pods = pod_uids(stage);
  for (const int ordinal : victims) stage.signal_member("a", ordinal, "STOP");
  for (const int ordinal : victims) stage.wipe_member("a", ordinal);
  await_condition(stage, "Available", "QuorumLost");
  EXPECT_EQ(stage.status("a")["phase"], "Failed");
  EXPECT_EQ(pod_uids(stage), pods);
  EXPECT_EQ(stage.list("persistentvolumeclaims").size(), 3U);

  // A member that starts without a quorum answers no call, and must count all the same.
  stage.remove("pods", "a-etcd-" + std::to_string(survivor));
  stage.patch("a", "spec: {healing: {rebuildFrom: Survivor, rebuildAfter: 5s}}");
  stage.await_running("a", 3);
  const Json rebuild = stage.status("a").get("rebuild");
  EXPECT_EQ(rebuild["phase"], "Succeeded");
  EXPECT_THAT(rebuild["message"].string_or(),
              testing::HasSubstr("a-etcd-" + std::to_string(survivor) + " at revision"));
  writer.finish();
}

}  // namespace
}  // namespace keelson::test::etcd_fixture
