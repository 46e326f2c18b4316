#include <keelson/core/file.h>
#include <keelson/runtime/conditions.h>

#include "job_fixture.h"

namespace keelson::rollout {
namespace {

using test::eventually;

class CarbonJob : public JobFixture {
 protected:
  Json& entry(std::string_view name) { return spec["jobPlan"]["workerNodes"][name]; }

  testing::AssertionResult applies(std::string_view reason = "Complete") {
    if (!controller) controller = start_controller();
    put(carbon_jobs(), "j", spec);
    return becomes(carbon_jobs(), "j", reason);
  }
  // Target, total, success, dead.
  std::vector<std::int64_t> counts() const {
    const Json status = get(carbon_jobs(), "j").get("status");
    return {status["targetCount"].int_or(-1), status["totalCount"].int_or(-1),
            status["successCount"].int_or(-1), status["deadCount"].int_or(-1)};
  }
  std::string pod_of(const std::string& worker) const {
    return std::string(get(worker_nodes(), worker).get("status")["entityName"].string_or());
  }
  Json condition_of(std::string_view type) const {
    return find_condition(get(carbon_jobs(), "j").get("status"), type);
  }

  Json spec;
};

using Counts = std::vector<std::int64_t>;

TEST_F(CarbonJob, creates_updates_and_releases_but_spares_what_is_immutable) {
  for (const char* name : {"one", "two", "fixed"}) entry(name)["spec"] = worker_plan("index:1");
  entry("fixed")["immutable"] = true;
  entry("one")["metadata"]["labels"]["team"] = "search";
  ASSERT_TRUE(applies());
  EXPECT_EQ(counts(), (Counts{3, 3, 3, 0}));
  EXPECT_EQ(pods("app.hippo.io/carbonjob-name=j").size(), 3);
  EXPECT_EQ(get(worker_nodes(), "one-a").get("metadata")["labels"]["team"], "search");

  for (const char* name : {"one", "fixed"}) entry(name)["spec"] = worker_plan("index:2");
  spec["jobPlan"]["workerNodes"].erase("two");
  ASSERT_TRUE(applies());
  EXPECT_EQ(counts(), (Counts{2, 2, 2, 0}));
  EXPECT_EQ(count("index:1"), 1);
  EXPECT_EQ(count("index:2"), 1);
  EXPECT_EQ(pods_created(), 3);
  EXPECT_TRUE(eventually(
      [&] { return kubectl({"get", "events"}).find("WorkersReleased") != std::string::npos; }));

  merge(worker_nodes(), "one-a", R"({"spec": {"releasing": true}})");
  ASSERT_TRUE(eventually([&] { return pods_created() == 4; }));
  EXPECT_TRUE(becomes(worker_nodes(), "one-a", "Complete"));
}

TEST_F(CarbonJob, the_manuals_example_runs_with_the_role_in_deploy) {
  kubectl({"apply", "-f", "deploy/role.yaml"});
  kubectl({"create", "clusterrolebinding", ns(), "--clusterrole=keelson-rollout", "--user=modest"});
  Command command = test::program("keelson", {"run", "-n", ns(), "--no-leader-election"});
  command.environment["KUBECONFIG"] = test::must(test::cluster().add_user("modest"));
  ASSERT_TRUE(eventually([&] {
    return test::kubectl({"auth", "can-i", "list", "nodes", "--as=modest"}).status.ok();
  }));
  controller = test::must(Process::start(command));

  const std::string manual = test::must(read_file("docs/jobs.md"));
  const std::size_t start = manual.find("apiVersion");
  kubectl({"apply", "-f", "-"}, manual.substr(start, manual.find("```", start) - start));
  ASSERT_TRUE(becomes(worker_nodes(), "reindex-part-0-a", "WarmingUp"));
  end_pod(pod_of("reindex-part-0-a"), "Succeeded");
  kubectl({"wait", "carbonjob/reindex", "--for=condition=Complete", "--timeout=90s"});
  merge(carbon_jobs(), "reindex", R"({"spec": {"jobPlan": null}})");
  ASSERT_TRUE(eventually([&] { return get(worker_nodes(), "reindex-part-0-a").is_null(); }));
  for (const auto& write : test::must(audit.writes({.user = "modest"}))) {
    EXPECT_NE(write.status, 403) << write.verb << ' ' << write.resource;
  }
}

TEST_F(CarbonJob, counts_finished_workers_as_successes_and_failed_ones_as_dead) {
  for (const char* name : {"good", "bad"}) {
    entry(name)["spec"] = worker_plan("index:1", "Never");
    entry(name)["spec"]["recoverStrategy"] = "notRecover";
  }
  ASSERT_TRUE(applies("InProgress"));
  ASSERT_TRUE(becomes(worker_nodes(), "good-a", "Running"));
  ASSERT_TRUE(becomes(worker_nodes(), "bad-a", "Running"));
  end_pod(pod_of("good-a"), "Succeeded");
  end_pod(pod_of("bad-a"), "Failed");
  ASSERT_TRUE(eventually([&] { return counts() == Counts{2, 2, 1, 1}; }));
  EXPECT_EQ(state(carbon_jobs(), "j"), "WorkersDead");

  entry("bad")["spec"] = worker_plan("index:2", "Never");
  ASSERT_TRUE(applies("InProgress"));
  ASSERT_TRUE(becomes(worker_nodes(), "bad-a", "Running"));
  end_pod(pod_of("bad-a"), "Succeeded");
  ASSERT_TRUE(becomes(carbon_jobs(), "j", "Complete"));
  EXPECT_EQ(pods_created(), 3);
}

TEST_F(CarbonJob, an_invalid_spec_touches_no_worker_and_idle_fields_are_named) {
  entry("one")["spec"] = worker_plan("index:1");
  entry("one")["spec"]["toDelete"] = true;
  spec["checksum"] = "41";
  ASSERT_TRUE(applies());
  EXPECT_TRUE(
      condition_of("FieldsIgnored").get("message").string_or().ends_with("checksum, toDelete"));
  const auto before = restarts();

  spec["jobPlan"]["workerNodes"].erase("one");
  entry("Not_A_Name")["spec"] = worker_plan("index:1");
  ASSERT_TRUE(applies("InvalidSpec"));
  EXPECT_NE(condition_of("SpecValid").dump().find("Not_A_Name"), std::string::npos);
  EXPECT_EQ(state(worker_nodes(), "one-a"), "Complete");
  EXPECT_EQ(restarts(), before);
}

TEST_F(CarbonJob, leaves_alone_a_worker_that_only_has_the_name_it_wants) {
  put(worker_nodes(), "one-a", worker_plan("other:1"));
  for (const char* name : {"one", "two"}) entry(name)["spec"] = worker_plan("index:1");
  ASSERT_TRUE(applies("WriteRefused"));
  ASSERT_TRUE(becomes(worker_nodes(), "two-a", "Complete"));
  ASSERT_TRUE(becomes(worker_nodes(), "one-a", "Complete"));
  EXPECT_EQ(count("other:1"), 1);
}

TEST_F(CarbonJob, takes_back_its_orphans_and_drains_them_when_it_is_deleted) {
  await_garbage_collector();
  entry("one")["spec"] = worker_plan("index:1");
  entry("one")["spec"]["drainDelaySeconds"] = 3600;
  ASSERT_TRUE(applies());
  const auto before = restarts();
  kubectl({"delete", "carbonjob", "j", "--cascade=orphan"});
  ASSERT_TRUE(applies());

  kubectl({"delete", "carbonjob", "j"});
  ASSERT_TRUE(eventually(
      [&] { return get(worker_nodes(), "one-a").get("status")["allocStatus"] == "OFFLINING"; }));
  EXPECT_EQ(restarts(), before);
  merge(worker_nodes(), "one-a", R"({"spec": {"drainDelaySeconds": 0}})");
  ASSERT_TRUE(eventually([&] { return get(worker_nodes(), "one-a").is_null(); }));
  EXPECT_TRUE(pods().empty());
}

TEST_F(CarbonJob, dying_after_any_write_makes_no_extra_pod_and_restarts_one_once) {
  const auto limps = [&] {
    put(carbon_jobs(), "j", spec);
    return limp_until([&] { return state(carbon_jobs(), "j") == "Complete"; });
  };
  entry("one")["spec"] = worker_plan("index:1");
  EXPECT_GT(limps(), 2);
  const auto before = restarts();
  container_of(entry("one")["spec"])["image"] = "index:2";
  EXPECT_GT(limps(), 2);
  EXPECT_EQ(restarts(), restarted(before, 1));

  entry("one")["spec"]["template"]["spec"]["hostname"] = "changed";
  EXPECT_GT(limps(), 2);
  EXPECT_EQ(pods().size(), 1);
  EXPECT_EQ(pods_created(), 2);
  EXPECT_TRUE(a_restart_writes_nothing());

  spec = Json::object({{"checksum", "empty"}});
  limps();
  EXPECT_TRUE(pods().empty());
}

}  // namespace
}  // namespace keelson::rollout
