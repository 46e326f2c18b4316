#include <keelson/core/file.h>
#include <keelson/scheduler/containers.h>
#include <keelson/scheduler/version.h>

#include "samples.h"

namespace keelson::scheduler {
namespace {

template <class T>
Json through(const Json& manifest) {
  return to_manifest(must(from_manifest<T>(manifest)));
}

std::vector<Json> every_field() {
  return must(parse_manifest(must(read_file("tests/scheduler/model/data/every_field.yaml"))));
}

TEST(Manifest, every_field_of_every_kind_survives_the_model) {
  const std::vector<Json> all = every_field();
  ASSERT_EQ(all.size(), kinds.size());
  const std::array first{through<Node>, through<Namespace>, through<Config>, through<Service>,
                         through<Pod>};
  for (std::size_t i = 0; i < all.size(); ++i) {
    EXPECT_EQ((i < first.size() ? first.at(i) : through<Workload>)(all[i]), all[i]);
  }
}

TEST(Manifest, amounts_have_explicit_units_and_bytes_are_decoded) {
  const std::vector<Json> all = every_field();
  const Resources asked = must(from_manifest<Pod>(all[4])).spec.containers[0].requests;
  EXPECT_EQ(asked.cpu_millis, 500);
  EXPECT_EQ(asked.memory_bytes, 64 << 20);
  const Config config = must(from_manifest<Config>(all[2]));
  EXPECT_EQ(config.binary_data.at("c"), std::string("\0\xff", 2));
  EXPECT_EQ(config.reserved.at("x"), "y");
  EXPECT_EQ(yaml(config.metadata.yaml()), all[2]);
}

TEST(Manifest, a_value_of_the_wrong_type_is_refused_with_its_path) {
  for (const auto& [text, complaint] : std::initializer_list<std::pair<const char*, const char*>>{
           {"{spec: {containers: [{}, {env: [{name: A, value: 1}]}]}}",
            "spec.containers[1].env[0].value must be a string"},
           {"{spec: {containers: {}}}", "spec.containers must be a list"},
           {"{spec: 3}", "spec must be an object"},
           {"{spec: {priority: 1.5}}", "spec.priority must be a whole number"},
           {"{spec: {priority: 4294967296}}", "fits 32 bits"},
           {"{spec: {containers: [{resources: {limits: {memory: lots}}}]}}",
            "limits.memory must be a quantity"},
           {"{metadata: {labels: {version: 1}}}", "put the value of \"version\" in quotes"},
           {"{kind: Node}", "must be of the kind Pod"}}) {
    EXPECT_THAT(said(from_manifest<Pod>(yaml(text))), HasSubstr(complaint));
  }
}

TEST(Manifest, what_the_model_lacks_is_named_and_defaults_are_not) {
  EXPECT_THAT(must(fields_beyond_model(yaml(R"(
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a, creationTimestamp: null}
status: {anything: 1}
spec:
  replicas: 2
  revisionHistoryLimit: 10
  template:
    spec:
      dnsPolicy: ClusterFirst
      securityContext: {}
      automountServiceAccountToken: false
      affinity: {nodeAffinity: {a: 1, b: 2}}
      volumes: [{name: v, nfs: {server: s}}]
      containers: [{name: a, imagee: b, securityContext: {runAsUser: 1, capabilities: {add: [X]}}}]
)"))),
              ElementsAre("spec.replicas", "spec.template.spec.affinity",
                          "spec.template.spec.automountServiceAccountToken",
                          "spec.template.spec.containers[0].imagee",
                          "spec.template.spec.containers[0].securityContext.capabilities",
                          "spec.template.spec.volumes[0].nfs"));
}

TEST(MergeChanges, keeps_what_only_the_live_object_has) {
  const Json live = yaml(R"(
{containers: [{name: a, image: "1", lifecycle: x, securityContext: {runAsUser: 1, seccomp: y},
               livenessProbe: {period: 1, grpc: z}},
              {name: b, image: "1"}, {name: injected}], tolerations: [t], mounts: [ours, theirs]})");
  const Json before = yaml(R"(
{containers: [{name: a, image: "1", securityContext: {runAsUser: 1}, livenessProbe: {period: 1}},
              {name: b, image: "1"}], mounts: [ours]})");
  const Json after = yaml(R"({containers: [{name: c}, {name: a, image: "2"}], mounts: [new]})");
  EXPECT_EQ(merge_changes(live, before, after), yaml(R"(
{containers: [{name: c}, {name: a, image: "2", lifecycle: x, securityContext: {seccomp: y}},
              {name: injected}], tolerations: [t], mounts: [new, theirs]})"));
  EXPECT_EQ(merge_changes(live, before, before), live);
  EXPECT_EQ(merge_changes({}, yaml("[{name: a}]"), yaml("[{name: a}, {name: b}]")),
            yaml("[{name: b}]"));
  EXPECT_EQ(merge_changes(before, before, after), after);
}

TEST(Readiness, a_workload_is_ready_only_once_its_latest_spec_has_rolled_out) {
  Workload workload = workload_running("web");
  workload.replicas = 2;
  workload.metadata.generation = 2;
  const auto ready_with = [&](const Workload::Status& status, int observed = 2) {
    workload.status = status;
    workload.status.observed_generation = observed;
    return is_ready(to_manifest(workload));
  };
  EXPECT_TRUE(must(ready_with({2, 2, 2, 2}, 2)));
  EXPECT_FALSE(must(ready_with({2, 2, 2, 2}, 1)));
  EXPECT_FALSE(must(ready_with({2, 2, 2, 1}, 2)));
  EXPECT_FALSE(must(ready_with({3, 2, 2, 2}, 2)));
  EXPECT_FALSE(must(ready_with({2, 2, 1, 2}, 2)));
  EXPECT_THAT(said(ready_with({.observed_generation = 2,
                               .conditions = {{"Progressing", "False", "", "too slow"}}})),
              HasSubstr("too slow"));
}

TEST(Containers, references_expand_as_the_kubelet_does_it) {
  EXPECT_EQ(expand("$(A) ${A} $A $$(A) $$$(A) $(B) $(A $", {{"A", "$(A)x"}}),
            "$(A)x ${A} $A $(A) $$(A)x $(B) $(A $");
}

TEST(Containers, a_missing_config_or_key_is_an_error_unless_it_is_optional) {
  const FindConfig find = [](const std::string& name) -> Result<Config> {
    if (name != "there") return fail(Code::not_found, "");
    return config_named(name);
  };
  Container container{
      .env_from = {{"P_", KeyReference{"there"}}, {"", KeyReference{"gone", "", true}}},
      .env = {{"A", "$(P_value)$(B)"}, {"B", "", KeyReference{"there", "other", true}}}};
  EXPECT_EQ(must(environment_of(container, find, {})),
            (StringMap{{"A", "1$(B)"}, {"P_value", "1"}}));
  container.env[1].config->optional = false;
  EXPECT_THAT(said(environment_of(container, find, {})), HasSubstr("has no key \"other\""));
  EXPECT_THAT(said(files_of({"gone"}, find)), HasSubstr("no ConfigMap \"gone\""));
  EXPECT_THAT(said(files_of({"there", {{"value", "a/../../b"}}}, find)), HasSubstr("leads out"));
}

TEST(Containers, variables_that_double_each_other_are_cut_off) {
  Container container{.env = {{"A", "x"}}};
  container.env.resize(60, {"A", "$(A)$(A)"});
  EXPECT_TRUE(failed_with(environment_of(container, {}, {}), Code::limit_exceeded));
}

TEST(Containers, usage_is_the_sum_or_the_largest_init_container) {
  const PodSpec spec{
      .init_containers = {{.requests = {1000, 1}}},
      .containers = {{.requests = {100, 10}, .limits = {200, 20}}, {.limits = {300, 30}}}};
  EXPECT_EQ(usage_of(spec), (Usage{1000, 500, 40, 50}));
}

TEST(Version, the_suffix_of_k3s_does_not_make_it_older) {
  const Version k3s = must(Version::parse("v1.26.3+k3s1"));
  EXPECT_EQ(k3s.suffix, "k3s1");
  EXPECT_EQ(k3s, must(Version::parse("v1.26.3-k3s1")));
  EXPECT_EQ(k3s, (Version{1, 26, 3}));
  EXPECT_LT(must(Version::parse("v1.9.11+k3s2")), k3s);
  EXPECT_FALSE(Version::parse("k3s1"));
}

}  // namespace
}  // namespace keelson::scheduler
