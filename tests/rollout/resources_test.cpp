// The kinds as users meet them, through kubectl.

#include <gmock/gmock.h>

#include "fixture.h"
#include "rollout/compressed.h"

namespace keelson::rollout {
namespace {

using test::eventually;
using testing::HasSubstr;

class Resources : public RolloutTest {
 protected:
  std::string message(std::string_view type, std::string_view target = "shardgroup/g") const {
    return std::string(condition(type, target).get("message").string_or());
  }
};

TEST_F(Resources, the_examples_run_scale_and_print_their_columns) {
  controller = start_controller();
  kubectl({"apply", "-f", "examples/shardgroup.yaml", "-f", "examples/rollingset.yaml"});
  kubectl({"wait", "--for=condition=Complete", "--timeout=90s", "shardgroup/index",
           "rollingset/ranker"});
  EXPECT_THAT(kubectl({"get", "sg"}),
              testing::ContainsRegex("index +15 +15 +15 +100 +80 +Complete"));
  EXPECT_TRUE(eventually([&] {
    return testing::Value(
        kubectl({"get", "wn", "-l", "rs-version-hash=index.b"}),
        testing::ContainsRegex("(index.b-[0-9a-f]{8}-a .* Running +Complete .*){5}"));
  }));

  kubectl({"scale", "rollingset/ranker", "rollingset/index.b", "--replicas=6"});
  for (const char* set : {"ranker", "index.b"}) {
    EXPECT_TRUE(reaches("Complete", std::string("rollingset/") + set));
    EXPECT_EQ(pods(std::string("rs-version-hash=") + set).size(), 6);
  }
  EXPECT_EQ(pods("app=ranker").size(), 6);

  kubectl({"delete", "shardgroup/index", "rollingset/ranker"});
  EXPECT_TRUE(eventually(
      [&] { return kubectl({"get", "keelson,pods,controllerrevisions", "-o", "name"}).empty(); }));
}

TEST_F(Resources, a_shard_keeps_a_direct_scale_until_the_group_changes_its_number) {
  deploy(group_manifest({{"a", 2}}, 1));
  observer.reset();
  kubectl({"patch", "rollingset/g.a", "--type=merge", "-p",
           R"({"spec": {"replicas": 3, "minReadySeconds": 99}})"});
  roll("index:2");
  ASSERT_TRUE(eventually([&] { return count("index:2") == 3; }));
  EXPECT_TRUE(
      eventually([&] { return read("rollingset/g.a").get("spec")["minReadySeconds"] == 0; }));
  group["spec"]["shardTemplates"]["a"]["shardSpec"]["replicas"] = 1;
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(pods().size(), 1);
}

TEST_F(Resources, the_schema_refuses_mistakes_on_apply) {
  for (const auto& [field, value] : {std::pair<const char*, Json>("latestPercent", 101),
                                     {"maxUnavailable", "20"},
                                     {"maxUnavailable", "120%"},
                                     {"maxSurge", -1},
                                     {"strategy", "recreate"},
                                     {"latestPrecent", 100},
                                     {"shardTemplates", Json::object({{"a", Json::object()}})}}) {
    Json manifest = group_manifest({{"a", 1}});
    manifest["spec"][field] = value;
    const auto applied = test::client().api(shard_groups(), ns()).apply(manifest);
    ASSERT_FALSE(applied) << field;
    EXPECT_THAT(applied.error().message, HasSubstr(field));
  }
}

TEST_F(Resources, an_invalid_spec_is_reported_leaves_pods_alone_and_still_replaces_lost_ones) {
  deploy(group_manifest({{"a", 4}}));
  const Json good = group;
  const auto before = restarts();
  const std::vector<std::pair<std::string, std::function<void()>>> mistakes{
      {"restartPolicy",
       [&] { edit_templates(group, [](Json& pod) { pod["spec"]["restartPolicy"] = "Often"; }); }},
      {"hostNetwrk",
       [&] { edit_templates(group, [](Json& pod) { pod["spec"]["hostNetwrk"] = true; }); }},
      {"Not_A_Name",
       [&] {
         group["spec"]["shardTemplates"]["Not_A_Name"] = good["spec"]["shardTemplates"]["a"];
       }},
      {"shardTemplates", [&] { group["spec"].erase("shardTemplates"); }}};
  for (const auto& [cause, make] : mistakes) {
    group = good;
    make();
    apply();
    ASSERT_TRUE(reaches("InvalidSpec")) << cause;
    EXPECT_THAT(message("SpecValid"), HasSubstr(cause));
    EXPECT_EQ(restarts(), before);
  }
  const auto lost = pods().front();
  observer->exempt(std::string(lost.name()));
  kubectl({"delete", "pod", std::string(lost.name())});
  EXPECT_TRUE(eventually([&] {
    return observer->report().complete({.shards = {{"g.a", 4}}}, full_image("index:1"));
  }));
  group = good;
  roll("index:2");
  EXPECT_TRUE(completes_on("index:2"));
}

TEST_F(Resources, without_latest_percent_a_change_is_held_and_a_condition_says_so) {
  Json manifest = group_manifest({{"a", 2}}, 1);
  manifest["spec"].erase("latestPercent");
  deploy(manifest);
  EXPECT_THAT(message("Held"), HasSubstr("latestPercent"));
  roll("index:2");
  ASSERT_TRUE(reaches("LatestPercentUnset"));
  EXPECT_EQ(count("index:2"), 0);
  group["spec"]["latestPercent"] = 100;
  apply();
  EXPECT_TRUE(completes_on("index:2"));
  EXPECT_TRUE(condition("Held").is_null());
}

TEST_F(Resources, a_kube_sharding_manifest_runs_as_written_and_idle_fields_are_named) {
  controller = start_controller();
  kubectl({"apply", "-f", "-"}, R"(
apiVersion: carbon.taobao.com/v1
kind: RollingSet
metadata: {name: ranker}
spec:
  replicas: 1
  minReadySeconds: 0
  customInfo: '{"path":"/models/41"}'
  online: true
  scaleConfig: {enable: true}
  healthCheckerConfig: {type: DefaultHealth}
  template:
    spec:
      cpusetMode: share
      containers:
      - name: main
        image: example.com/ranker:1.4
        configs: {stopGracePeriod: 5}
        resources: {requests: {cpu: 10m}, limits: {cpu: 20m}}
)");
  ASSERT_TRUE(reaches("Complete", "rollingset/ranker"));
  EXPECT_THAT(message("FieldsIgnored", "rollingset/ranker"),
              testing::EndsWith(": scaleConfig, template configs, template cpusetMode"));
  EXPECT_EQ(kubectl({"get", "pods", "-o",
                     "jsonpath={..spec.hostNetwork}{..spec.containers[0].resources.requests.cpu}"}),
            "10m");
}

TEST_F(Resources, compressed_shards_and_long_names_work) {
  controller = start_controller();
  const std::string key(80, 'k');
  group = group_manifest({{key, 2}}, 1);
  Json& spec = group["spec"];
  spec["compressedShardTemplates"] = test::must(compress_field(spec["shardTemplates"].dump()));
  spec.erase("shardTemplates");
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(pods("rs-version-hash=" + label_value("g." + key)).size(), 2);
}

TEST_F(Resources, a_spent_quota_is_reported_and_creation_goes_on_when_it_is_raised) {
  create_quota("pods", "pods=2");
  controller = start_controller();
  group = group_manifest({{"a", 4}});
  apply();
  EXPECT_TRUE(eventually([&] {
    const Json progress = condition("Progressing");
    return progress["reason"] == "WriteRefused" &&
           progress["message"].string_or().find("exceeded quota") != std::string::npos;
  }));
  kubectl({"delete", "quota", "pods"});
  EXPECT_TRUE(reaches("Complete"));
}

TEST_F(Resources, one_shards_refused_pods_hold_up_no_other_shard_and_reach_the_deadline) {
  create_quota("cpu", "requests.cpu=1");
  Json manifest = group_manifest({{"a", 12}, {"b", 2}}, "100%");
  const auto request = [](const char* cpu) {
    return Json::object({{"requests", Json::object({{"cpu", cpu}})}});
  };
  edit_templates(manifest,
                 [&](Json& pod) { pod["spec"]["containers"][0]["resources"] = request("10m"); });
  deploy(manifest);
  group["spec"]["processMatchTimeout"] = 2;
  group["spec"]["shardTemplates"]["a"]["shardSpec"]["template"]["spec"]["containers"][0]
       ["resources"] = request("2");
  shard()["template"]["spec"]["hostname"] = "replaced";
  apply();
  ASSERT_TRUE(eventually([&] {
    return testing::Value(message("Progressing"),
                          testing::ContainsRegex("no progress.*exceeded quota"));
  }));
  kubectl({"delete", "pods", "-l", "rs-version-hash=g.b"});
  EXPECT_TRUE(eventually([&] { return count("index:1", "b") == 2; }));
}

TEST_F(Resources, a_webhook_that_is_down_is_no_invalid_spec) {
  deploy(group_manifest({{"a", 2}}, 1));
  kubectl({"create", "-f", "-"}, R"(
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: down}
webhooks:
- name: down.keelson.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {namespace: default, name: missing}}
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: )" +
                                     ns() + "}}");
  ASSERT_TRUE(eventually([&] {
    return !test::kubectl({"-n", ns(), "run", "x", "--image=x", "--dry-run=server"}).status.ok();
  }));
  roll("index:2");
  EXPECT_TRUE(reaches("WriteRefused"));
  EXPECT_EQ(condition("SpecValid").get("status"), "Unknown");
  kubectl({"delete", "validatingwebhookconfiguration", "down"});
  EXPECT_TRUE(completes_on("index:2"));
}

