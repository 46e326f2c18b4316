#include <gmock/gmock.h>

#include <keelson/net/http.h>

#include "rollout/compressed.h"
#include "samples.h"

namespace keelson::rollout {
namespace {

using test::must;
using testing::HasSubstr;

Json with_setting(std::string_view field, Json value) {
  Json plan = sample_plan();
  plan["healthCheckerConfig"]["lv7Config"][field] = std::move(value);
  return plan;
}

std::string complaint_about(const Json& plan) {
  const Result<> valid = validate_checks(plan);
  return valid ? "none" : valid.error().text();
}

TEST(CheckPlan, the_request_has_the_fields_of_kube_sharding) {
  Json newest = sample_plan();
  newest["signature"] = "model-42";
  newest["customInfo"] = "/models/42";
  newest["preload"] = true;
  const auto plan = must(CheckPlan::of(sample_plan(), newest, {{"ns", "set"}, "east", "v1"}));

  newest.erase("replicas");
  newest.erase("healthCheckerConfig");
  EXPECT_EQ(must(Json::parse(plan->body({"ns", "set-0a-a"}))),
            Json::object({{"signature", "model-41"},
                          {"customInfo", "/models/41"},
                          {"globalCustomInfo", newest.dump()},
                          {"identifier", "east:ns:set-0a-a"},
                          {"porcessVersion", "v1"},
                          {"schedulerInfo", ""},
                          {"preload", "true"}}));
}

TEST(CheckPlan, only_an_http_checker_makes_a_plan) {
  EXPECT_EQ(check_plan_for(sample_plan("DefaultHealth")), nullptr);
  EXPECT_EQ(check_plan_for(sample_plan("")), nullptr);
  EXPECT_EQ(check_plan_for(sample_plan("Lv7Health"))->body({"ns", "w"}), "");
}

TEST(CheckPlan, zero_means_the_default) {
  EXPECT_EQ(check_plan_for(with_setting("lostCountThreshold", 0))->checker.lost_count, 5);
  EXPECT_EQ(check_plan_for(with_setting("lostTimeout", 0))->checker.lost_timeout.count(), 300);
  EXPECT_EQ(check_plan_for(with_setting("lostTimeout", 7))->checker.lost_timeout.count(), 7);
}

TEST(CheckPlan, a_port_is_a_number_or_a_name_in_the_template) {
  EXPECT_EQ(check_plan_for(with_setting("port", "http"))->checker.port, 9090);
  EXPECT_EQ(check_plan_for(with_setting("port", "81"))->checker.port, 81);
  EXPECT_THAT(complaint_about(with_setting("port", "web")), HasSubstr("no container has a port"));
  for (const Json& port : {Json(0), Json(65536), Json(-1), Json(""), Json(true)}) {
    EXPECT_THAT(complaint_about(with_setting("port", port)), HasSubstr("from 1 to 65535")) << port;
  }
}

TEST(CheckPlan, an_unusable_checker_is_refused_with_its_fix) {
  Json plan = sample_plan();
  plan["healthCheckerConfig"].erase("lv7Config");
  EXPECT_THAT(complaint_about(plan), HasSubstr("add `lv7Config: {path"));
  EXPECT_THAT(complaint_about(sample_plan("Lv4Health")), HasSubstr("use DefaultHealth"));
  for (const char* path : {"/a\r\nHost: b", "http://example.com/health"}) {
    EXPECT_THAT(complaint_about(with_setting("path", path)), HasSubstr("give a path such as"));
  }
  EXPECT_THAT(complaint_about(with_setting("path", std::string(3000, 'a'))), HasSubstr("shorten"));

  Json gang = with_setting("port", "http");
  gang["gangVersionPlan"]["front"]["template"] = gang.get("template");
  EXPECT_EQ(complaint_about(gang), "none");
  gang["gangVersionPlan"]["back"]["signature"] = "s";
  EXPECT_THAT(complaint_about(gang), HasSubstr("part \"back\""));
  gang["gangVersionPlan"]["back"]["healthCheckerConfig"]["type"] = "DefaultHealth";
  EXPECT_EQ(complaint_about(gang), "none");
}

TEST(CheckPlan, no_path_leads_away_from_the_pod) {
  const std::map<std::string, std::string> targets{
      {"", "/"},
      {"health", "/health"},
      {"/a b#é?x=1&y=%20", "/a%20b%23%C3%A9?x=1&y=%20"},
      {"@example.com/", "/@example.com/"},
      {"//example.com", "//example.com"}};
  for (const auto& [path, target] : targets) {
    const auto plan = check_plan_for(with_setting("path", path));
    const net::Url url = must(net::Url::parse(must(plan->url("10.1.2.3"))));
    EXPECT_EQ(url.authority(), "10.1.2.3:8080");
    EXPECT_EQ(url.target, target);
  }
}

TEST(CheckPlan, only_an_address_that_a_pod_can_have_makes_a_url) {
  const auto plan = check_plan_for(sample_plan());
  EXPECT_EQ(must(plan->url("fd00::7")), "http://[fd00::7]:8080/target");
  for (const char* ip : {"", "example.com", "10.0.0.1/x", "0.0.0.0", "169.254.1.1", "224.0.0.1",
                         "::", "fe80::1", "::ffff:169.254.1.1"}) {
    EXPECT_FALSE(plan->url(ip)) << ip;
  }
}

TEST(CheckPlan, compressed_custom_info_is_read_unless_there_is_a_plain_one) {
  Json plan = sample_plan();
  plan["compressedCustomInfo"] = must(compress_field("packed"));
  EXPECT_EQ(must(custom_info_of(plan)), "/models/41");
  plan.erase("customInfo");
  EXPECT_EQ(must(custom_info_of(plan)), "packed");
  // Flushed but never closed, as kube-sharding writes it: one stored block, and an empty one.
  plan["compressedCustomInfo"] = "H4sIAAAAAAAA/wACAP3/aGkAAAD//w==";
  EXPECT_EQ(must(custom_info_of(plan)), "hi");

  plan["compressedCustomInfo"] = "bm90IGd6aXA=";
  EXPECT_THAT(complaint_about(plan), HasSubstr("gzip | base64"));
  plan["compressedCustomInfo"] = must(compress_field(std::string(max_custom_info_bytes + 1, 'x')));
  EXPECT_THAT(complaint_about(plan), HasSubstr("more than 4 MiB"));
}

}  // namespace
}  // namespace keelson::rollout
