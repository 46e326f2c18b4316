// The observer must be able to fail. Deployments give it every reason to.

#include <gmock/gmock.h>

#include "support/capacity_observer.h"
#include "support/cluster.h"
#include "support/deployment.h"

namespace keelson::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using Deployments = ClusterTest;

const bool complete_cluster = use_cluster(sandbox::ClusterOptions::complete());

TEST_F(Deployments, keep_their_own_budgets_but_one_slow_shard_costs_the_group_its_capacity) {
  const Promise promise{.shards = {{"fast", 10}, {"slow", 10}},
                        .max_unavailable = percent(20),
                        .max_surge = percent(0)};
  CapacityObserver observer(client(), {.ns = ns(), .shard_label = "shard", .promise = promise});
  const auto deploy = [&](const std::string& image) {
    for (const auto& [shard, size] : promise.shards) {
      Json deployment = shard_deployment(shard, size, image, promise);
      if (shard == "slow" && image == "index:2") {
        deployment["spec"]["template"]["metadata"]["annotations"]
                  [sandbox::annotations::start_delay] = "1h";
      }
      kubectl({"apply", "-f", "-"}, deployment.dump());
    }
  };
  deploy("index:1");
  ASSERT_TRUE(eventually([&] { return observer.complete("docker.io/library/index:1"); }));
  ASSERT_THAT(observer.report().violations, testing::IsEmpty());
  ASSERT_EQ(observer.report().lowest_capacity, 1);

  deploy("index:2");
  kubectl({"rollout", "status", "deployment/fast"});

  const CapacityReport report = observer.report();
  EXPECT_EQ(report.lowest_capacity, 0);
  EXPECT_THAT(report.violations, testing::Contains(HasSubstr("capacity fell")));
  EXPECT_THAT(report.violations, Each(testing::Not(HasSubstr("ready pods"))));
  EXPECT_GE(report.uids.size(), 30);
}

}  // namespace
}  // namespace keelson::test
