#include <algorithm>
#include <csignal>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/yaml.h>
#include <keelson/net/http_client.h>
#include <keelson/sandbox/nodes.h>

#include "programs.h"
#include "rollout/compressed.h"
#include "rollout/fixture.h"

namespace keelson::rollout {
namespace {

using test::consistently;
using test::eventually;
using test::must;
using testing::HasSubstr;
using Loaded = std::map<std::string, int>;
using Answer = std::optional<net::ServerResponse>;

class DataRollout : public RolloutTest {
 protected:
  void TearDown() override {
    for (const PodPrograms::Heard& heard : programs.heard()) {
      EXPECT_FALSE(heard.switched_while_routed) << heard.pod;
      // Every customInfo here starts with its signature.
      EXPECT_TRUE(
          heard.body["customInfo"].string_or().starts_with(heard.body["signature"].string_or()))
          << heard.body;
    }
    RolloutTest::TearDown();
  }

  Json& shard(const std::string& key) { return group["spec"]["shardTemplates"][key]["shardSpec"]; }

  void describe(const Sizes& sizes, std::string_view type = "AdvanceLv7Health") {
    group = group_manifest(sizes, "25%", 0, {{sandbox::annotations::loopback, "true"}});
    for (const auto& [key, size] : sizes) {
      shard(key)["healthCheckerConfig"] = Json::object(
          {{"type", type},
           {"lv7Config", Json::object({{"path", "/target"}, {"port", programs.port()}})}});
    }
    set_data("m1");
  }

  void set_data(const std::string& signature, const std::string& suffix = {}) {
    for (auto& [key, entry] : group["spec"]["shardTemplates"].edit_members()) {
      entry["shardSpec"]["signature"] = signature;
      entry["shardSpec"]["customInfo"] = (signature + "/").append(key).append(suffix);
    }
  }

  void launch() {
    controller = start_controller();
    observer.emplace(
        test::client(),
        test::ObserverOptions{
            .ns = ns(), .promise = promise(), .version_label = std::string(version_label)});
    apply();
    ASSERT_TRUE(reaches("Complete"));
    observer->start_over();
  }

  void kill_and_restart() {
    controller->signal(SIGKILL);
    controller = start_controller();
  }

  testing::AssertionResult loads(const Loaded& wanted) {
    if (eventually([&] { return programs.loaded() == wanted; })) return testing::AssertionSuccess();
    return testing::AssertionFailure() << testing::PrintToString(programs.loaded());
  }

  int ready_pods() {
    int ready = 0;
    for (const auto& [key, versions] : observer->report().ready) {
      for (const auto& [version, count] : versions) ready += count;
    }
    return ready;
  }

  testing::AssertionResult says(std::string_view text) {
    std::string said;
    if (eventually([&] {
          said = read().get("status").dump();
          return said.find(text) != std::string::npos;
        })) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << said;
  }

