#include <algorithm>
#include <random>

#include <gmock/gmock.h>

#include <keelson/core/yaml.h>
#include <keelson/rollout/pod_merge.h>

#include "support/must.h"

namespace keelson::rollout {
namespace {

using test::must;

Json yaml_pod(std::string_view text) { return must(parse_yaml_document(text)); }

Json annotation_of(const Json& pod, std::string_view name) {
  return must(Json::parse(pod["metadata"]["annotations"][name].string_or()));
}

class RandomPods {
 public:
  explicit RandomPods(unsigned seed) : random_(seed) {}

  Json next() {
    Json pod;
    for (const auto& key : some("label")) pod["metadata"]["labels"][key] = value();
    for (const auto& key : some("note")) pod["metadata"]["annotations"][key] = value();
    Json& spec = pod["spec"];
    for (const auto& field : some("field")) spec[field] = value();
    for (const auto& name : some("disk")) spec["volumes"].push_back(named(name));
    for (const auto& effect : some("effect")) {
      spec["tolerations"].push_back(Json::object({{"key", value()}, {"effect", effect}}));
    }
    for (const auto& name : some("init")) spec["initContainers"].push_back(container(name));
    spec["containers"].push_back(container("main"));
    for (const auto& name : some("side")) spec["containers"].push_back(container(name));
    return pod;
  }

 private:
  std::string value() { return std::to_string(random_() % 3); }
  Json named(const std::string& name) { return Json::object({{"name", name}, {"value", value()}}); }

  std::vector<std::string> some(const std::string& stem) {
    std::vector<std::string> names{stem + "1", stem + "2", stem + "3"};
    std::shuffle(names.begin(), names.end(), random_);
    names.resize(random_() % 4);
    return names;
  }

  Json container(const std::string& name) {
    Json made = named(name);
    for (const auto& field : some("field")) made[field] = value();
    for (const auto& variable : some("ENV")) made["env"].push_back(named(variable));
    for (const auto& path : some("/path")) {
      made["volumeMounts"].push_back(Json::object({{"name", value()}, {"mountPath", path}}));
    }
    for (const char* field : {"limits", "requests"}) {
      for (const auto& resource : some("cpu")) made["resources"][field][resource] = value();
    }
    return made;
  }

  std::mt19937 random_;
};

// What webhooks and the server might add, in every place that is merged.
Json with_injections(Json pod) {
  const auto prepend = [](Json& list, Json item) {
    list.edit_items().insert(list.edit_items().begin(), std::move(item));
  };
  const Json item = Json::object({{"name", "injected"}, {"mountPath", "/injected"}});
  pod["metadata"]["labels"]["injected"] = pod["metadata"]["annotations"]["injected"] = "yes";
  pod["metadata"]["resourceVersion"] = "7";
  Json& spec = pod["spec"];
  spec["nodeName"] = "node-1";
  Json& main = spec["containers"].edit_items().front();
  main["securityContext"]["runAsNonRoot"] = true;
  main["resources"]["limits"]["injected"] = "1";
  for (const char* list : {"env", "volumeMounts"}) prepend(main[list], item);
  for (const char* list : {"volumes", "initContainers", "containers"}) prepend(spec[list], item);
  prepend(spec["tolerations"], Json::object({{"key", "0"}, {"effect", "Injected"}}));
  return pod;
}

// The same for pods that differ only in the order of lists, and in an empty `resources`.
Json in_any_order(Json value) {
  if (value.is_object()) {
    if (value.get("resources").empty()) value.erase("resources");
    for (auto& [key, member] : value.edit_members()) member = in_any_order(std::move(member));
  } else if (value.is_array()) {
    for (Json& item : value.edit_items()) item = in_any_order(std::move(item));
    std::ranges::sort(value.edit_items(), {}, &Json::dump);
  }
  return value;
}

TEST(PodMerge, after_any_series_of_changes_a_pod_has_what_is_wanted_and_what_was_injected) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    RandomPods pods(seed);
    Json live = with_injections(declare_pod(pods.next()));
    for (int change = 0; change < 3; ++change) {
      const Json wanted = pods.next();
      live = must(merge_pod(live, wanted));
      ASSERT_EQ(in_any_order(live), in_any_order(with_injections(declare_pod(wanted)))) << seed;
      ASSERT_EQ(must(merge_pod(live, wanted)), live) << seed;
    }
  }
}

TEST(PodMerge, a_pod_that_is_as_wanted_comes_out_unchanged) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    const Json wanted = RandomPods(seed).next();
    const Json live = with_injections(declare_pod(wanted));
    ASSERT_EQ(must(merge_pod(live, wanted)), live) << seed;
    ASSERT_EQ(declare_pod(declare_pod(wanted)), declare_pod(wanted)) << seed;
  }
}

