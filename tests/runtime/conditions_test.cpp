#include <gtest/gtest.h>

#include <keelson/core/yaml.h>
#include <keelson/runtime/conditions.h>
#include <keelson/runtime/owners.h>

namespace keelson {
namespace {

using namespace std::chrono_literals;

TEST(Conditions, the_transition_time_moves_only_with_the_status) {
  Json status;
  const auto since = [&] { return find_condition(status, "Ready")["lastTransitionTime"]; };
  EXPECT_TRUE(set_condition(status, {"Ready", false, "Starting", "0 of 2", 1}, Time(1s)));
  EXPECT_TRUE(set_condition(status, {"Other", std::nullopt, "Unseen"}, Time(2s)));
  EXPECT_FALSE(set_condition(status, {"Ready", false, "Starting", "0 of 2", 1}, Time(3s)));
  EXPECT_TRUE(set_condition(status, {"Ready", false, "Starting", "1 of 2", 2}, Time(4s)));
  EXPECT_EQ(since(), "1970-01-01T00:00:01Z");
  EXPECT_FALSE(condition_is_true(status, "Ready"));

  EXPECT_TRUE(set_condition(status, {"Ready", true, "Started", "", 2}, Time(5s)));
  EXPECT_EQ(since(), "1970-01-01T00:00:05Z");
  EXPECT_TRUE(condition_is_true(status, "Ready"));
  EXPECT_TRUE(remove_condition(status, "Ready"));
  EXPECT_FALSE(remove_condition(status, "Ready"));
  EXPECT_EQ(status["conditions"].size(), 1U);
  EXPECT_EQ(status["conditions"][0]["status"], "Unknown");
}

TEST(Conditions, fields_that_the_server_omits_or_adds_are_no_change) {
  Json status = parse_yaml_document(
                    "conditions: [{type: A, status: 'True', lastProbeTime: null, "
                    "lastTransitionTime: '2024-01-01T00:00:00Z'}]")
                    .value();
  EXPECT_FALSE(set_condition(status, {"A", true}, Time()));
}

Object owner_with_uid(const std::string& uid) {
  const std::string text =
      "{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: ns, name: a, uid: " + uid;
  return Object::from_json(parse_yaml_document(text + "}}").value()).value();
}

TEST(Owners, control_goes_by_uid_and_other_owners_stay) {
  Json pod =
      parse_yaml_document(
          "{apiVersion: v1, kind: Pod, metadata: {name: p, ownerReferences: [{uid: other}]}}")
          .value();
  ASSERT_TRUE(set_controller(pod, owner_with_uid("first")));
  ASSERT_TRUE(set_controller(pod, owner_with_uid("first")));
  EXPECT_EQ(pod["metadata"]["ownerReferences"].size(), 2U);
  const Object object = Object::from_json(pod).value();
  EXPECT_TRUE(is_controlled_by(object, owner_with_uid("first")));
  EXPECT_FALSE(is_controlled_by(object, owner_with_uid("second")));
  EXPECT_TRUE(controller_of(object).value().is_a({"apps", "v2", "Deployment"}));
  EXPECT_FALSE(controller_of(object).value().is_a({"", "v1", "Deployment"}));
  EXPECT_TRUE(failed_with(set_controller(pod, owner_with_uid("second")), Code::conflict));
}

TEST(Owners, a_further_owner_comes_and_goes_by_uid_and_leaves_the_controller) {
  Json pod = parse_yaml_document("{apiVersion: v1, kind: Pod, metadata: {name: p}}").value();
  EXPECT_FALSE(remove_owner(pod, owner_with_uid("first")));
  ASSERT_TRUE(set_controller(pod, owner_with_uid("first")));
  for (const char* uid : {"first", "second", "second"})
    ASSERT_TRUE(add_owner(pod, owner_with_uid(uid)));
  const Object object = Object::from_json(pod).value();
  EXPECT_EQ(owners_of(object).size(), 2U);
  EXPECT_TRUE(is_controlled_by(object, owner_with_uid("first")));
  EXPECT_TRUE(is_owned_by(object, owner_with_uid("second")));
  EXPECT_FALSE(is_owned_by(object, owner_with_uid("third")));
  EXPECT_TRUE(remove_owner(pod, owner_with_uid("first")));
  EXPECT_FALSE(controller_of(Object::from_json(pod).value()));
}

TEST(Owners, an_owner_in_another_namespace_is_refused) {
  Json pod;
  pod["metadata"]["namespace"] = "elsewhere";
  EXPECT_TRUE(failed_with(set_controller(pod, owner_with_uid("first")), Code::invalid));
  EXPECT_TRUE(failed_with(add_owner(pod, owner_with_uid("first")), Code::invalid));
}

}  // namespace
}  // namespace keelson
