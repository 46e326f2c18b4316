#include "rollout/plan/planner.h"

#include <algorithm>

#include <gmock/gmock.h>

#include "world.h"

namespace keelson::rollout {
namespace {

constexpr Amount percent(int value) { return {value, true}; }

int steps(const Plan& plan, Verb verb, std::size_t shard) {
  return static_cast<int>(std::ranges::count_if(
      plan.steps, [&](const Step& step) { return step.verb == verb && step.shard == shard; }));
}

class Planner : public testing::Test {
 protected:
  void TearDown() override { EXPECT_TRUE(world.violations.empty()) << world.violations.front(); }

  std::size_t roll(World::Build build = {}) {
    world.set_build(world.new_build(build));
    return world.builds.size() - 1;
  }

  World world{1};
};

TEST_F(Planner, a_fast_shard_waits_for_the_slow_one_and_says_which) {
  world.start({10, 5}, percent(20), percent(10));
  const std::size_t good = roll();
  world.shards[1].build = world.new_build({.broken = true});
  ASSERT_TRUE(world.settle());

  EXPECT_EQ(world.count(0, good), 2);
  const Plan plan = world.reconcile();
  EXPECT_EQ(plan.shards[0].wait, Wait::other_shard);
  EXPECT_EQ(plan.shards[0].awaited, 1);
  EXPECT_EQ(plan.shards[1].wait, Wait::own_pods);
  EXPECT_DOUBLE_EQ(plan.capacity, 0.8);
}

TEST_F(Planner, the_gates_that_are_foretold_are_those_that_close) {
  world.start({10, 20}, percent(20), percent(0));
  world.spec.latest_percent = 30;
  EXPECT_THAT(next_to_close(world.observe(), 100), testing::Each(testing::IsEmpty()));
  const std::size_t build = roll();
  EXPECT_THAT(next_to_close(world.observe(), 2), testing::Each(testing::SizeIs(2)));
  const auto next = next_to_close(world.observe(), 100);
  ASSERT_TRUE(world.settle());
  for (std::size_t shard = 0; shard < next.size(); ++shard) {
    EXPECT_EQ(std::ssize(next[shard]), world.count(shard, build));
    for (const std::size_t pod : next[shard]) EXPECT_EQ(world.shards[shard].pods[pod].build, build);
  }
}

TEST_F(Planner, unready_pods_go_first_and_no_ready_one_is_touched_below_the_floor) {
  world.start({10}, percent(20), percent(10));
  for (std::size_t pod = 0; pod < 3; ++pod) world.shards[0].pods[pod].running = false;
  roll();
  const Plan plan = world.reconcile();
  ASSERT_EQ(plan.steps.size(), 2);
  for (const Step& step : plan.steps) EXPECT_LT(step.replica, 3);
}

TEST_F(Planner, a_shard_too_small_for_the_budget_surges_by_one_and_updates_the_rest_in_place) {
  world.start({3, 20}, percent(20), percent(0));
  const std::size_t build = roll();
  const Plan plan = world.reconcile();
  EXPECT_EQ(steps(plan, Verb::create, 0), 1);
  EXPECT_EQ(steps(plan, Verb::close, 0), 0);
  EXPECT_EQ(steps(plan, Verb::close, 1), 4);
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, build), 3);
  EXPECT_EQ(world.created, 1);
}

TEST_F(Planner, an_integer_budget_is_a_share_of_the_smallest_shard) {
  world.start({4, 40}, {1, false}, {0, false});
  roll();
  const Plan plan = world.reconcile();
  EXPECT_DOUBLE_EQ(plan.floor, 0.75);
  EXPECT_EQ(steps(plan, Verb::close, 0), 1);
  EXPECT_EQ(steps(plan, Verb::close, 1), 1);
}

TEST_F(Planner, an_unchanged_shard_is_not_restarted_and_holds_nobody_up) {
  world.start({10, 10}, percent(20), percent(0));
  world.shards[0].build = world.new_build({});
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, 1), 10);
  for (const World::Pod& pod : world.shards[1].pods) EXPECT_EQ(pod.restarts, 0);
}

TEST_F(Planner, a_new_shard_counts_only_once_it_has_been_complete) {
  world.start({10}, percent(20), percent(0));
  roll();
  world.shards.push_back({4, percent(20), percent(0), world.new_build({.broken = true})});
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, 1), 10);
  EXPECT_DOUBLE_EQ(world.reconcile().capacity, 1);
}

TEST_F(Planner, a_canary_never_exceeds_its_share_however_large_the_surge) {
  world.start({8}, percent(0), percent(50));
  world.spec.latest_percent = 25;
  roll({.shape = 1});
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.created, 2);
  EXPECT_EQ(world.shards[0].pods.size(), 8);
}

TEST_F(Planner, a_surge_pod_stays_where_rounding_would_break_the_floor) {
  world.start({2, 10}, percent(10), percent(0));
  world.spec.latest_percent = 10;
  roll();
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, 0), 2);
  EXPECT_EQ(world.count(0, 1), 1);
  EXPECT_EQ(world.reconcile().shards[0].wait, Wait::surge_held);
}

