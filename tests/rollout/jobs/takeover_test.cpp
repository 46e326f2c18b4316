#include <set>

#include "job_fixture.h"
#include "kube_sharding.h"

namespace keelson::rollout {
namespace {

using kube_sharding::user_template;
using test::eventually;
using Theirs = kube_sharding::Plan;

class Takeover : public JobFixture {
 protected:
  // The group `g`, whose spec is on `plan`, and its sets.
  std::map<std::string, Object> make_group(const Sizes& sizes, const Theirs& plan,
                                           int percent = 100) {
    group = group_manifest(sizes, "50%");
    group["spec"]["latestPercent"] = percent;
    edit_templates(group, [&](Json& pod) { pod = user_template(plan.image); });
    set_signature(plan.signature);
    const Object made = old.group(group, plan);
    std::map<std::string, Object> sets;
    for (const auto& [key, size] : sizes) sets[key] = old.set(made, "g." + key, size, plan);
    return sets;
  }

  Object make_set(int replicas, Json extra = {}) const {
    extra["minReadySeconds"] = extra["drainDelaySeconds"] = 0;
    return old.set({}, "s", replicas, {}, extra);
  }

  void set_signature(std::string_view signature) {
    for (auto& [key, shard] : group["spec"]["shardTemplates"].edit_members()) {
      shard["shardSpec"]["signature"] = signature;
      shard["shardSpec"]["customInfo"] = "/models/" + std::string(signature);
    }
  }

  std::set<std::string> labels(std::string_view name, const std::string& selector = {}) const {
    std::set<std::string> values;
    for (const core::v1::Pod& pod : pods(selector)) values.emplace(pod.label(name).value_or(""));
    return values;
  }

  // Waits until these are all the pods, none of them restarted.
  testing::AssertionResult leaves_only(const std::vector<Json>& kept) const {
    std::map<std::string, int> wanted;
    for (const Json& pod : kept) wanted[std::string(pod["uid"].string_or())] = 0;
    return eventually([&] { return pods().size() == kept.size() && restarts() == wanted; });
  }

  testing::AssertionResult frees_every_object() const {
    return eventually([&] {
      const std::string text = kubectl({"get", "shardgroups,rollingsets,carbonjobs,pods", "-o",
                                        "jsonpath={.items[*].metadata.finalizers}"});
      return text.find("smoothDeletion") == std::string::npos &&
             text.find("protection-delete") == std::string::npos;
    });
  }

