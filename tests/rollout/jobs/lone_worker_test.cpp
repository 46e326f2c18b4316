#include <keelson/runtime/conditions.h>

#include "job_fixture.h"
#include "rollout/data/programs.h"

namespace keelson::rollout {
namespace {

using test::eventually;

class LoneWorker : public JobFixture {
 protected:
  testing::AssertionResult applies(std::string_view reason = "Complete") {
    if (!controller) controller = start_controller();
    put(worker_nodes(), "w", plan);
    return becomes(worker_nodes(), "w", reason);
  }
  Json status() const { return get(worker_nodes(), "w").get("status"); }
  std::string pod_name() const { return std::string(status().get("entityName").string_or()); }
  Json pod() const { return get(core::v1::Pod::resource(), pod_name()); }
  Json gate() const { return find_condition(pod().get("status"), serving_gate); }

  // Keelson's writes to pods, in order.
  std::vector<std::string> pod_writes(const sandbox::AuditLog& log) const {
    std::vector<std::string> texts;
    for (const auto& write : test::must(log.writes({.user = "keelson", .ns = ns()}))) {
      if (write.resource.starts_with("pods") && write.status < 300) {
        texts.push_back(write.verb + " " + write.resource);
      }
    }
    return texts;
  }

  Json plan = worker_plan("index:1");
};

using Texts = std::vector<std::string>;

TEST_F(LoneWorker, changes_in_place_and_drains_only_for_a_restart) {
  container_of(plan)["resources"]["limits"]["cpu"] = "100m";
  ASSERT_TRUE(applies());
  EXPECT_EQ(status().get("serviceStatus"), "SVT_AVAILABLE");
  const auto before = restarts();
  ASSERT_EQ(before.size(), 1);

  plan["drainDelaySeconds"] = 3600;
  plan["template"]["metadata"]["labels"]["tier"] = "gold";
  container_of(plan)["resources"]["limits"]["cpu"] = "200m";
  ASSERT_TRUE(applies());
  const Json resized = pod();
  EXPECT_EQ(resized["metadata"]["labels"]["tier"], "gold");
  EXPECT_EQ(resized["status"]["containerStatuses"].items().at(0)["resources"]["limits"]["cpu"],
            "200m");

  container_of(plan)["image"] = "index:2";
  ASSERT_TRUE(applies("Draining"));
  container_of(plan)["image"] = "index:1";
  ASSERT_TRUE(applies());
  EXPECT_EQ(restarts(), before);

  plan["drainDelaySeconds"] = 0;
  container_of(plan)["image"] = "index:2";
  ASSERT_TRUE(applies());
  EXPECT_EQ(restarts(), restarted(before, 1));
  EXPECT_TRUE(a_restart_writes_nothing());
}

TEST_F(LoneWorker, keeps_its_pod_until_a_replacement_is_ready) {
  ASSERT_TRUE(applies());
  const std::string first = pod_name();
  plan["template"]["spec"]["hostname"] = "changed";
  plan["template"]["metadata"]["annotations"][sandbox::annotations::pull_error] = "index:2";
  container_of(plan)["image"] = "index:2";
  ASSERT_TRUE(applies("Replacing"));
  ASSERT_TRUE(eventually([&] { return status().dump().find("Pull") != std::string::npos; }));
  EXPECT_EQ(pod_name(), first);
  EXPECT_EQ(gate().get("status"), "True");

  container_of(plan)["image"] = "index:3";
  ASSERT_TRUE(applies());
  EXPECT_NE(pod_name(), first);
  EXPECT_EQ(pods("app.c2.io/worker-role=current").size(), 1);
  EXPECT_EQ(count("index:3"), 1);
  EXPECT_EQ(pods_created(), 2);
}

TEST_F(LoneWorker, a_template_that_the_server_refuses_costs_no_pod) {
  plan["recoverStrategy"] = "directRelease";
  ASSERT_TRUE(applies());
  const auto before = restarts();
  plan["template"]["spec"]["hostname"] = "Not A Name";
  ASSERT_TRUE(applies("WriteRefused"));
  EXPECT_NE(status().dump().find("spec.hostname"), std::string::npos);
  EXPECT_EQ(gate().get("status"), "True");
  plan["template"]["spec"].erase("hostname");
  ASSERT_TRUE(applies());
  EXPECT_EQ(restarts(), before);
}

TEST_F(LoneWorker, offline_runs_out_of_routing_and_is_complete_only_once_its_gate_has_moved) {
  plan["online"] = false;
  ASSERT_TRUE(applies());
  EXPECT_EQ(gate().get("reason"), "Offline");
  controller.reset();
  for (const bool online : {true, false}) {
    plan["online"] = online;
    put(worker_nodes(), "w", plan);
    limp_until([&] { return state(worker_nodes(), "w") == "Complete"; });
    EXPECT_EQ(gate().get("reason"), online ? "Serving" : "Offline");
  }
}

TEST_F(LoneWorker, a_reclaimed_one_moves_to_another_node_new_before_old) {
  plan["recoverStrategy"] = "notRecover";
  ASSERT_TRUE(applies());
  const Json before = pod();
  const sandbox::AuditLog log = audit.from_now();
  merge(worker_nodes(), "w", R"({"spec": {"reclaim": true}})");
  ASSERT_TRUE(becomes(worker_nodes(), "w", "Complete"));
  EXPECT_NE(pod().get("spec")["nodeName"], before["spec"]["nodeName"]);
  EXPECT_FALSE(get(worker_nodes(), "w").get("spec").contains("reclaim"));
  // Made, opened, promoted; then the old one closed and deleted.
  EXPECT_EQ(pod_writes(log), (Texts{"create pods", "patch pods/status", "patch pods",
                                    "patch pods/status", "delete pods"}));
}

TEST_F(LoneWorker, an_evicted_one_is_published_again_at_its_new_address) {
  kubectl({"apply", "-f", "-"}, R"(
apiVersion: v1
kind: Service
metadata: {name: w}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: carbon.taobao.com/v1
kind: ServicePublisher
metadata: {name: w, finalizers: [carbon.taobao.com/service-finalizer]}
spec: {serviceName: w, selector: {worker-version-hash: w}}
)");
  const auto is_published = [&] {
    return get(service_publishers(), "w").get("status")["ips"] == Json::array({status().get("ip")});
  };
  ASSERT_TRUE(applies());
  ASSERT_TRUE(eventually(is_published));
  const Json first = status().get("ip");
  put(worker_node_evictions(), "e",
      Json::parse(R"({"workerNodes": [{"workerNodeId": "w"}]})").value());
  ASSERT_TRUE(eventually([&] { return get(worker_node_evictions(), "e").is_null(); }));
  ASSERT_TRUE(becomes(worker_nodes(), "w", "Complete"));
  EXPECT_NE(status().get("ip"), first);
  EXPECT_TRUE(eventually(is_published));
  EXPECT_EQ(pods_created(), 2);
  EXPECT_TRUE(eventually(
      [&] { return !get(service_publishers(), "w").get("metadata").contains("finalizers"); }));
}

TEST_F(LoneWorker, one_that_is_never_ready_gets_a_backup_which_goes_if_it_recovers) {
  plan["template"]["metadata"]["annotations"][sandbox::annotations::never_ready] = "true";
  plan["workerReadyTimeout"] = 1;
  ASSERT_TRUE(applies("Replacing"));
  EXPECT_EQ(status().get("badReason"), 5);
  const std::string first = pod_name();
  plan["workerReadyTimeout"] = 3600;
  ASSERT_TRUE(applies("Replacing"));
  ASSERT_TRUE(eventually([&] { return pods().size() == 2; }));
  kubectl({"annotate", "pod", first, std::string(sandbox::annotations::never_ready) + "-"});
  ASSERT_TRUE(becomes(worker_nodes(), "w", "Complete"));
  EXPECT_EQ(pod_name(), first);
  EXPECT_EQ(pods().size(), 1);
}

TEST_F(LoneWorker, its_quota_of_dead_pods_outlasts_the_controller) {
  plan["brokenRecoverQuotaConfig"] = Json::object({{"maxFailedCount", 1}, {"timeWindow", 3600}});
  ASSERT_TRUE(applies());
  const Json first = status().get("entityUid");
  controller.reset();
  end_pod(pod_name(), "Failed");
  limp_until([&] {
    return status().get("entityUid") != first && state(worker_nodes(), "w") == "Complete";
  });
  end_pod(pod_name(), "Failed");
  ASSERT_TRUE(applies("RecoveryQuotaSpent"));
  EXPECT_EQ(status().get("healthStatus"), "HT_DEAD");
  EXPECT_EQ(pods_created(), 2);
}

TEST_F(LoneWorker, a_deleted_pod_comes_back_unless_it_is_not_to_recover) {
  ASSERT_TRUE(applies());
  kubectl({"delete", "pod", pod_name(), "--wait=false"});
  ASSERT_TRUE(eventually([&] { return pods_created() == 2; }));
  plan["recoverStrategy"] = "notRecover";
  ASSERT_TRUE(applies());
  kubectl({"delete", "pod", pod_name()});
  ASSERT_TRUE(becomes(worker_nodes(), "w", "Lost"));
  EXPECT_TRUE(pods().empty());
}

TEST_F(LoneWorker, finished_work_runs_again_only_for_a_new_spec) {
  plan = worker_plan("index:1", "Never");
  ASSERT_TRUE(applies("Running"));
  end_pod(pod_name(), "Succeeded");
  ASSERT_TRUE(becomes(worker_nodes(), "w", "Succeeded"));
  kubectl({"delete", "pod", pod_name()});
  plan["template"]["spec"]["hostPID"] = false;
  plan["template"]["metadata"]["labels"]["tier"] = "gold";
  ASSERT_TRUE(applies("Succeeded"));
  EXPECT_TRUE(a_restart_writes_nothing());
  EXPECT_EQ(pods_created(), 1);

  plan["signature"] = "tomorrow";
  ASSERT_TRUE(applies("Running"));
  EXPECT_EQ(pods_created(), 2);
}

TEST_F(LoneWorker, opens_only_once_the_program_has_its_data) {
  PodPrograms programs(test::client(), ns());
  plan["template"]["metadata"]["annotations"][sandbox::annotations::loopback] = "true";
  plan["healthCheckerConfig"] =
      Json::object({{"type", "AdvanceLv7Health"},
                    {"lv7Config", Json::object({{"path", "/target"}, {"port", programs.port()}})}});
  plan["signature"] = "1";
  plan["customInfo"] = "a";
  ASSERT_TRUE(applies());
  const auto before = restarts();
  plan["signature"] = "2";
  plan["customInfo"] = "b";
  ASSERT_TRUE(applies());
  EXPECT_EQ(programs.loaded(), (std::map<std::string, int>{{"2 b", 1}}));
  EXPECT_EQ(status().get("healthCondition")["metas"]["signature"], "2");
  for (const auto& heard : programs.heard()) EXPECT_FALSE(heard.switched_while_routed);
  EXPECT_EQ(restarts(), before);

  // A container that restarts has lost its data.
  const std::string crash(sandbox::annotations::crash_loop);
  kubectl({"annotate", "pod", pod_name(), crash + "=true"});
  ASSERT_TRUE(eventually([&] { return gate().get("reason") == "Draining"; }));
  kubectl({"annotate", "pod", pod_name(), crash + "-"});
  ASSERT_TRUE(eventually([&] { return gate().get("reason") == "Serving"; }));

  plan["healthCheckerConfig"].erase("lv7Config");
  ASSERT_TRUE(applies("InvalidSpec"));
}

TEST_F(LoneWorker, a_released_one_drains_and_then_goes) {
  for (const char* field : {"releasing", "toDelete"}) {
    plan["drainDelaySeconds"] = 3600;
    plan.erase("releasing");
    ASSERT_TRUE(applies());
    plan[field] = true;
    ASSERT_TRUE(applies("Releasing"));
    ASSERT_TRUE(eventually([&] { return gate().get("reason") == "Draining"; }));
    EXPECT_FALSE(pod().get("metadata").contains("deletionTimestamp"));
    merge(worker_nodes(), "w", R"({"spec": {"drainDelaySeconds": 0}})");
    ASSERT_TRUE(eventually([&] { return get(worker_nodes(), "w").is_null(); }));
    EXPECT_TRUE(pods().empty());
  }
}

TEST_F(LoneWorker, an_orphaning_delete_leaves_its_pod_in_service) {
  ASSERT_TRUE(applies());
  const std::string name = pod_name();
  kubectl({"delete", "workernode", "w", "--cascade=orphan"});
  const Json left = get(core::v1::Pod::resource(), name);
  EXPECT_TRUE(condition_is_true(left["status"], serving_gate));
  EXPECT_FALSE(left["metadata"].contains("deletionTimestamp"));
}

}  // namespace
}  // namespace keelson::rollout