TEST_F(Planner, going_back_to_the_stable_template_ignores_the_canary_share) {
  world.start({10, 6}, percent(20), percent(0));
  world.spec.latest_percent = 30;
  roll();
  ASSERT_TRUE(world.settle());
  world.set_build(0);
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, 0), 10);
  EXPECT_EQ(world.count(1, 0), 6);
}

TEST_F(Planner, undoing_a_canary_returns_to_the_version_that_had_taken_over) {
  world.start({10}, percent(20), percent(0));
  world.spec.latest_percent = 90;
  const std::size_t second = roll();
  ASSERT_TRUE(world.settle());
  world.spec.latest_percent = 10;
  roll();
  ASSERT_TRUE(world.settle());
  world.set_build(second);
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, second), 10);
}

TEST_F(Planner, going_back_to_an_earlier_canary_removes_the_later_one_and_keeps_to_the_share) {
  world.start({10}, percent(20), percent(0));
  world.spec.drain_order = DrainOrder::oldest_first;
  world.spec.latest_percent = 20;
  const std::size_t second = roll();
  ASSERT_TRUE(world.settle());
  roll();
  ASSERT_TRUE(world.settle());
  world.set_build(second);
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, second), 2);
  EXPECT_EQ(world.count(0, 0), 8);
}

TEST_F(Planner, an_edit_reverted_while_pods_drain_restarts_nothing) {
  world.start({10}, percent(20), percent(0));
  roll();
  ASSERT_EQ(steps(world.reconcile(), Verb::close, 0), 2);
  world.set_build(0);
  ASSERT_TRUE(world.settle());
  for (const World::Pod& pod : world.shards[0].pods) EXPECT_TRUE(pod.ready() && pod.restarts == 0);
}

TEST_F(Planner, during_a_broken_rollout_lost_and_added_replicas_get_the_version_that_works) {
  world.start({10}, percent(20), percent(0));
  const std::size_t broken = roll({.broken = true});
  ASSERT_TRUE(world.settle());
  std::ranges::find(world.shards[0].pods, 0, &World::Pod::build)->stage = Stage::leaving;
  world.shards[0].size = 14;
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, broken), 2);
  EXPECT_EQ(world.count(0, 0), 12);
}

TEST_F(Planner, a_pause_keeps_the_mix_and_still_replaces_lost_replicas) {
  world.start({10, 10}, percent(20), percent(0));
  world.spec.latest_percent = 40;
  const std::size_t build = roll();
  ASSERT_TRUE(world.settle());
  world.paused = true;
  world.spec.latest_percent = 100;
  for (const std::size_t lost : {build, std::size_t{0}}) {
    std::ranges::find(world.shards[0].pods, lost, &World::Pod::build)->stage = Stage::leaving;
    ASSERT_TRUE(world.settle());
    EXPECT_EQ(world.count(0, build), 4);
    EXPECT_EQ(world.count(0, 0), 6);
  }
}

TEST_F(Planner, a_terminating_pod_counts_against_surge_unless_its_node_is_unreachable) {
  world.start({4}, percent(25), percent(0));
  world.shards[0].pods[0].stage = Stage::leaving;
  EXPECT_TRUE(world.reconcile().steps.empty());
  world.shards[0].pods[0].unreachable = true;
  EXPECT_EQ(steps(world.reconcile(), Verb::create, 0), 1);
}

TEST_F(Planner, a_third_version_on_a_tight_budget_merges_the_first_two_and_completes) {
  world.start({2, 3}, percent(0), {1, false});
  world.spec.latest_percent = 50;
  roll();
  ASSERT_TRUE(world.settle());
  world.spec.latest_percent = 100;
  const std::size_t third = roll();
  EXPECT_TRUE(world.reconcile().merging_into.has_value());
  ASSERT_TRUE(world.settle());
  EXPECT_EQ(world.count(0, third) + world.count(1, third), 5);
}

TEST(Lineage, pods_alone_tell_the_stable_version_after_the_status_is_lost) {
  const Lineage lineage = advance({}, {{"a", "new"}, {"b", "same"}},
                                  {{"a", {{"old", 8}, {"new", 2}}}, {"b", {{"same", 5}}}}, true);
  ASSERT_EQ(lineage.versions.size(), 2);
  EXPECT_EQ(lineage.versions[0], (Version{{"a", "old"}, {"b", "same"}}));
  EXPECT_EQ(lineage.latest, 1);
}

TEST_F(Planner, a_replica_without_a_pod_gets_no_backup_for_sharing_an_ordinal) {
  Shard shard{.size = 2, .max_surge = {2, false}, .forms = {{0}}, .form_of = {0}, .has_hole = true};
  shard.replicas = {{.stage = Stage::unborn, .stoppable = true, .misplaced = true, .ordinal = 1},
                    {.ready = true, .available = true, .misplaced = true, .ordinal = 1}};
  EXPECT_EQ(plan({.shards = {shard}}).steps, (std::vector<Step>{{Verb::back_up, 0, 1, 0}}));
}

}  // namespace
}  // namespace keelson::rollout