  PodPrograms programs{test::client(), ns()};
};

TEST_F(DataRollout, a_signature_rolls_within_budget_with_no_restart_even_across_kill_9) {
  describe({{"a", 8}, {"b", 4}});
  launch();
  EXPECT_EQ(programs.loaded(), (Loaded{{"m1 m1/a", 8}, {"m1 m1/b", 4}}));
  const auto before = restarts();

  set_data("m2");
  apply();
  ASSERT_TRUE(eventually([&] { return programs.loaded().contains("m2 m2/a"); }));
  kill_and_restart();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(programs.loaded(), (Loaded{{"m2 m2/a", 8}, {"m2 m2/b", 4}}));
  EXPECT_EQ(restarts(), before);
  EXPECT_GE(observer->report().lowest_capacity, 0.75);
  EXPECT_TRUE(stays_quiet());
}

TEST_F(DataRollout, without_an_acknowledgement_it_stalls_says_why_and_can_be_undone) {
  describe({{"a", 4}});
  launch();
  const auto answer_m2_with = [&](std::string body) {
    programs.set_fault([body = std::move(body)](const PodPrograms::Heard& heard) {
      return heard.body["signature"] == "m2" ? Answer({.body = body}) : Answer();
    });
  };
  answer_m2_with("OK");
  set_data("m2");
  apply();
  ASSERT_TRUE(says("not a JSON object of strings"));
  answer_m2_with(R"({"signature": "m1"})");
  ASSERT_TRUE(says("is not acknowledged"));
  EXPECT_TRUE(consistently([&] { return ready_pods() == 3; }));

  EXPECT_THAT(keelson({"rollout", "history", "shardgroup/g"}).out, HasSubstr("m2"));
  ASSERT_TRUE(keelson({"rollout", "undo", "shardgroup/g"}).status.ok());
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(read().get("spec")["shardTemplates"]["a"]["shardSpec"]["customInfo"], "m1/a");
  EXPECT_EQ(ready_pods(), 4);
}

TEST_F(DataRollout, a_broadcast_and_a_new_controller_touch_no_pod) {
  describe({{"a", 3}, {"b", 2}});
  launch();
  const sandbox::AuditLog log = test::cluster().audit_log().from_now();
  kill_and_restart();
  for (const std::string suffix : {"-1", "-2", "-3"}) {
    set_data("m1", suffix);
    apply();
    ASSERT_TRUE(loads({{"m1 m1/a" + suffix, 3}, {"m1 m1/b" + suffix, 2}}));
  }
  for (const auto& write : must(log.writes({.user = std::string(sandbox::users::keelson)}))) {
    EXPECT_NE(write.resource.substr(0, 4), "pods");
  }
  EXPECT_TRUE(eventually([&] {
    return std::ranges::count(kubectl({"get", "controllerrevisions", "-l",
                                       "keelson.dev/record=payloads", "-oname"}),
                              '\n') == 1;
  }));
}

TEST_F(DataRollout, pods_of_an_earlier_version_keep_its_payload_even_new_ones_after_kill_9) {
  describe({{"a", 4}});
  launch();
  set_data("m1", "-last");
  apply();
  ASSERT_TRUE(loads({{"m1 m1/a-last", 4}}));
  const std::string old(pods().front().label(version_label).value());

  group["spec"]["latestPercent"] = 50;
  set_data("m2");
  apply();
  ASSERT_TRUE(loads({{"m1 m1/a-last", 2}, {"m2 m2/a", 2}}));
  set_data("m2", "-news");
  shard("a")["preload"] = true;
  apply();
  ASSERT_TRUE(loads({{"m1 m1/a-last", 2}, {"m2 m2/a-news", 2}}));
  ASSERT_TRUE(eventually([&] { return ready_pods() == 4; }));

  kill_and_restart();
  const std::string victim(pods("keelson.dev/version=" + old).front().name());
  observer->exempt(victim);
  kubectl({"delete", "pod", victim});
  ASSERT_TRUE(eventually([&] { return ready_pods() == 4; }));
  ASSERT_TRUE(loads({{"m1 m1/a-last", 2}, {"m2 m2/a-news", 2}}));
  // That is how a pod of an earlier version learns what to preload.
  const Json last = programs.heard().back().body;
  EXPECT_EQ(last["preload"], "true");
  EXPECT_EQ(must(Json::parse(last["globalCustomInfo"].string_or())).get("signature"), "m2");

  ASSERT_TRUE(keelson({"rollout", "undo", "shardgroup/g"}).status.ok());
  EXPECT_TRUE(loads({{"m1 m1/a-last", 4}}));
}

TEST_F(DataRollout, a_pod_that_has_lost_its_data_is_out_of_service_until_it_has_it_again) {
  describe({{"a", 4}});
  launch();
  const std::string victim(pods().front().name());
  observer->exempt(victim);
  programs.set_fault([victim](const PodPrograms::Heard& heard) {
    return heard.pod == victim ? Answer({.body = "{}"}) : Answer();
  });
  set_data("m1", "-poke");
  apply();
  ASSERT_TRUE(eventually([&] { return ready_pods() == 3; }));
  programs.set_fault({});
  ASSERT_TRUE(eventually([&] { return ready_pods() == 4; }));
  EXPECT_EQ(observer->report().uids.size(), 4);
}

TEST_F(DataRollout, a_restarted_container_is_not_routed_to_until_it_has_acknowledged_again) {
  describe({{"a", 4}});
  launch();
  const std::string victim(pods().front().name());
  observer->exempt(victim);
  const std::string crash(sandbox::annotations::crash_loop);
  kubectl({"annotate", "pod", victim, crash + "=true"});
  ASSERT_TRUE(eventually([&] {
    return kubectl({"get", "pod", victim, "-o", "jsonpath={.status.conditions}"})
               .find("Draining") != std::string::npos;
  }));
  programs.set_fault([victim](const PodPrograms::Heard& heard) {
    return heard.pod == victim ? Answer({.body = R"({"signature": "none"})"}) : Answer();
  });
  kubectl({"annotate", "pod", victim, crash + "-"});
  ASSERT_TRUE(says("is not acknowledged"));
  EXPECT_EQ(ready_pods(), 3);
  programs.set_fault({});
  ASSERT_TRUE(eventually([&] { return ready_pods() == 4; }));
  EXPECT_EQ(observer->report().uids.size(), 4);
}

TEST_F(DataRollout, a_lone_set_rolls_its_data_and_its_workers_show_the_replies) {
  describe({{"a", 2}});
  Json set = Json::object({{"metadata", Json::object({{"name", "s"}})}, {"spec", shard("a")}});
  set["spec"]["minReadySeconds"] = set["spec"]["drainDelaySeconds"] = 0;
  controller = start_controller();
  for (const std::string signature : {"m1", "m2"}) {
    set["spec"]["signature"] = set["spec"]["customInfo"] = signature;
    must(test::client().api(rolling_sets(), ns()).apply(set, {.force = true}));
    ASSERT_TRUE(reaches("Complete", "rollingset/s"));
  }
  EXPECT_EQ(programs.loaded(), (Loaded{{"m2 m2", 2}}));
  EXPECT_TRUE(eventually([&] {
    return kubectl({"get", "workernodes", "-o",
                    "jsonpath={range .items[*].status.healthCondition}{.workerStatus} "
                    "{.metas.signature} {.metas.rows};{end}"}) == "WT_READY m2 7;WT_READY m2 7;";
  }));
  ASSERT_TRUE(keelson({"rollout", "undo", "rollingset/s"}).status.ok());
  EXPECT_TRUE(loads({{"m1 m1", 2}}));
}

TEST_F(DataRollout, lv7_health_takes_a_lost_pod_out_of_service_and_replaces_a_dead_one) {
  describe({{"a", 4}}, "Lv7Health");
  shard("a")["healthCheckerConfig"]["lv7Config"]["lostCountThreshold"] = 1;
  shard("a")["healthCheckerConfig"]["lv7Config"]["lostTimeout"] = 1;
  launch();
  EXPECT_EQ(programs.heard().front().method, "GET");
  const std::string victim(pods().front().name());
  observer->exempt(victim);
  programs.set_fault([victim](const PodPrograms::Heard& heard) {
    return heard.pod == victim ? Answer({.status = 503}) : Answer();
  });
  ASSERT_TRUE(eventually([&] { return observer->report().lowest_capacity < 1; }));
  ASSERT_TRUE(eventually([&] { return !test::client().api<core::v1::Pod>(ns()).get(victim); }));
  EXPECT_TRUE(eventually([&] { return ready_pods() == 4; }));
}

TEST_F(DataRollout, when_every_check_fails_no_more_than_the_budget_leaves_service) {
  describe({{"a", 4}}, "Lv7Health");
  launch();
  programs.set_fault([](const PodPrograms::Heard&) { return Answer({.status = 503}); });
  shard("a")["healthCheckerConfig"]["lv7Config"]["lostCountThreshold"] = 1;
  shard("a")["healthCheckerConfig"]["lv7Config"]["path"] = "/mistake";
  apply();
  ASSERT_TRUE(says("status 503"));
  ASSERT_TRUE(eventually([&] { return ready_pods() < 4; }));
  EXPECT_TRUE(consistently([&] { return ready_pods() == 3; }));
}

TEST_F(DataRollout, default_health_asks_nothing_and_a_checker_without_a_port_is_reported) {
  describe({{"a", 4}}, "DefaultHealth");
  launch();
  const auto before = restarts();
  set_data("m2");
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(restarts(), before);
  EXPECT_TRUE(programs.heard().empty());

  shard("a")["healthCheckerConfig"] = Json::object({{"type", "Lv7Health"}});
  apply();
  ASSERT_TRUE(reaches("InvalidSpec"));
  EXPECT_TRUE(says("add `lv7Config"));
  EXPECT_EQ(ready_pods(), 4);
}

TEST_F(DataRollout, compressed_fields_are_delivered_plain_and_undone_compressed) {
  controller = start_controller();
  for (const std::string signature : {"m1", "m2"}) {
    describe({{"a", 2}});
    shard("a").erase("customInfo");
    shard("a")["signature"] = signature;
    shard("a")["compressedCustomInfo"] = must(compress_field(signature + "/packed"));
    Json& spec = group["spec"];
    spec["compressedShardTemplates"] = must(compress_field(spec["shardTemplates"].dump()));
    spec.erase("shardTemplates");
    spec["maxUnavailable"] = "50%";
    apply();
    ASSERT_TRUE(reaches("Complete"));
    EXPECT_EQ(programs.loaded(), (Loaded{{(signature + " ").append(signature + "/packed"), 2}}));
  }
  ASSERT_TRUE(keelson({"rollout", "undo", "shardgroup/g"}).status.ok());
  EXPECT_TRUE(loads({{"m1 m1/packed", 2}}));
  EXPECT_FALSE(read().get("spec").contains("shardTemplates"));
}

TEST_F(DataRollout, each_part_of_a_gang_has_its_own_data_and_is_tried_and_undone) {
  controller = start_controller();
  describe({{"a", 2}});
  group["spec"]["maxUnavailable"] = "50%";
  for (const std::string version : {"1", "2"}) {
    for (const std::string part : {"front", "back"}) {
      Json& plan = shard("a")["gangVersionPlan"][part];
      plan["template"] = shard("a")["template"];
      if (part == "front") plan["template"]["metadata"]["labels"]["app.c2.io/main-part"] = "true";
      plan["signature"] = part + version;
      plan["customInfo"] = part + version + "/x";
    }
    apply();
    ASSERT_TRUE(reaches("Complete"));
  }
  EXPECT_EQ(programs.loaded(), (Loaded{{"back2 back2/x", 2}, {"front2 front2/x", 2}}));

  shard("a")["gangVersionPlan"]["back"]["template"]["spec"]["hostname"] = "Not A Name";
  apply();
  ASSERT_TRUE(reaches("InvalidSpec"));
  ASSERT_TRUE(keelson({"rollout", "undo", "shardgroup/g", "--to-revision", "1"}).status.ok());
  EXPECT_TRUE(loads({{"back1 back1/x", 2}, {"front1 front1/x", 2}}));
}

TEST_F(DataRollout, the_example_group_becomes_complete_once_the_example_server_has_its_data) {
  const auto reservation =
      must(net::HttpServer::start({}, [](const auto&) { return net::ServerResponse(); }));
  group = must(parse_manifest(must(read_file("examples/data-rollout.yaml")))).at(0);
  edit_templates(group, [&](Json& pod) {
    pod["metadata"]["annotations"][sandbox::annotations::loopback] = "true";
    pod["spec"]["containers"].edit_items()[0]["ports"].edit_items()[0]["containerPort"] =
        reservation.port();
  });
  controller = start_controller();
  apply();

  const std::string port = std::to_string(reservation.port());
  std::map<std::string, Process> servers;  // By address.
  ASSERT_TRUE(eventually([&] {
    for (const core::v1::Pod& pod : pods()) {
      const std::string ip(pod.status().pod_ip());
      if (ip.empty() || servers.contains(ip)) continue;
      servers.emplace(ip, must(Process::start({test::built_program("shard-server"),
                                               {"--address", ip, "--port", port}})));
    }
    return servers.size() == 8;
  }));
  ASSERT_TRUE(reaches("Complete", "shardgroup/search"));
  const auto http = must(net::HttpClient::create());
  for (const auto& [ip, server] : servers) {
    EXPECT_THAT(must(http.send({.url = ("http://" + ip).append(":" + port + "/query")})).body,
                HasSubstr("/models/41/"));
  }
}

}  // namespace
}  // namespace keelson::rollout
