#include <gtest/gtest.h>

#include <keelson/api/object_parts.h>
#include <keelson/api/real_change.h>
#include <keelson/api/view.h>
#include <keelson/core/merge_patch.h>

#include "support/must.h"

namespace keelson::test::real_change {
namespace {

constexpr const char* sample_pod = R"({"apiVersion": "v1", "kind": "Pod",
  "metadata": {"name": "web", "uid": "1", "resourceVersion": "5", "labels": {"a": "}\","}},
  "spec": {"nodeName": "n", "readinessGates": [{"conditionType": "example.com/gate"}]},
  "status": {"phase": "Pending"}})";

// The protobuf that views read in place of the JSON.
Object as_protobuf(const Object& object) {
  constexpr std::uint32_t message_field = 3;
  return must(
      Object::from_protobuf(object.api_version(), object.kind(),
                            detail::bytes_at(detail::ObjectAccess::body(object), message_field)));
}

// Both encodings must agree.
bool counts(const char* object, const char* patch) {
  const Json json = must(Json::parse(object));
  const Object before = must(Object::from_json(json));
  const Object after = must(Object::from_json(apply_merge_patch(json, must(Json::parse(patch)))));
  EXPECT_EQ(really_changed(as_protobuf(before), as_protobuf(after)), really_changed(before, after))
      << patch;
  return really_changed(before, after);
}

TEST(RealChange, bookkeeping_and_a_kubelets_own_reports_are_none) {
  for (const char* patch :
       {R"({"metadata": {"resourceVersion": "6", "generation": 2}})",
        R"({"metadata": {"managedFields": [{"manager": "kubelet"}]}})",
        R"({"status": {"phase": "Running", "podIP": "10.0.0.1"}})",
        R"({"status": {"conditions": [{"type": "Ready", "status": "True"}]}})",
        R"({"status": {"conditions": [{"type": "Ready", "status": "False", "reason": "X"}]}})"}) {
    EXPECT_FALSE(counts(sample_pod, patch)) << patch;
  }
}

TEST(RealChange, whatever_a_kubelet_acts_on_is_one) {
  for (const char* patch :
       {R"({"metadata": {"uid": "2"}})", R"({"metadata": {"labels": {"a": "b"}}})",
        R"({"metadata": {"annotations": {"a": "b"}}})",
        R"({"metadata": {"deletionTimestamp": "2024-01-01T00:00:00Z"}})",
        R"({"metadata": {"deletionGracePeriodSeconds": 0}})",
        R"({"spec": {"activeDeadlineSeconds": 5}})",
        R"({"status": {"conditions": [{"type": "example.com/gate", "status": "True"}]}})",
        R"({"status": {"conditions": [{"type": "Ready", "status": "False"}]}})",
        R"({"status": {"resourceClaimStatuses": [{"name": "a", "resourceClaimName": "b"}]}})"}) {
    EXPECT_TRUE(counts(sample_pod, patch)) << patch;
  }
}

TEST(RealChange, a_field_newer_than_this_build_counts) {
  Json json = must(Json::parse(sample_pod));
  const Object before = must(Object::from_json(json));
  json["spec"]["fromTheFuture"] = true;
  EXPECT_TRUE(really_changed(before, must(Object::from_json(json))));
}

TEST(RealChange, a_node_counts_whole_but_for_heartbeats_and_images) {
  const char* node = R"({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n"},
    "status": {"conditions": [{"type": "Ready", "status": "True"}]}})";
  EXPECT_FALSE(counts(node, R"({"status": {"images": [{"sizeBytes": 1}], "conditions": [
    {"type": "Ready", "status": "True", "lastHeartbeatTime": "2024-01-01T00:00:00Z"}]}})"));
  EXPECT_TRUE(
      counts(node, R"({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})"));
  EXPECT_TRUE(counts(node, R"({"spec": {"unschedulable": true}})"));
}

TEST(RealChange, the_status_of_other_kinds_counts) {
  const char* claim =
      R"({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "c"}})";
  EXPECT_TRUE(counts(claim, R"({"status": {"phase": "Bound"}})"));
}

TEST(RealChange, an_item_of_a_list_equals_the_same_object_from_a_watch) {
  const Object listed = must(
      Object::from_json_text(R"({"metadata":{"name":"c"},"data":{"a":"1"}})", "v1", "ConfigMap"));
  const Object watched = must(Object::from_json_text(
      R"( {"kind":"ConfigMap","apiVersion":"v1","metadata":{"name":"c"},"data":{"a":"1"}} )"));
  EXPECT_FALSE(really_changed(listed, watched));
  EXPECT_TRUE(really_changed(listed, Object()));
}

}  // namespace
}  // namespace keelson::test::real_change
