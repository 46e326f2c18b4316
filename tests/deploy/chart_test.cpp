#include <filesystem>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>
#include <keelson/core/yaml.h>
#include <keelson/sandbox/programs.h>

#include "deploy/helm.h"
#include "support/cluster.h"

// What the chart renders, without a cluster.
namespace keelson::test::deploy::chart {
namespace {

using testing::HasSubstr;
using testing::IsSupersetOf;

constexpr const char* everything =
    "--set=image.repository=keelson,sync.enabled=true,sync.cluster=default,hub.enabled=true";

Json render(const std::string& values) {
  return objects_in(succeeded(helm({"template", "keelson", "deploy", everything, "-f-"}, values)));
}

Json yaml(std::string_view text) { return must(parse_yaml_document(text)); }

const Json& pod_of(const Json& objects, const std::string& deployment) {
  return objects["Deployment/" + deployment]["spec"]["template"]["spec"];
}

void expect_same_objects(const Json& actual, const Json& expected) {
  EXPECT_EQ(actual.size(), expected.size());
  for (const auto& [id, object] : expected.members()) EXPECT_EQ(actual[id], object) << id;
}

TEST(Chart, passes_helms_linter_and_has_the_programs_version) {
  succeeded(helm({"lint", "--strict", "deploy", everything}));
  const Json chart = yaml(must(read_file("deploy/Chart.yaml")));
  EXPECT_EQ(chart["version"], chart["appVersion"]);
  EXPECT_THAT(succeeded(must(run_process({built_program("keelson"), {"--version"}}))),
              HasSubstr(std::string(chart["appVersion"].string_or("none"))));
}

TEST(Chart, the_plain_manifests_are_what_it_renders_for_the_image_that_kustomize_is_given) {
  SCOPED_TRACE("scripts/manifests writes them anew");
  const std::filesystem::path overlay = testing::TempDir() + "keelson-overlay-" + random_suffix();
  std::filesystem::create_directory(overlay);
  std::filesystem::copy("deploy/manifests", overlay / "base");
  must(write_file(overlay / "kustomization.yaml", R"({resources: [base],
      images: [{name: keelson, newName: "example.com:5000/keelson", newTag: "7"}]})"));
  const Output built =
      must(run_process({must(sandbox::find_cluster_program("kubectl")), {"kustomize", overlay}}));
  std::filesystem::remove_all(overlay);
  expect_same_objects(
      objects_in(succeeded(built)),
      objects_in(succeeded(
          helm({"template", "keelson", "deploy", everything,
                "--set=crds.install=false,hub.createNamespace=false",
                "--set=image.repository=example.com:5000/keelson", "--set-string=image.tag=7"}))));
}

TEST(Chart, its_definitions_are_the_programs_and_are_never_deleted) {
  Json definitions;
  const Json all = render("{}");
  for (auto [id, object] : all.members()) {
    if (object["kind"] != "CustomResourceDefinition") continue;
    EXPECT_EQ(object["metadata"]["annotations"]["helm.sh/resource-policy"], "keep") << id;
    object["metadata"].erase("annotations");
    definitions[id] = object;
  }
  const Command print{built_program("keelson"), {"install", "--print"}};
  expect_same_objects(definitions, objects_in(succeeded(must(run_process(print)))));
}

TEST(Chart, every_deployment_has_two_replicas_a_budget_probes_limits_and_a_read_only_root) {
  const Json all = render("{}");
  for (const std::string name : {"keelson/keelson-rollout", "keelson/keelson-etcd",
                                 "keelson/keelson-sync", "keelson-edge/keelson-edge-hub"}) {
    SCOPED_TRACE(name);
    const Json& spec = all["Deployment/" + name]["spec"];
    EXPECT_EQ(spec["replicas"], 2);
    EXPECT_EQ(all["PodDisruptionBudget/" + name]["spec"]["selector"], spec["selector"]);
    const Json& pod = pod_of(all, name);
    EXPECT_EQ(pod["topologySpreadConstraints"][0]["labelSelector"], spec["selector"]);
    const Json& container = pod["containers"][0];
    for (const char* probe : {"startupProbe", "livenessProbe", "readinessProbe"}) {
      EXPECT_TRUE(container[probe].contains("httpGet")) << probe;
    }
    EXPECT_EQ(container["resources"]["requests"].size(), 2U);
    EXPECT_EQ(container["resources"]["limits"].size(), 2U);
    EXPECT_EQ(container["securityContext"]["readOnlyRootFilesystem"], true);
  }
}

TEST(Chart, a_part_replaces_the_settings_of_its_component_and_that_the_common_ones) {
  const Json all = render(R"(
common: {nodeSelector: {pool: system}, priorityClassName: high}
rollout:
  namespaces: [a, "1"]
  selector: team=x
  replicas: 3
  parts:
    gold: {selector: tier=gold, nodeSelector: {}, extraArgs: [--lease-duration=30s]}
    rest: {selector: tier!=gold, replicas: 0}
sync: {secrets: true, namespace: a, extraKinds: [{apiGroup: x.io, resources: [ys], clusterScoped: true}]}
)");
  EXPECT_FALSE(all.contains("Deployment/keelson/keelson-rollout"));
  EXPECT_EQ(all["Deployment/keelson/keelson-rollout-gold"]["spec"]["replicas"], 3);
  EXPECT_EQ(all["Deployment/keelson/keelson-rollout-rest"]["spec"]["replicas"], 0);
  const Json& gold = pod_of(all, "keelson/keelson-rollout-gold");
  EXPECT_FALSE(gold.contains("nodeSelector"));
  EXPECT_EQ(gold["priorityClassName"], "high");
  EXPECT_EQ(pod_of(all, "keelson/keelson-rollout-rest")["nodeSelector"], yaml("pool: system"));
  EXPECT_THAT(gold["containers"][0]["args"].items(),
              IsSupersetOf<Json>({"--lease=keelson/keelson-rollout-gold", "--namespaces=a,1",
                                  "--selector=team=x,tier=gold", "--lease-duration=30s"}));
  EXPECT_TRUE(all.contains("Role/1/keelson:keelson-rollout-gold"));
  EXPECT_EQ(all["ClusterRole//keelson:keelson-rollout-gold"]["rules"],
            yaml(R"([{apiGroups: [""], resources: [nodes], verbs: [list, watch]}])"));
  EXPECT_THAT(all["Role/a/keelson:keelson-sync"].dump(), HasSubstr(R"("secrets")"));
  EXPECT_THAT(all["ClusterRole//keelson:keelson-sync"].dump(), HasSubstr(R"("ys")"));
}

TEST(Chart, prometheus_and_grafana_get_the_shipped_files_unchanged) {
  const Json all = render("monitoring: {monitor: PodMonitor, alerts: true, dashboard: true}");
  EXPECT_EQ(all["PrometheusRule/keelson/keelson"]["spec"],
            yaml(must(read_file("deploy/monitoring/alerts.yaml"))));
  EXPECT_EQ(all["ConfigMap/keelson/keelson-dashboard"]["data"]["keelson.json"],
            must(read_file("deploy/monitoring/dashboard.json")));
  const Json& monitor = all["PodMonitor/keelson/keelson"]["spec"];
  EXPECT_EQ(monitor["namespaceSelector"]["matchNames"], yaml("[keelson, keelson-edge]"));
  EXPECT_EQ(monitor["podMetricsEndpoints"][0]["port"],
            pod_of(all, "keelson/keelson-sync")["containers"][0]["ports"][0]["name"]);
}

TEST(Chart, bad_values_are_refused_with_their_name) {
  for (const auto& [values, complaint] : std::vector<std::pair<std::string, std::string>>{
           {"image.repository=", "Build the image with scripts/image"},
           {"image.repository=example.com/keelson:1", "Move that to image.tag"},
           {"rollout.replcas=3", "replcas"},
           {"etcd.namespaces={Shop}", "/etcd/namespaces/0"},
           {"hub.resources.limits.memory=1GB", "/hub/resources/limits/memory"},
           {"sync.cluster=", "sync.cluster is not set"},
           {"sync.store.url=postgres://db", "'url'"},
           {"rollout.parts.a.namespaces={x},rollout.parts.b.selector=y",
            "a and b would manage the same objects"}}) {
    const Output refused = helm({"template", "keelson", "deploy", everything, "--set=" + values});
    EXPECT_FALSE(refused.status.ok()) << values;
    EXPECT_THAT(refused.err, HasSubstr(complaint));
  }
}

}  // namespace
}  // namespace keelson::test::deploy::chart
