#include <algorithm>

#include <gmock/gmock.h>

#include <keelson/core/yaml.h>

#include "fixture.h"

namespace keelson::rollout {
namespace {

using core::v1::Pod;
using test::eventually;
using test::must;

// The observer judges the main parts, and `whole_gangs` all of them.
class Gangs : public RolloutTest {
 protected:
  Gangs() {
    group = group_manifest({{"a", 3}}, 1, 1);
    for (const char* part : {"chief", "store"}) {
      shard()["gangVersionPlan"][part]["template"] = shard().get("template");
    }
    part("chief")["metadata"]["labels"]["app.c2.io/main-part"] = "true";
    part("store")["metadata"]["annotations"][sandbox::annotations::start_delay] = "200ms";
  }

  void watch() {
    observer.emplace(
        test::client(),
        test::ObserverOptions{
            .ns = ns(), .selector = "app.c2.io/gang-part-name=chief", .promise = promise()});
  }

  Json& part(std::string_view name) { return shard()["gangVersionPlan"][name]["template"]; }

  void roll_parts(std::string_view image) {
    for (const char* name : {"chief", "store"})
      part(name)["spec"]["containers"][0]["image"] = image;
    apply();
  }

  /// How many gangs have both parts ready. Fails the test if those differ in version.
  [[nodiscard]] int whole_gangs() const {
    std::map<std::string, std::vector<std::string>> ready;
    for (const Pod& pod : pods()) {
      const Json json = must(pod.json());
      const auto holds = [&](std::string_view type) {
        return std::ranges::any_of(json["status"]["conditions"].items(), [&](const Json& each) {
          return each["type"] == type && each["status"] == "True";
        });
      };
      if (!holds("Ready") || !holds(serving_gate) || pod.metadata().deletion_timestamp()) continue;
      const std::string worker(pod.metadata().owner_references()[0].name());
      ready[std::string(*pod.label("gang-version-hash")) + worker.back()].emplace_back(
          pod.status().container_statuses()[0].image());
    }
    int whole = 0;
    for (const auto& [gang, images] : ready) {
      whole += images.size() == 2 ? 1 : 0;
      EXPECT_EQ(images.front(), images.back()) << gang;
    }
    return whole;
  }

  [[nodiscard]] bool holds_floor_until_complete() const {
    EXPECT_GE(whole_gangs(), 2);
    return is_complete();
  }
};

TEST_F(Gangs, parts_come_up_together_and_learn_each_others_addresses) {
  controller = start_controller();
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(read().get("status")["readyReplicas"], 3);
  EXPECT_TRUE(eventually([&] { return read("rollingset/g.a").get("status")["workers"] == 6; }));
  for (const Pod& pod : pods()) {
    const std::string name(pod.label("app.c2.io/gang-part-name").value_or(""));
    const Json info =
        must(Json::parse(pod.annotation("app.c2.io/biz-detail-ganginfo").value_or("")));
    EXPECT_EQ(info.size(), 2);
    EXPECT_EQ(info[name]["ip"], pod.status().pod_ip());
    EXPECT_THAT(std::string(pod.name()),
                testing::MatchesRegex("g\\.a-[0-9a-f]{8}\\." + name + "-a-.{4}"));
  }
  EXPECT_TRUE(stays_quiet());
}

TEST_F(Gangs, a_restart_at_any_point_of_a_rollout_leaves_no_gang_on_two_versions) {
  watch();
  apply();
  limp_until([this] { return is_complete(); });
  const auto before = restarts();
  ASSERT_EQ(before.size(), 6);

  roll_parts("index:2");
  EXPECT_GT(limp_until([this] { return holds_floor_until_complete(); }), 3);
  EXPECT_EQ(restarts(), restarted(before, 1));

  part("store")["spec"]["hostname"] = "changed";
  roll_parts("index:3");
  limp_until([this] { return holds_floor_until_complete(); });
  EXPECT_EQ(count("index:3"), 6);
  EXPECT_EQ(pods().size(), 6);
}

TEST_F(Gangs, one_part_that_is_not_ready_keeps_the_whole_gang_out_and_stops_the_rollout) {
  part("store")["metadata"]["annotations"][sandbox::annotations::never_ready] = "index:2";
  controller = start_controller();
  watch();
  apply();
  ASSERT_TRUE(reaches("Complete"));
  roll_parts("index:2");
  ASSERT_TRUE(eventually([&] { return count("index:2") == 2; }));
  EXPECT_TRUE(test::consistently([&] { return count("index:2") == 2 && whole_gangs() == 2; }));
  EXPECT_EQ(observer->report().ready["g.a"][full_image("index:2")], 0);
  roll_parts("index:1");
  EXPECT_TRUE(completes_on("index:1"));
}

TEST_F(Gangs, a_gang_is_replaced_as_a_whole) {
  controller = start_controller();
  apply();
  ASSERT_TRUE(reaches("Complete"));
  const auto before = restarts();
  const auto survivors = [&] {
    const auto now = pods();
    return std::ranges::count_if(
        now, [&](const Pod& pod) { return before.contains(std::string(pod.uid())); });
  };
  const auto stores = pods("app.c2.io/gang-part-name=store");
  kubectl({"delete", "pod", std::string(stores[0].name())});
  EXPECT_TRUE(eventually([&] { return survivors() == 4 && whole_gangs() == 3 && is_complete(); }));

  kubectl({"patch", "wn", std::string(stores[1].metadata().owner_references()[0].name()),
           "--type=merge", "-p", R"({"spec":{"reclaim":true}})"});
  EXPECT_TRUE(eventually([&] {
    EXPECT_GE(whole_gangs(), 3);
    return survivors() == 2 && pods().size() == 6;
  }));
}

TEST_F(Gangs, a_gang_without_a_main_part_is_refused_with_the_fix) {
  part("chief").erase("metadata");
  controller = start_controller();
  apply();
  ASSERT_TRUE(reaches("InvalidSpec"));
  EXPECT_THAT(std::string(condition("SpecValid")["message"].string_or()),
              testing::HasSubstr("needs the label app.c2.io/main-part"));
}

}  // namespace
}  // namespace keelson::rollout
