#include <algorithm>

#include <gmock/gmock.h>

#include <keelson/rollout/preview.h>

#include "rollout/fixture.h"

namespace keelson::rollout {
namespace {

using test::must;
using testing::ContainsRegex;
using testing::HasSubstr;
using Action = Forecast::Action;
using Outcome = Forecast::Outcome;
using Fates = std::map<std::string, std::string>;
using Counts = std::map<std::string, int>;

class Preview : public RolloutTest {
 protected:
  static Json whole(Json manifest) {
    manifest["apiVersion"] = shard_groups().api_version();
    manifest["kind"] = shard_groups().kind;
    return manifest;
  }
  static Json& container(Json& pod) { return pod["spec"]["containers"].edit_items().front(); }
  Json& shard(const char* key) { return group["spec"]["shardTemplates"][key]["shardSpec"]; }

  [[nodiscard]] Forecast forecast() const {
    return must(preview(test::client(), whole(group), {.ns = ns()}));
  }

  Output plan(const std::string& input, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"rollout", "plan", "-f", "-", "-n", ns()});
    return must(
        run_process(test::program("keelson", flags, sandbox::users::admin), {.input = input}));
  }

  // By the pods alone, which can't tell a replacement from a removal and a creation.
  [[nodiscard]] Fates fates_since(const std::vector<core::v1::Pod>& before) const {
    Fates fates;
    std::map<std::string, core::v1::Pod> now;
    for (const auto& pod : pods()) now[std::string(pod.name())] = pod;
    for (const core::v1::Pod& old : before) {
      const core::v1::Pod& pod = now[std::string(old.name())];
      const auto restarts_of = [](const core::v1::Pod& of) {
        return of.status().container_statuses()[0].restart_count();
      };
      const auto resources = [](const core::v1::Pod& of) {
        return must(of.json()).get("spec")["containers"][0]["resources"];
      };
      fates[std::string(old.name())] = !pod                                  ? "gone"
                                       : restarts_of(pod) > restarts_of(old) ? "restarted"
                                       : resources(pod) != resources(old)    ? "resized"
                                       : pod.label(version_label) != old.label(version_label)
                                           ? "updated"
                                           : "left alone";
    }
    return fates;
  }

  // Applies `group`, and holds the forecast against what happens. Gives the forecast's counts.
  Counts comes_true(std::string_view end = "Complete", bool pod_for_pod = true) {
    last = forecast();
    EXPECT_EQ(last.outcome, end == "Complete" ? Outcome::completes : Outcome::canary)
        << last.message;
    Fates told;
    Counts counts;
    int remaining = 0;
    for (const Forecast::Shard& each : last.shards) {
      if (each.created > 0) counts["created"] += each.created;
      remaining += each.created;
      for (const Forecast::Pod& pod : each.pods) {
        const bool goes = pod.action == Action::replaced || pod.action == Action::removed;
        told[pod.name] = goes ? "gone" : to_text(pod.action);
        ++counts[std::string(to_text(pod.action))];
        remaining += pod.action == Action::removed ? 0 : 1;
      }
    }
    const auto before = pods();
    apply();
    EXPECT_TRUE(reaches(end));
    EXPECT_TRUE(test::eventually([&] { return std::ssize(pods()) == remaining; }));
    const auto sorted = [](const Fates& fates) {
      std::multiset<std::string> all;
      for (const auto& [name, fate] : fates) all.insert(fate);
      return all;
    };
    EXPECT_EQ(sorted(fates_since(before)), sorted(told));
    if (pod_for_pod) {
      EXPECT_EQ(fates_since(before), told);
    }
    EXPECT_EQ(read().get("status")["floorPercent"], last.floor_percent);
    return counts;
  }

  Forecast last;
};

