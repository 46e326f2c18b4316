#include "rollout/change.h"

#include <gtest/gtest.h>

#include <keelson/core/yaml.h>

#include "rollout/recovery_policy.h"

namespace keelson::rollout {
namespace {

Json yaml(std::string_view text) { return parse_yaml_document(text).value(); }

Change change_of(std::string_view before, std::string_view after) {
  return change_between(PodTemplate::of(yaml(before), {}, ""),
                        PodTemplate::of(yaml(after), {}, ""));
}

// A template whose one container has these further fields.
std::string with(std::string_view fields, std::string_view metadata = "{}") {
  return "{metadata: " + std::string(metadata) + ", spec: {containers: [{name: m, image: i, " +
         std::string(fields) + "}]}}";
}

TEST(Change, names_only_the_labels_and_annotations_that_differ) {
  const Change change =
      change_of(with("", "{labels: {a: x, b: x, c: x}}"),
                with("", "{labels: {a: x, b: z, shardgroup: mine}, annotations: {d: x}}"));
  EXPECT_FALSE(change.replaces || change.restarts || change.resizes);
  EXPECT_EQ(change.metadata, yaml("{labels: {b: z, c: null}, annotations: {d: x}}"));
}

TEST(Change, a_limit_takes_the_request_that_the_server_derived_from_it_along) {
  const Change change = change_of(with("resources: {limits: {cpu: 1, memory: 1Gi}}"),
                                  with("resources: {limits: {cpu: 2000m, memory: 1024Mi}}"));
  EXPECT_TRUE(change.resizes && !change.restarts);
  EXPECT_EQ(change.amounts, yaml("{m: {requests: {cpu: '2'}, limits: {cpu: '2'}}}"));
}

TEST(Change, a_resize_policy_can_make_it_a_restart) {
  const std::string policy =
      "resizePolicy: [{resourceName: memory, restartPolicy: RestartContainer}], ";
  const std::string before = with(policy + "resources: {requests: {cpu: 1, memory: 1Gi}}");
  EXPECT_FALSE(
      change_of(before, with(policy + "resources: {requests: {cpu: 2, memory: 1Gi}}")).restarts);
  EXPECT_TRUE(
      change_of(before, with(policy + "resources: {requests: {cpu: 1, memory: 2Gi}}")).restarts);
}

TEST(Change, what_a_running_pod_would_refuse_or_miss_replaces_it) {
  const std::string reads_label =
      "env: [{name: A, valueFrom: {fieldRef: {fieldPath: \"metadata.labels['a']\"}}}]";
  const std::string reads_limit =
      "env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}], ";
  const std::vector<std::pair<std::string, std::string>> cases{
      {with("resources: {requests: {cpu: 1}}"), with("")},
      {with("resources: {limits: {cpu: 1, memory: 1Gi}}"),
       with("resources: {requests: {cpu: 500m}, limits: {cpu: 1, memory: 1Gi}}")},
      {with("resources: {limits: {example.com/gpu: 1}}"),
       with("resources: {limits: {example.com/gpu: 2}}")},
      {with(reads_label, "{labels: {a: x}}"), with(reads_label, "{labels: {a: z}}")},
      {with(reads_limit + "resources: {limits: {cpu: 1}}"),
       with(reads_limit + "resources: {limits: {cpu: 2}}")},
      {with(""), with("", "{labels: {app.c2.io/replace-node-version: '2'}}")}};
  for (const auto& [before, after] : cases) EXPECT_TRUE(change_of(before, after).replaces) << after;
}

TEST(RecoveryPolicy, reads_the_quota_as_kube_sharding_does) {
  const auto quota = [](std::string_view config) {
    return RecoveryPolicy::of(Json::object({{"brokenRecoverQuotaConfig", yaml(config)}})).quota;
  };
  EXPECT_EQ(quota("{}"), 5);
  EXPECT_EQ(quota("{maxFailedCount: 5}"), 5);
  EXPECT_EQ(quota("{maxFailedCount: 0}"), 0);
  EXPECT_EQ(quota("{maxFailedCount: 2}"), std::nullopt);
  EXPECT_EQ(quota("{maxFailedCount: 2, timeWindow: 60}"), 2);
}

}  // namespace
}  // namespace keelson::rollout
