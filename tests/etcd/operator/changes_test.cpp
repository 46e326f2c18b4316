#include <csignal>
#include <iostream>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "etcd/fixture/scenario.h"
#include "etcd/fixture/writer.h"
#include "probes.h"
#include "support/cluster.h"
#include "support/eventually.h"

namespace keelson::test::etcd_fixture {
namespace {

const std::string steady_leader = "template: {extraArgs: [" + patient_raft + "]}";

ETCD_SCENARIO(Changes, no_write_is_lost_from_1_to_3_to_5_to_3_to_1_to_3) {
  stage.create("a", 1);
  Writer writer(stage, "a");
  Json first_claim;
  for (const int size : {3, 5, 3, 1, 3}) {
    stage.patch("a", "spec: {size: " + std::to_string(size) + "}");
    stage.await_running("a", size);
    writer.await_progress();
    stage.await("the budget to follow", [&] {
      return stage.get("poddisruptionbudgets", "a-etcd").get("spec")["minAvailable"] == size - 1;
    });
    if (first_claim.is_null()) first_claim = uid_of(claim_of(stage, 1));
  }
  writer.finish();
  EXPECT_NE(uid_of(claim_of(stage, 1)), first_claim);
  EXPECT_EQ(stage.list("persistentvolumeclaims").size(), 3U);
  await_event(stage, "Added a-etcd-4 as a learner");
}

ETCD_SCENARIO(Changes, an_upgrade_takes_the_leader_last_and_a_bad_spec_changes_nothing) {
  stage.create("a", 3, "spec: {version: 3.4.16, " + steady_leader + "}");
  Writer writer(stage, "a");
  writer.await_progress();
  const int leader = stage.leader("a");
  (void)writer.take_longest_pause();
  stage.patch("a", "spec: {version: 3.4.23}");
  stage.await_running("a", 3);
  writer.await_progress();
  std::cout << "The longest pause in writes during the upgrade: " +
                   format_duration(writer.take_longest_pause()) + "\n";

  const Json status = stage.status("a");
  for (const Json& member : status["members"].items()) EXPECT_EQ(member["version"], "3.4.23");
  const auto created = [&](int ordinal) {
    return std::string(stage.pod("a", ordinal).get("metadata")["creationTimestamp"].string_or());
  };
  EXPECT_EQ(created(leader), std::max({created(0), created(1), created(2)}));
  await_event(stage, "Moved the leadership from a-etcd-" + std::to_string(leader));

  const Json pods = pod_uids(stage);
  const std::vector<Json> secrets = stage.list("secrets");
  for (const auto& [change, why] : std::vector<std::pair<const char*, const char*>>{
           {"spec: {version: 3.4.16}", "is a downgrade"},
           {"spec: {version: 3.6.0}", "skips a minor"},
           {"spec: {version: 3.4.23, secure: {tls: {externalCerts: {clientSecret: absent}, "
            "autoTLSCert: {autoGenerateClientCert: false, extraServerCertSANs: [b.example]}}}}",
            "absent doesn't exist"},
           {"spec: {template: {tolerations: [{operator: Perhaps}]}, secure: {tls: "
            "{externalCerts: null, autoTLSCert: {autoGenerateClientCert: true}}}}",
            "refuses a Pod"}}) {
    stage.patch("a", change);
    await_condition(stage, "SpecAccepted", why);
    stage.await_running("a", 3);
  }
  EXPECT_EQ(pod_uids(stage), pods);
  EXPECT_TRUE(stage.list("secrets") == secrets) << "a refused spec changed a Secret";

  // It is still healed, by the spec that was accepted last.
  stage.remove("pods", "a-etcd-1");
  stage.await("a new pod", [&] { return pod_uids(stage).size() == 3 && pod_uids(stage) != pods; });
  stage.await_running("a", 3);
  writer.finish();
}

// The steps in an operator's log, such as `promote 2`.
Words steps_in(const std::string& log) {
  Words steps;
  for (const std::string_view line : split(log, '\n')) {
    if (line.find("etcd step done") == std::string_view::npos) continue;
    const Json fields = must(Json::parse(line));
    steps.push_back(std::string(fields["step"].string_or()) + " " + fields["ordinal"].dump());
  }
  return steps;
}

ETCD_SCENARIO(Changes, an_operator_that_is_killed_after_each_step_finishes_the_change) {
  stage.create("a", 1, "spec: {" + steady_leader + "}");
  Writer writer(stage, "a");
  stage.kill_operator();
  const std::string log = cluster().directory() + "/mortal-" + stage.ns() + ".log";
  const auto start = [&] {
    return must(Process::start(program("etcd_mortal_operator", {stage.ns()}), log));
  };
  Process mortal = start();
  std::size_t kills = 0;
  const auto resize = [&](int size) {
    stage.patch("a", "spec: {size: " + std::to_string(size) + "}");
    stage.await("the change to end", [&] {
      if (const auto ended = mortal.wait({})) {
        EXPECT_EQ(ended->signal, SIGKILL);
        ++kills;
        mortal = start();
        return false;
      }
      const Json status = stage.status("a");
      return status["phase"] == "Running" && std::ssize(status["members"].items()) == size &&
             std::ssize(stage.list("persistentvolumeclaims")) == size;
    });
    stage.await_running("a", size);
  };
  resize(3);
  // So that a leader has to leave.
  stage.await("the last member to lead", [&] {
    const auto client = stage.etcd("a");
    const int leader = stage.leader("a");
    if (leader == 2) return true;
    must(client.move_leader(stage.endpoint("a", leader),
                            must(client.status(stage.endpoint("a", 2))).member_id));
    return false;
  });
  resize(1);
  writer.finish();

  if (!mortal.running()) ++kills;
  const Words steps = steps_in(must(read_file(log)));
  EXPECT_EQ(kills, steps.size());
  EXPECT_THAT(steps, testing::Contains("move_leader 0"));
  for (const std::string step : {"add_learner", "create_volume", "start_pod", "seal_pod", "promote",
                                 "serve", "remove_member", "stop_pod", "delete_volume"}) {
    EXPECT_THAT(steps, testing::IsSupersetOf({step + " 1", step + " 2"}));
  }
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
  await_event(stage, "There are only two voters, so writes pause");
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
  stage.await("the promotion",
              [&] { return (role() == "Follower" || role() == "Leader") && label() == "true"; });
}

}  // namespace
}  // namespace keelson::test::etcd_fixture