TEST_F(Preview, what_it_tells_of_each_kind_of_change_then_happens) {
  controller = start_controller();
  group = group_manifest({{"a", 4}, {"b", 2}}, "50%");
  const auto request = [&](const char* cpu) {
    edit_templates(group, [&](Json& pod) { container(pod)["resources"]["requests"]["cpu"] = cpu; });
  };
  request("10m");
  EXPECT_EQ(comes_true(), (Counts{{"created", 6}}));
  EXPECT_EQ(last.lowest_capacity_percent, std::nullopt);
  EXPECT_EQ(comes_true(), (Counts{{"left alone", 6}}));
  EXPECT_EQ(last.steps, 0);

  observer.emplace(test::client(), test::ObserverOptions{.ns = ns(), .promise = promise()});
  set_image(group, "index:2");
  EXPECT_EQ(comes_true(), (Counts{{"restarted", 6}}));
  EXPECT_EQ(last.steps, 2);
  EXPECT_EQ(last.lowest_capacity_percent, 50);
  EXPECT_EQ(observer->report().lowest_capacity * 100, last.lowest_capacity_percent);
  observer.reset();

  request("20m");
  EXPECT_EQ(comes_true(), (Counts{{"resized", 6}}));
  shard("b")["signature"] = "new";
  EXPECT_EQ(comes_true(), (Counts{{"left alone", 4}, {"updated", 2}}));
  shard("a")["template"]["spec"]["hostname"] = "other";
  EXPECT_EQ(comes_true(), (Counts{{"left alone", 2}, {"replaced", 4}}));
  shard("a")["replicas"] = 2;
  shard("b")["replicas"] = 3;
  EXPECT_EQ(comes_true(), (Counts{{"created", 1}, {"left alone", 4}, {"removed", 2}}));
  group["spec"]["shardTemplates"].erase("b");
  EXPECT_EQ(comes_true(), (Counts{{"left alone", 2}, {"removed", 3}}));
}

TEST_F(Preview, it_follows_a_canary_its_promotion_and_a_surge) {
  deploy(group_manifest({{"a", 4}}, 1));
  observer.reset();
  set_image(group, "index:2");
  group["spec"]["latestPercent"] = 25;
  EXPECT_EQ(comes_true("CanaryReached"), (Counts{{"left alone", 3}, {"restarted", 1}}));
  group["spec"]["latestPercent"] = 100;
  EXPECT_EQ(comes_true(), (Counts{{"left alone", 1}, {"restarted", 3}}));
  EXPECT_EQ(last.steps, 3);

  group["spec"]["maxUnavailable"] = 0;
  group["spec"]["maxSurge"] = 1;
  set_image(group, "index:3");
  EXPECT_EQ(comes_true(), (Counts{{"replaced", 1}, {"restarted", 3}}));
  EXPECT_EQ(last.lowest_capacity_percent, 100);
}

TEST_F(Preview, it_follows_gangs_and_workers_that_are_to_be_replaced) {
  controller = start_controller();
  group = group_manifest({{"a", 2}}, 1, 1);
  for (const char* part : {"head", "tail"}) {
    shard("a")["gangVersionPlan"][part]["template"] = shard("a").get("template");
  }
  Json& head = shard("a")["gangVersionPlan"]["head"]["template"];
  head["metadata"]["labels"]["app.c2.io/main-part"] = "true";
  EXPECT_EQ(comes_true(), (Counts{{"created", 4}}));
  group["spec"]["maxSurge"] = 0;
  container(head)["image"] = "index:2";
  EXPECT_EQ(comes_true(), (Counts{{"restarted", 2}, {"updated", 2}}));

  controller.reset();
  const auto pod = pods().front();
  kubectl({"patch", "workernode", std::string(pod.metadata().owner_references()[0].name()),
           "--type=merge", "-p", R"({"spec": {"reclaim": true}})"});
  const Forecast told = forecast();
  EXPECT_EQ(std::ranges::count(told.shards.at(0).pods, Action::replaced, &Forecast::Pod::action),
            2);
}