  kube_sharding::Objects old{ns()};
};

TEST_F(Takeover, restarts_nothing_until_a_change_needs_it) {
  kube_sharding::install_definitions();
  for (const auto& [key, set] : make_group({{"a", 4}, {"b", 2}}, {})) {
    for (int index = 0; index < (key == "a" ? 4 : 2); ++index) {
      old.worker(set, {"g." + key + "-0000000" + std::to_string(index) + "-a"});
    }
  }
  const auto before = restarts();
  observer.emplace(test::client(), test::ObserverOptions{.ns = ns(), .promise = promise()});
  ASSERT_EQ(keelson({"install"}).status.code, 0);
  controller = start_controller();
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_EQ(restarts(), before);
  EXPECT_EQ(observer->report().lowest_capacity, 1);
  EXPECT_EQ(audit.count({.user = "keelson", .resource = "pods/status", .ns = ns()}).value(), 0);
  EXPECT_EQ(labels("keelson.dev/ordinal", "keelson.dev/shard=a"),
            (std::set<std::string>{"0", "1", "2", "3"}));
  EXPECT_TRUE(frees_every_object());
  EXPECT_TRUE(eventually(
      [&] { return kubectl({"get", "events"}).find("HostNetwork") != std::string::npos; }));

  const auto versions = labels(version_label);
  set_signature("2");
  apply();
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_NE(labels(version_label), versions);
  EXPECT_EQ(restarts(), before);

  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  for (const auto& [uid, count] : restarts()) EXPECT_FALSE(before.contains(uid));
}

TEST_F(Takeover, a_canary_survives_dying_after_any_write_and_can_be_undone) {
  const Theirs canary{.signature = "2"};
  const auto sets = make_group({{"a", 2}}, canary, 50);
  const Json stable = old.worker(sets.at("a"), {"g.a-00000000-a"});
  const Json trial = old.worker(sets.at("a"), {"g.a-00000001-a", canary});
  EXPECT_GT(limp_until([&] { return condition("Progressing").get("reason") == "CanaryReached"; }),
            3);
  EXPECT_EQ(labels(version_label).size(), 2);
  EXPECT_EQ(labels("keelson.dev/ordinal").size(), 2);
  EXPECT_EQ(audit.count({.user = "keelson", .resource = "pods/status", .ns = ns()}).value(), 0);
  EXPECT_TRUE(a_restart_writes_nothing());

  controller = start_controller();
  ASSERT_EQ(keelson({"rollout", "undo", "shardgroup/g"}).status.code, 0);
  ASSERT_TRUE(reaches("Complete"));
  const Json restored = read().get("spec")["shardTemplates"]["a"]["shardSpec"];
  EXPECT_EQ(restored["signature"], "1");
  EXPECT_EQ(restored["customInfo"], "/models/1");
  EXPECT_TRUE(leaves_only({stable, trial}));
}

TEST_F(Takeover, a_rollout_in_flight_goes_on_and_spares_what_is_done) {
  const Theirs next{.image = "index:2"};
  const auto sets = make_group({{"a", 3}}, next);
  const Json done = old.worker(sets.at("a"), {"g.a-00000000-a", next});
  old.worker(sets.at("a"), {"g.a-00000001-a"});
  // It has the new plan, and its pod was still waiting to leave routing.
  old.worker(sets.at("a"), {"g.a-00000002-a"});
  merge(worker_nodes(), "g.a-00000002-a", Json::object({{"spec", next.fields()}}).dump());
  observer.emplace(test::client(), test::ObserverOptions{.ns = ns(), .promise = promise()});
  controller = start_controller();
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(restarts().at(std::string(done["uid"].string_or())), 0);
  EXPECT_EQ(observer->report().uids.size(), 5);
}

TEST_F(Takeover, a_paused_rollout_stays_paused_and_still_replaces_what_it_loses) {
  const auto sets = make_group({{"a", 3}}, {.image = "index:2"});
  merge(shard_groups(), "g", R"({"spec": {"paused": true}})");
  old.worker(sets.at("a"), {"g.a-00000000-a"});
  old.worker(sets.at("a"), {"g.a-00000001-a"});
  old.worker(sets.at("a"), {.name = "g.a-00000002-a", .has_pod = false});
  const auto before = restarts();
  controller = start_controller();
  ASSERT_TRUE(reaches("Paused"));
  ASSERT_TRUE(eventually([&] { return pods("keelson.dev/shard=a").size() == 3; }));
  ASSERT_TRUE(eventually([&] { return pods_created() == 3; }));
  EXPECT_EQ(count("index:1"), 3);
  for (const core::v1::Pod& pod : pods("replica-version-hash in (g.a-00000000,g.a-00000001)")) {
    EXPECT_TRUE(before.contains(std::string(pod.uid())));
  }
}

TEST_F(Takeover, an_edit_made_while_no_controller_ran_is_rolled_out) {
  const auto sets = make_group({{"a", 2}, {"b", 2}}, {});
  for (const auto& [key, set] : sets) {
    for (const char* suffix : {"-00000000-a", "-00000001-a"})
      old.worker(set, {"g." + key + suffix});
  }
  set_image(group, "index:2", "b");
  apply();
  controller = start_controller();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(count("index:2", "b"), 2);
  EXPECT_EQ(count("index:1", "a"), 2);
  EXPECT_EQ(pods_created(), 6);
}

TEST_F(Takeover, recoveries_and_releases_in_flight_end_as_they_would_have) {
  const Object set = make_set(3);
  const auto backing = [](const Json& pod) { return Json::object({{"backupOfPod", pod}}); };
  const Json broken = old.worker(set, {.name = "s-00000000-a", .ready = false});
  const Json rescuer =
      old.worker(set, {.name = "s-00000000-b", .backup = true, .spec = backing(broken)});
  const Json healed = old.worker(set, {"s-00000001-b"});
  old.worker(set, {.name = "s-00000001-a", .backup = true, .spec = backing(healed)});
  const Json swapped = old.worker(
      set, {.name = "s-00000002-a", .backup = true, .status = Json::object({{"toRelease", true}})});
  const Json successor = old.worker(set, {.name = "s-00000002-b", .spec = backing(swapped)});
  old.worker(set, {.name = "s-00000003-a", .spec = Json::object({{"toDelete", true}})});
  old.worker(set, {.name = "s-00000004-a", .has_pod = false});

  limp_until([&] {
    const ListOptions theirs{.label_selector = "!app.kubernetes.io/managed-by"};
    return test::must(test::client().list(worker_nodes(), ns(), theirs)).items.empty();
  });
  controller = start_controller();
  ASSERT_TRUE(reaches("Complete", "rollingset/s"));
  EXPECT_TRUE(leaves_only({rescuer, healed, successor}));
  EXPECT_EQ(pods_created(), 7);
  EXPECT_EQ(labels("keelson.dev/ordinal").size(), 3);
  EXPECT_TRUE(eventually([&] { return get(worker_nodes(), "s-00000004-a").is_null(); }));
}

TEST_F(Takeover, a_gang_stays_whole_though_one_of_its_parts_was_replaced) {
  Json parts;
  for (const char* part : {"head", "tail"}) parts[part]["template"] = Theirs().fields()["template"];
  parts["head"]["template"]["metadata"]["labels"]["app.c2.io/main-part"] = "true";
  for (auto& [name, plan] : parts.edit_members()) plan["signature"] = "1";
  const Object set = make_set(2, Json::object({{"gangVersionPlan", parts}}));
  std::vector<Json> made;
  for (const std::string name :
       {"s-00000000.head-a", "s-00000000.tail-b", "s-00000001.head-a", "s-00000001.tail-a"}) {
    const std::string part = name.substr(11, 4);
    made.push_back(old.worker(set, {.name = name, .part = part, .spec = parts[part]}));
  }
  controller = start_controller();
  ASSERT_TRUE(reaches("Complete", "rollingset/s"));
  EXPECT_TRUE(leaves_only(made));
  EXPECT_EQ(labels("keelson.dev/ordinal", "gang-version-hash=s-00000000").size(), 1);
  EXPECT_EQ(audit.count({.user = "keelson", .resource = "pods/status", .ns = ns()}).value(), 0);
}

TEST_F(Takeover, what_was_being_deleted_goes) {
  old.worker(make_set(1), {"s-00000000-a"});
  kubectl({"delete", "rollingset", "s", "--wait=false"});
  controller = start_controller();
  EXPECT_TRUE(eventually([&] { return read("rollingset/s").is_null() && pods().empty(); }));
}

TEST_F(Takeover, a_job_keeps_its_pods_and_does_not_repeat_finished_work) {
  Json spec;
  const auto list = [&](std::string_view name, std::string_view image) -> Json& {
    Json& plan = spec["jobPlan"]["workerNodes"][name]["spec"] = worker_plan(image);
    plan["template"] = user_template(image);
    plan["signature"] = "1";
    return plan;
  };
  list("kept", "index:1");
  list("done", "index:1")["template"]["spec"]["restartPolicy"] = "Never";
  const Object job = old.job("j", spec);
  const Json kept = old.worker(job, {"kept-b"});
  old.worker(job, {.name = "kept-a", .backup = true, .ready = false});
  Json finished = Theirs().fields();
  finished["template"]["spec"]["restartPolicy"] = "Never";
  old.worker(job, {.name = "done-a",
                   .has_pod = false,
                   .spec = finished,
                   .status = Json::object({{"phase", "Terminated"}})});

  controller = start_controller();
  ASSERT_TRUE(becomes(carbon_jobs(), "j", "Complete"));
  EXPECT_TRUE(leaves_only({kept}));
  EXPECT_TRUE(frees_every_object());

  list("kept", "index:2");
  put(carbon_jobs(), "j", spec);
  ASSERT_TRUE(becomes(carbon_jobs(), "j", "Complete"));
  EXPECT_EQ(count("index:2"), 1);
  EXPECT_EQ(pods_created(), 3);
}

}  // namespace
}  // namespace keelson::rollout
