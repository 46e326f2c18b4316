#include "hub/toleration.h"

#include <gtest/gtest.h>

#include <keelson/core/merge_patch.h>

#include "edge/hub/manifests.h"

namespace keelson::test::hub::toleration {
namespace {

using namespace edge::hub;
using namespace std::chrono_literals;

Json tolerating(const std::string& tolerations) {
  Json made = pod("shop", "web", "a");
  made["spec"]["tolerations"] = must(Json::parse(tolerations));
  return made;
}

Json usual_pod() {
  return tolerating(R"([
    {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute",
     "tolerationSeconds": 300},
    {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute",
     "tolerationSeconds": 300}])");
}

// Also checks that one write is enough.
Json given(Json pod, Duration autonomy) {
  if (const auto patch = toleration_patch(with_uid(pod), autonomy))
    pod = apply_merge_patch(pod, *patch);
  EXPECT_EQ(toleration_patch(with_uid(pod), autonomy), std::nullopt);
  return pod;
}

Json seconds_of(const Json& pod, std::size_t index) {
  return pod["spec"]["tolerations"][index]["tolerationSeconds"];
}

TEST(Toleration, follows_the_setting_and_returns_to_the_pods_own) {
  Json made = given(usual_pod(), 24h);
  EXPECT_EQ(seconds_of(made, 0), 300);
  EXPECT_EQ(seconds_of(made, 1), 86400);
  made = given(made, forever);
  EXPECT_TRUE(seconds_of(made, 1).is_null());
  made = given(made, 1h);
  EXPECT_EQ(seconds_of(made, 1), 3600);
  made = given(made, 0s);
  EXPECT_EQ(made["spec"], usual_pod()["spec"]);
  EXPECT_TRUE(made["metadata"]["annotations"].empty());
}

TEST(Toleration, is_added_to_a_pod_that_has_none) {
  const Json made = given(tolerating(R"([{"key": "gpu", "operator": "Exists"}])"), 1h);
  EXPECT_EQ(made["spec"]["tolerations"][1]["key"], "node.kubernetes.io/unreachable");
  EXPECT_EQ(seconds_of(made, 1), 3600);
}

TEST(Toleration, is_never_shortened_and_left_alone_where_it_means_nothing) {
  const auto untouched = [](const Json& made, Duration autonomy) {
    return !toleration_patch(with_uid(made), autonomy);
  };
  EXPECT_TRUE(untouched(usual_pod(), 1min));
  EXPECT_TRUE(untouched(tolerating("[]"), 0s));
  EXPECT_TRUE(untouched(
      tolerating(R"([{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}])"), 1h));
  EXPECT_TRUE(untouched(
      tolerating(R"([{"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}])"),
      1h));
  for (const char* change :
       {R"({"status": {"phase": "Succeeded"}})",
        R"({"metadata": {"deletionTimestamp": "2024-01-01T00:00:00Z"}})",
        R"({"metadata": {"annotations": {"kubernetes.io/config.mirror": ""}}})"}) {
    EXPECT_TRUE(untouched(apply_merge_patch(usual_pod(), must(Json::parse(change))), 1h)) << change;
  }
}

TEST(Toleration, format_1_is_read_and_a_later_one_left_alone) {
  Json made = usual_pod();
  made["metadata"]["annotations"]["keelson.dev/own-toleration"] = R"({"format":1,"seconds":20})";
  EXPECT_EQ(seconds_of(given(made, 0s), 1), 20);
  made["metadata"]["annotations"]["keelson.dev/own-toleration"] = R"({"format":2,"seconds":20})";
  EXPECT_EQ(given(made, 1h), made);
}

TEST(Toleration, autonomy_is_a_duration_forever_or_zero) {
  EXPECT_EQ(must(parse_autonomy("72h")), 72h);
  EXPECT_EQ(must(parse_autonomy("0")), 0s);
  EXPECT_EQ(must(parse_autonomy("forever")), forever);
  for (const char* text : {"", "3d", "-1h", "true"}) EXPECT_FALSE(parse_autonomy(text)) << text;
}

}  // namespace
}  // namespace keelson::test::hub::toleration
