#include "status.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/runtime/conditions.h>

#include "gauges.h"
#include "model.h"

namespace keelson::etcd {
namespace {

Json status_of(const plan::Model& model, const Json& before = {}, Remarks remarks = {}) {
  Spec spec;
  spec.name = model.goal.name;
  spec.size = model.goal.size;
  const Sighting sighting{model.observe()};
  const plan::Plan plan = plan::decide(model.goal, model.record, sighting.seen);
  remarks.hold = plan.hold;
  return cluster_status(before, spec, {plan.record}, sighting, remarks);
}

TEST(EtcdStatus, it_never_says_running_or_available_without_a_quorum) {
  int outages = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    plan::Model model(seed);
    model.goal.size = model.pick(1, 5);
    ASSERT_TRUE(model.settle());
    for (int round = 0; round < 30; ++round) {
      model.tick(0.5);
      model.kill(model.pick(0, 4));
      if (!model.has_quorum()) {
        const Json status = status_of(model);
        ++outages;
        ASSERT_NE(status["phase"], "Running");
        ASSERT_FALSE(condition_is_true(status, "Available"));
        for (const Json& member : status["members"].items()) ASSERT_NE(member["status"], "Running");
      }
      model.pass({});
    }
  }
  EXPECT_GT(outages, 50);
}

TEST(EtcdStatus, it_is_updating_until_its_claims_are_as_the_spec_says) {
  plan::Model model(1);
  ASSERT_TRUE(model.settle());
  EXPECT_EQ(status_of(model).get("phase"), "Running");
  EXPECT_EQ(status_of(model, {}, {.claims_behind = true}).get("phase"), "Updating");
}

TEST(EtcdStatus, the_phase_and_conditions_follow_the_cluster) {
  plan::Model model(1);
  const auto summary = [&] {
    model.tick();
    model.pass({});
    const Json status = status_of(model);
    std::string text(status["phase"].string_or());
    for (const char* type : {"Available", "Scaling", "Upgrading", "Recovering", "Degraded"}) {
      if (condition_is_true(status, type)) text += std::string(" ") + type;
    }
    return text;
  };
  EXPECT_EQ(summary(), "Creating Scaling");
  model.settle();
  EXPECT_EQ(summary(), "Running Available");
  model.goal.size = 3;
  EXPECT_EQ(summary(), "Updating Available Scaling");
  model.settle();
  model.change_build();
  EXPECT_EQ(summary(), "Updating Available Upgrading");
  model.settle();
  model.wipe(2);
  EXPECT_EQ(summary(), "UnHealthy Available Recovering");
  model.settle();
  model.at(2).node_down = true;
  EXPECT_EQ(summary(), "UnHealthy Available Degraded");
  model.wipe(0);
  model.wipe(1);
  EXPECT_EQ(summary(), "Failed Degraded");
}

TEST(EtcdStatus, a_cluster_that_only_the_operator_cannot_reach_gets_no_advice_to_delete) {
  plan::Model model(1);
  model.settle();
  model.at(0).unseen = true;
  model.settle();
  const Json status = status_of(model);
  EXPECT_EQ(status["phase"], "Unknown");
  EXPECT_THAT(status["conditions"].dump(), testing::Not(testing::HasSubstr("delete")));
}

TEST(EtcdStatus, time_and_writes_alone_change_nothing) {
  plan::Model model(1);
  model.goal.size = 3;
  model.settle();
  const Json before = status_of(model);
  model.settle();
  EXPECT_EQ(status_of(model, before), before);
}

TEST(EtcdStatus, the_metrics_of_a_cluster_go_with_it) {
  plan::Model model(1);
  model.settle();
  ClusterGauges gauges;
  gauges.set({"n", "m"}, status_of(model), model.observe(), std::nullopt);
  std::string text;
  gauges.append_to(text);
  for (const char* line : {R"(cluster_phase{namespace="n",cluster="m",phase="Running"} 1)",
                           R"(database_bytes{namespace="n",cluster="m",member="m-etcd-0"} 100)"}) {
    EXPECT_THAT(text, testing::HasSubstr(line));
  }
  gauges.forget({"n", "m"});
  text.clear();
  gauges.append_to(text);
  EXPECT_THAT(text, testing::Not(testing::HasSubstr("cluster=")));
}

}  // namespace
}  // namespace keelson::etcd
