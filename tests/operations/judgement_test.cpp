// The doctor's decisions.

#include <gmock/gmock.h>

#include <keelson/core/text.h>

#include "cli/doctor/connection.h"
#include "cli/doctor/installation.h"
#include "cli/doctor/permissions.h"
#include "setting.h"

namespace keelson::cli::doctor {
namespace {

using namespace std::chrono_literals;
using operations::yaml;
using testing::Contains;
using testing::HasSubstr;
using testing::Not;

const Time noon = parse_time("2030-01-02T12:00:00Z").value();

TEST(Judgement, only_the_tested_release_passes_without_a_word) {
  EXPECT_EQ(judge_version("v1.34.9+k3s1").verdict, Verdict::ok);
  EXPECT_EQ(judge_version("v1.33.0-eks-1").verdict, Verdict::warning);
  EXPECT_THAT(judge_version("v1.35.0").fix, HasSubstr("upgrade Keelson"));
  EXPECT_EQ(judge_version("v1.20.15").verdict, Verdict::failed);
  EXPECT_EQ(judge_version("").verdict, Verdict::failed);
}

TEST(Judgement, a_credential_is_warned_of_for_its_last_week) {
  EXPECT_EQ(judge_expiry("it", noon + 8 * 24h, noon).verdict, Verdict::ok);
  EXPECT_EQ(judge_expiry("it", noon + 6 * 24h, noon).verdict, Verdict::warning);
  EXPECT_EQ(judge_expiry("it", noon, noon).verdict, Verdict::failed);

  const auto token = [](std::string_view claims) { return "h." + base64_encode(claims) + ".s"; };
  EXPECT_EQ(token_expiry(token(R"({"exp":100})")), Time(100s));
  EXPECT_GT(token_expiry(token(R"({"exp":9000000000000000000})")), noon);
  EXPECT_EQ(token_expiry(token("{}")), std::nullopt);
  EXPECT_EQ(token_expiry("a.!.b"), std::nullopt);
}

TEST(Judgement, a_slow_answer_is_not_taken_for_a_wrong_clock) {
  EXPECT_EQ(parse_http_date("Wed, 02 Jan 2030 12:00:00 GMT"), noon);
  EXPECT_EQ(parse_http_date(""), std::nullopt);
  EXPECT_EQ(judge_clock(noon, noon - 30s, noon + 30s).verdict, Verdict::ok);
  EXPECT_THAT(judge_clock(noon, noon + 61s, noon + 62s).message, HasSubstr("60s ahead of"));
  EXPECT_THAT(judge_clock(noon, noon - 61s, noon - 60s).message, HasSubstr("60s behind"));
}

TEST(Judgement, a_definition_that_is_not_served_is_told_with_its_cause) {
  const Json live = yaml(R"(
metadata: {labels: {app.kubernetes.io/part-of: keelson}}
status: {conditions: [{type: NamesAccepted, status: "False", message: sg is taken}]})");
  const Findings found = judge_definitions("rollout", {{"groups", compare_definition(live, live)}});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].verdict, Verdict::failed);
  EXPECT_EQ(found[0].message, "rollout: not served: groups (sg is taken)");
}

TEST(Judgement, the_leases_of_any_release_are_found_but_not_the_hubs) {
  EXPECT_TRUE(is_controllers_lease("keelson"));
  EXPECT_TRUE(is_controllers_lease("prod-keelson-rollout"));
  EXPECT_FALSE(is_controllers_lease("keelson-edge-hub"));
  EXPECT_FALSE(is_controllers_lease("kube-scheduler"));
}

TEST(Judgement, a_lease_without_a_leader_fails_unless_another_has_one) {
  const Json lease = yaml(
      "spec: {holderIdentity: a, leaseDurationSeconds: 15, renewTime: '2030-01-02T12:00:00Z'}");
  const Json released = yaml("spec: {holderIdentity: ''}");
  EXPECT_EQ(judge_leases({{lease}}, noon + 14s).at(0).verdict, Verdict::ok);
  EXPECT_EQ(judge_leases({{lease}}, noon + 16s).at(0).verdict, Verdict::failed);
  EXPECT_EQ(judge_leases({{lease, true}}, noon + 1h).at(0).verdict, Verdict::ok);
  EXPECT_EQ(judge_leases({{released}}, noon).at(0).verdict, Verdict::failed);
  EXPECT_EQ(judge_leases({{released}, {lease}}, noon).at(0).verdict, Verdict::warning);
}

TEST(Judgement, an_object_is_unattended_once_its_spec_has_gone_unanswered_for_a_while) {
  Json object = yaml(R"(
metadata:
  generation: 2
  creationTimestamp: '2030-01-01T00:00:00Z'
  managedFields: [{time: '2030-01-02T12:00:00Z', fieldsV1: {'f:spec': {}}}])");
  EXPECT_FALSE(is_unattended(object, noon + 1s));
  EXPECT_TRUE(is_unattended(object, noon + 1min));
  object["status"]["phase"] = "Succeeded";
  EXPECT_FALSE(is_unattended(object, noon + 1min));
  object["status"]["observedGeneration"] = 1;
  EXPECT_TRUE(is_unattended(object, noon + 1min));
  object["status"]["observedGeneration"] = 2;
  EXPECT_FALSE(is_unattended(object, noon + 1min));
}

TEST(Judgement, a_part_needs_its_namespaces_its_lease_and_what_has_no_namespace) {
  const auto needs = test::must(needs_of(all_components().front(), {"a", "b"}, {"home", "mine"}));
  EXPECT_THAT(needs, Contains(Need{"patch", "", "pods/status", "b"}));
  EXPECT_THAT(needs, Not(Contains(Need{"list", "", "pods"})));
  EXPECT_THAT(needs, Contains(Need{"list", "", "nodes"}));
  EXPECT_THAT(needs, Contains(Need{"update", "coordination.k8s.io", "leases", "home", "mine"}));
  EXPECT_THAT(needs, Contains(Need{"create", "coordination.k8s.io", "leases", "home"}));
}

TEST(Judgement, a_hub_of_some_namespaces_also_needs_the_services_of_default) {
  const auto needs = test::must(needs_of(all_components().back(), {"a"}, {}));
  EXPECT_THAT(needs, Contains(Need{"watch", "", "services", "default"}));
  EXPECT_THAT(needs, Not(Contains(Need{"watch", "", "secrets", "default"})));
}

TEST(Judgement, a_hub_keeps_its_authority_in_the_namespace_that_it_is_given) {
  const auto needs = test::must(needs_of(all_components().back(), {"a"}, {}, "shops"));
  EXPECT_THAT(needs, Contains(Need{"get", "", "secrets", "shops"}));
  EXPECT_THAT(needs, Not(Contains(testing::Field(&Need::ns, "keelson-edge"))));
}

TEST(Judgement, only_the_mirror_can_do_without_secrets) {
  const std::vector<Need> denied{{"list", "", "secrets"}};
  EXPECT_THAT(judge_permissions({"sync"}, "u", true, denied).message,
              HasSubstr("--exclude secrets"));
  EXPECT_EQ(judge_permissions({"hub"}, "u", true, denied).verdict, Verdict::failed);
}

}  // namespace
}  // namespace keelson::cli::doctor
