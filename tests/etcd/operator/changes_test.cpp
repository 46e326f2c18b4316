#include <iostream>
#include <thread>

#include <gmock/gmock.h>

#include <keelson/core/text.h>

#include "etcd/fixture/scenario.h"
#include "etcd/fixture/writer.h"
#include "probes.h"
#include "support/eventually.h"

namespace keelson::test::etcd_fixture {
namespace {

using testing::HasSubstr;

ETCD_SCENARIO(Changes, no_write_is_lost_from_1_to_3_to_5_to_3_to_1_to_3) {
  stage.create("a", 1);
  Writer writer(stage, "a");
  Json first_claim;
  for (const int size : {3, 5, 3, 1, 3}) {
    stage.patch("a", "spec: {size: " + std::to_string(size) + "}");
    stage.await_running("a", size);
    writer.await_progress();
    const Json budget = stage.get("poddisruptionbudgets", "a-etcd");
    EXPECT_EQ(budget["spec"]["minAvailable"], size - 1);
    if (first_claim.is_null()) first_claim = uid_of(claim_of(stage, 1));
  }
  writer.finish();
  EXPECT_NE(uid_of(claim_of(stage, 1)), first_claim);
  EXPECT_EQ(stage.list("persistentvolumeclaims").size(), 3U);
  EXPECT_THAT(stage.events(), HasSubstr("Added a-etcd-4 as a learner"));
}

ETCD_SCENARIO(Changes, an_upgrade_takes_the_leader_last_and_a_bad_spec_changes_nothing) {
  stage.create("a", 3, "spec: {version: 3.4.16}");
  Writer writer(stage, "a");
  writer.await_progress();
  const std::string leader = "a-etcd-" + std::to_string(stage.leader("a"));
  (void)writer.take_longest_pause();
  stage.patch("a", "spec: {version: 3.4.23}");
  stage.await_running("a", 3);
  writer.await_progress();
  std::cout << "The longest pause in writes during the upgrade: " +
                   format_duration(writer.take_longest_pause()) + "\n";

  const Json status = stage.status("a");
  for (const Json& member : status["members"].items()) EXPECT_EQ(member["version"], "3.4.23");
  EXPECT_THAT(stage.events(), HasSubstr("Moved the leadership from " + leader));

  const Json pods = pod_uids(stage);
  for (const auto& [change, why] : std::vector<std::pair<const char*, const char*>>{
           {"spec: {version: 3.4.16}", "is a downgrade"},
           {"spec: {version: 3.6.0}", "skips a minor"},
           {"spec: {version: 3.4.23, template: {tolerations: [{operator: Perhaps}]}}",
            "refuses a Pod"}}) {
    stage.patch("a", change);
    await_condition(stage, "SpecAccepted", why);
    EXPECT_EQ(stage.status("a")["phase"], "Running");
  }
  EXPECT_EQ(pod_uids(stage), pods);

  // It is still healed, by the spec that was accepted last.
  stage.remove("pods", "a-etcd-1");
  stage.await("a new pod", [&] { return pod_uids(stage).size() == 3 && pod_uids(stage) != pods; });
  stage.await_running("a", 3);
  writer.finish();
}

std::size_t steps_logged(const Stage& stage) {
  const std::string log = stage.operator_log();
  return static_cast<std::size_t>(std::ranges::count_if(
      split(log, '\n'),
      [](std::string_view line) { return line.find("etcd step done") != std::string_view::npos; }));
}

ETCD_SCENARIO(Changes, an_operator_that_is_killed_after_each_step_finishes_the_change) {
  stage.create("a", 1);
  Writer writer(stage, "a");
  int kills = 0;
  {
    // It starts and kills, while the scenario's own thread only uses the stage's const methods.
    const std::jthread killer([&](const std::stop_token& stop) {
      for (std::size_t seen = steps_logged(stage); !stop.stop_requested();) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
        if (steps_logged(stage) == seen) continue;
        stage.kill_operator();
        seen = steps_logged(stage);
        ++kills;
        stage.start_operator();
      }
    });
    for (const int size : {3, 1}) {
      stage.patch("a", "spec: {size: " + std::to_string(size) + "}");
      stage.await_running("a", size);
    }
    stage.await("the claims to go",
                [&] { return stage.list("persistentvolumeclaims").size() == 1; });
  }
  writer.finish();
  std::cout << "The operator was killed " + std::to_string(kills) + " times\n";
  // At least once for each member that came or went, however late the killer woke.
  EXPECT_GE(kills, 4);
}

ETCD_SCENARIO(Changes, tls_is_turned_on_in_a_running_cluster) {
  stage.create("a", 2, "spec: {secure: null}");
  Writer writer(stage, "a");
  writer.await_progress();
  stage.apply(Stage::manifest("a", 2));
  stage.await_running("a", 2);
  writer.finish();

  EXPECT_THAT(stage.endpoint("a", 0), testing::StartsWith("https://"));
  for (const auto& member : must(stage.etcd("a").members(stage.endpoint("a", 0)))) {
    EXPECT_THAT(member.peer_urls, testing::ElementsAre(testing::StartsWith("https://")));
  }
  EXPECT_THAT(stage.events(), HasSubstr("There are only two voters, so writes pause"));
}

ETCD_SCENARIO(Changes, a_listed_learner_is_promoted_once_unlisted_but_not_while_paused) {
  stage.create("a", 2, "spec: {learners: ['1']}");
  const auto role = [&] { return stage.status("a").get("members")[1]["role"]; };
  const auto label = [&] {
    return stage.pod("a", 1).get("metadata")["labels"][etcd::objects::voting_label];
  };
  EXPECT_EQ(role(), "Learner");
  EXPECT_EQ(label(), "false");

  const std::string pause = "metadata: {labels: {etcdcluster.etcd.tkestack.io/control-paused: ";
  stage.patch("a", "{" + pause + "'true'}}, spec: {learners: []}}");
  stage.await("the pause", [&] { return stage.status("a")["controlPaused"] == true; });
  EXPECT_TRUE(consistently([&] { return role() == "Learner"; }, std::chrono::seconds(2)));

  stage.patch("a", pause + "null}}");
  stage.await("the promotion", [&] { return role() == "Follower" && label() == "true"; });
}

}  // namespace
}  // namespace keelson::test::etcd_fixture