TEST(PodMerge, entries_keep_their_place_and_a_name_injected_elsewhere_survives) {
  Json live = declare_pod(yaml_pod(R"(
spec:
  containers:
  - {name: a, imagePullPolicy: Always, env: [{name: X}, {name: Y}, {name: Z}]}
  - {name: b})"));
  live["spec"]["containers"].edit_items()[1]["env"] = yaml_pod("[{name: X}]");
  const Json merged = must(merge_pod(live, yaml_pod(R"(
spec:
  containers:
  - {name: b}
  - {name: a, imagePullPolicy: Never, env: [{name: W}, {name: Z, value: new}, {name: Y}]})")));
  EXPECT_EQ(merged["spec"], yaml_pod(R"(
containers:
- {name: a, imagePullPolicy: Always, env: [{name: Y}, {name: Z, value: new}, {name: W}]}
- {name: b, env: [{name: X}]})"));
}

TEST(PodMerge, the_lists_that_kube_sharding_wrote_are_enough) {
  const Json live = yaml_pod(R"(
metadata:
  labels: {old: x, mesh: x}
  annotations:
    app.c2.io/c2-declared-env-keys: '["OLD"]'
    app.c2.io/c2-declared-keys: >-
      {"lableKeys": ["old"], "annotationKeys": null, "volumeKeys": ["old"],
      "tolerationKeys": ["kv"], "resourceKeys": ["cpu"], "containerKeys": ["main", "gone"],
      "withWorkingDirContainers": [], "schedulerName": "theirs"}
spec:
  nodeName: n1
  schedulerName: theirs
  volumes: [{name: old}, {name: token}]
  tolerations: [{key: k, value: v}, {key: mesh}]
  containers:
  - name: main
    image: i:1
    args: [old]
    workingDir: /injected
    terminationMessagePath: /log
    env: [{name: OLD}, {name: MESH}]
    volumeMounts: [{name: old, mountPath: /old}, {name: token, mountPath: /token}]
    resources: {limits: {cpu: 1, gpu: 1}}
  - {name: gone}
  - {name: proxy})");
  const Json merged =
      must(merge_pod(live, yaml_pod("spec: {containers: [{name: main, image: 'i:2'}]}")));
  EXPECT_EQ(merged["metadata"]["labels"], yaml_pod("mesh: x"));
  EXPECT_EQ(merged["spec"], yaml_pod(R"(
nodeName: n1
volumes: [{name: token}]
tolerations: [{key: mesh}]
containers:
- name: main
  image: i:2
  workingDir: /injected
  terminationMessagePath: /log
  env: [{name: MESH}]
  volumeMounts: [{name: token, mountPath: /token}]
  resources: {limits: {gpu: 1}}
- {name: proxy})"));
}

TEST(PodMerge, the_annotations_have_the_lists_that_kube_sharding_reads) {
  const Json pod = declare_pod(yaml_pod(R"(
metadata: {labels: {app: x}}
spec:
  schedulerName: mine
  volumes: [{name: data}]
  tolerations: [{key: k, value: v}, {key: same, value: same}]
  initContainers: [{name: init}]
  containers: [{name: main, workingDir: /w, env: [{name: A}], resources: {requests: {cpu: 1}}}])"));
  Json keys = annotation_of(pod, declared_keys_annotation);
  keys.erase("keelson");
  EXPECT_EQ(keys, yaml_pod(R"(
lableKeys: [app]
annotationKeys: [app.c2.io/c2-declared-env-keys]
volumeKeys: [data]
tolerationKeys: [kv, same]
resourceKeys: [cpu]
containerKeys: [main]
initContainerKeys: [init]
withWorkingDirContainers: [main]
schedulerName: mine)"));
  EXPECT_EQ(annotation_of(pod, declared_env_annotation), Json::array({"A"}));
}

TEST(PodMerge, without_the_annotation_nothing_is_merged_and_a_broken_one_is_an_error) {
  const Json wanted = RandomPods(1).next();
  Json live = with_injections(wanted);
  EXPECT_EQ(must(merge_pod(live, wanted)), declare_pod(wanted));
  for (const char* broken : {"{", "[]"}) {
    live["metadata"]["annotations"][declared_keys_annotation] = broken;
    const auto merged = merge_pod(live, wanted);
    ASSERT_TRUE(failed_with(merged, Code::malformed));
    EXPECT_THAT(merged.error().message, testing::HasSubstr("c2-declared-keys is not a JSON"));
  }
}

}  // namespace
}  // namespace keelson::rollout