TEST_F(Preview, the_command_writes_nothing_and_needs_no_controller) {
  deploy(group_manifest({{"a", 4}}, "50%"));
  controller.reset();
  ASSERT_TRUE(stays_quiet(std::chrono::milliseconds(500)));
  const auto state = [&] {
    return kubectl(
        {"get", "keelson,controllerrevisions", "-o", "jsonpath={..metadata.resourceVersion}"});
  };
  const std::string before = state();
  set_image(group, "index:2");
  Json set = Json::object({{"apiVersion", "carbon.taobao.com/v1"},
                           {"kind", "RollingSet"},
                           {"metadata", Json::object({{"name", "lone"}})},
                           {"spec", shard("a")}});
  const std::string file = whole(group).dump() + "\n---\n" + set.dump() +
                           "\n---\n{apiVersion: v1, kind: Service, metadata: {name: s}}";

  const Output text = plan(file);
  EXPECT_TRUE(text.status.ok()) << text.err;
  EXPECT_THAT(text.out, ContainsRegex("(a +g.a-[^ ]+ +restarted +image\n){4}\n"
                                      "shardgroup/g: 4 restarted, in 2 steps.\n"
                                      "Lowest capacity: 50%. Floor: 50%.\n"));
  EXPECT_THAT(text.out, HasSubstr("rollingset/lone: 4 created, in 1 step.\n"));
  EXPECT_EQ(text.err, "Skipped service/s, which has no rollout.\n");

  const Json json = must(Json::parse(plan(file, {"-o", "json"}).out));
  EXPECT_EQ(json["items"][0]["shards"][0]["pods"][3]["action"], "restarted");
  EXPECT_EQ(json["items"][1]["shards"][0]["created"], 4);
  EXPECT_EQ(state(), before);
  EXPECT_EQ(count("index:1"), 4);

  set["metadata"]["name"] = "g.a";
  EXPECT_THAT(plan(set.dump()).out, HasSubstr("it is a shard of shardgroup/g"));
  set["metadata"]["namespace"] = "other";
  EXPECT_THAT(plan(set.dump()).err, HasSubstr("but -n says"));
  EXPECT_THAT(plan("{apiVersion: v1, kind: ShardGroup}").err, HasSubstr("needs the apiVersion"));
  EXPECT_THAT(plan("{apiVersion: v1, kind: Pod}").err, HasSubstr("no ShardGroup or RollingSet"));
}

TEST_F(Preview, it_says_when_a_change_is_invalid_or_held) {
  deploy(group_manifest({{"a", 2}}, 1));
  set_image(group, "index:2");
  const Json good = group;
  const auto expect = [&](int status, const char* text) {
    const Output output = plan(whole(group).dump());
    EXPECT_EQ(output.status.code, status) << text;
    EXPECT_THAT(output.out, ContainsRegex(text)) << output.err;
    group = good;
  };
  group["spec"]["latestPercent"] = 101;
  expect(1, "is invalid: .*latestPercent");
  group["spec"]["latestPrecent"] = 100;
  expect(1, "is invalid: .*latestPrecent");
  group["spec"].erase("shardTemplates");
  expect(1, "is invalid: .*shardTemplates");
  shard("a")["template"]["spec"]["restartPolicy"] = "Often";
  expect(1, "is invalid: .*restartPolicy");
  group["metadata"].erase("name");
  expect(1, "is invalid: .*name");
  group["spec"].erase("latestPercent");
  expect(0, "2 left alone.*Held: spec.latestPercent");
  // The file doesn't name the field, so applying it leaves the pause in place.
  ASSERT_TRUE(keelson({"rollout", "pause", "shardgroup/g"}).status.ok());
  expect(0, "2 left alone.*Held: spec.paused");
}

TEST_F(Preview, a_shard_that_cannot_start_keeps_a_change_from_finishing_unless_it_is_the_fix) {
  deploy(group_manifest({{"a", 2}, {"b", 2}}, "50%", 0,
                        {{sandbox::annotations::pull_error, "index:bad"}}));
  set_image(group, "index:bad", "b");
  apply();
  ASSERT_TRUE(reaches("PodsFailing"));
  set_image(group, "index:2", "a");
  const Output output = plan(whole(group).dump());
  EXPECT_EQ(output.status.code, 1);
  EXPECT_THAT(output.out, HasSubstr("Can't finish: shard b: pod g.b-"));
  set_image(group, "index:2");
  EXPECT_EQ(forecast().outcome, Outcome::completes);
}

TEST_F(Preview, a_shard_that_has_left_the_file_is_removed_whichever_way_it_is_applied) {
  controller = start_controller();
  for (const char* way : {"--server-side=false", "--server-side=true"}) {
    group = group_manifest({{"a", 1}, {"b", 1}}, 1);
    kubectl({"apply", way, "-f", "-"}, whole(group).dump());
    ASSERT_TRUE(reaches("Complete"));
    group["spec"]["shardTemplates"].erase("b");
    EXPECT_EQ(forecast().shards.at(1).pods.at(0).action, Action::removed) << way;
  }
}

}  // namespace
}  // namespace keelson::rollout