TEST_F(Resources, a_pod_that_loses_its_label_is_released_and_replaced) {
  deploy(group_manifest({{"a", 2}}, 1));
  observer.reset();
  const auto pod = pods().front();
  const std::string name(pod.name());
  kubectl({"label", "pod", name, "rs-version-hash-"});
  EXPECT_TRUE(eventually([&] {
    return kubectl({"get", "pod", name, "-o", "jsonpath={.metadata.ownerReferences}"}).empty() &&
           count("index:1", "a") == 2;
  }));
  EXPECT_TRUE(test::consistently([&] { return pods().size() == 3; }));
}

TEST_F(Resources, a_new_group_is_not_available_until_every_shard_is) {
  controller = start_controller();
  group =
      group_manifest({{"a", 2}, {"b", 2}}, 1, 0, {{sandbox::annotations::pull_error, "index:2"}});
  set_image(group, "index:2", "b");
  apply();
  ASSERT_TRUE(eventually([&] { return read().get("status")["readyReplicas"] == 2; }));
  EXPECT_EQ(read().get("status")["capacityPercent"], 0);
  EXPECT_EQ(condition("Available").get("status"), "False");
  roll("index:1");
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(condition("Available").get("status"), "True");
}

TEST_F(Resources, the_role_in_deploy_is_enough_for_a_whole_life) {
  kubectl({"apply", "-f", "deploy/role.yaml"});
  kubectl({"create", "clusterrolebinding", ns(), "--clusterrole=keelson-rollout", "--user=modest"});
  const sandbox::AuditLog log = test::cluster().audit_log().from_now();
  Command command = test::program("keelson", {"run", "-n", ns()});
  command.environment["KUBECONFIG"] = test::must(test::cluster().add_user("modest"));
  ASSERT_TRUE(eventually([&] {
    return test::kubectl({"auth", "can-i", "list", "nodes", "--as=modest"}).status.ok();
  }));
  controller = test::must(Process::start(command));
  deploy(group_manifest({{"a", 2}, {"b", 2}}, 1));
  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  observer.reset();
  group["spec"]["shardTemplates"].erase("b");
  edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "changed"; });
  apply();
  ASSERT_TRUE(reaches("Complete"));
  const auto writes = test::must(log.writes({.user = "modest"}));
  EXPECT_GT(writes.size(), 30);
  for (const auto& write : writes)
    EXPECT_NE(write.status, 403) << write.verb << ' ' << write.resource;
}

}  // namespace
}  // namespace keelson::rollout
