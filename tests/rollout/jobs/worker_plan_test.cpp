#include "jobs/worker_plan.h"

#include <array>
#include <random>
#include <set>

#include <gtest/gtest.h>

namespace keelson::rollout::jobs {
namespace {

using Strategy = RecoveryPolicy::Strategy;

constexpr PodState healthy{.serving = true, .available = true, .stoppable = true};
constexpr PodState failed{.stage = Stage::finished, .trouble = Cause::dead};
constexpr Move drain{Act::set_gate, 0, Gate::draining};

Situation with(PodState pod, Strategy strategy = Strategy::back_up) {
  return {.pods = {pod}, .current = 0, .outcome = Outcome::begun, .recovery = {strategy}};
}

TEST(WorkerPlan, a_healthy_worker_needs_nothing) { EXPECT_EQ(decide(with(healthy)).move, Move()); }

TEST(WorkerPlan, each_strategy_has_its_own_answer_to_a_broken_pod_and_a_dead_one) {
  const auto answer = [](Cause trouble, Strategy strategy) {
    return decide(with({.trouble = trouble}, strategy)).move;
  };
  EXPECT_EQ(answer(Cause::broken, Strategy::back_up), Move{Act::create});
  EXPECT_EQ(answer(Cause::dead, Strategy::back_up), Move{Act::create});
  EXPECT_EQ(answer(Cause::broken, Strategy::direct_release), drain);
  EXPECT_EQ(answer(Cause::broken, Strategy::rebuild_dead), Move{Act::create});
  EXPECT_EQ(answer(Cause::dead, Strategy::rebuild_dead), drain);
  EXPECT_EQ(answer(Cause::dead, Strategy::not_recover), Move());
}

TEST(WorkerPlan, a_backup_is_dropped_only_once_the_original_serves_again) {
  Situation at = with({});
  at.cause = Cause::broken;
  at.pods.push_back({.stage = Stage::starting, .gate = Gate::none});
  EXPECT_EQ(decide(at).move, Move());
  at.pods[0] = healthy;
  EXPECT_EQ(decide(at).move, (Move{Act::remove, 1}));
}

TEST(WorkerPlan, a_death_that_is_on_record_needs_no_more_quota) {
  Situation at = with(failed);
  at.quota_left = false;
  EXPECT_TRUE(decide(at).out_of_quota);
  EXPECT_EQ(decide(at).move, Move());
  at.cause = Cause::dead;
  EXPECT_EQ(decide(at).move, Move{Act::remove});
}

TEST(WorkerPlan, a_change_that_restarts_nothing_keeps_the_pod_in_routing) {
  EXPECT_EQ(decide(with({.fit = Fit::quiet_update})).move.gate, Gate::updating);
  EXPECT_EQ(decide(with({.fit = Fit::drained_update})).move, drain);
  const PodState overtaken{
      .stage = Stage::starting, .gate = Gate::updating, .fit = Fit::drained_update};
  EXPECT_EQ(decide(with(overtaken)).move, drain);
}

class Dice {
 public:
  Situation situation() {
    Situation at{.outcome = pick<Outcome>(3),
                 .cause = pick<Cause>(5),
                 .quota_left = !one_in(4),
                 .deleting = one_in(8),
                 .reclaim = one_in(8),
                 .completes = one_in(3),
                 .online = !one_in(4),
                 .recovery = {pick<Strategy>(4)}};
    for (int count = pick<int>(3); count > 0; --count) at.pods.push_back(pod());
    if (!at.pods.empty() && at.pods[0].stage != Stage::leaving) at.current = 0;
    return at;
  }

 private:
  template <class T>
  T pick(unsigned count) {
    return static_cast<T>(random_() % count);
  }
  bool one_in(unsigned count) { return pick<int>(count) == 0; }

  PodState pod() {
    constexpr std::array<std::pair<Stage, Gate>, 9> states{{{Stage::starting, Gate::none},
                                                            {Stage::starting, Gate::draining},
                                                            {Stage::starting, Gate::updating},
                                                            {Stage::open, Gate::serving},
                                                            {Stage::open, Gate::offline},
                                                            {Stage::draining, Gate::draining},
                                                            {Stage::draining, Gate::updating},
                                                            {Stage::finished, Gate::serving},
                                                            {Stage::leaving, Gate::draining}}};
    const auto [stage, gate] = states.at(pick<std::size_t>(states.size()));
    PodState pod{.stage = stage, .gate = gate, .fit = pick<Fit>(4)};
    if (one_in(4)) pod.trouble = Cause::broken;
    if (stage == Stage::finished || one_in(8)) pod.trouble = Cause::dead;
    pod.serving = stage == Stage::open && pod.trouble == Cause::none;
    pod.available = pod.serving && one_in(2);
    pod.can_open = one_in(2);
    pod.stoppable = gate != Gate::draining || one_in(2);
    return pod;
  }

  std::mt19937 random_{4};
};

TEST(WorkerPlan, no_situation_stops_a_routed_pod_or_runs_work_twice) {
  Dice dice;
  std::set<Act> seen;
  for (int round = 0; round < 100'000 && !HasFailure(); ++round) {
    SCOPED_TRACE(round);
    const Situation at = dice.situation();
    const Decision decision = decide(at);
    const Move move = decision.move;
    seen.insert(move.act);
    if (move.act == Act::create) {
      EXPECT_LT(at.pods.size(), at.completes ? 1U : 2U);
      EXPECT_NE(at.outcome, Outcome::succeeded);
      EXPECT_FALSE(at.deleting);
    }
    if (move.act == Act::remove ||
        (move.act == Act::update && at.pods[move.pod].fit == Fit::drained_update)) {
      const PodState& pod = at.pods[move.pod];
      EXPECT_TRUE(pod.stage == Stage::finished || pod.gate == Gate::none ||
                  (pod.gate == Gate::draining && pod.stoppable));
    }
    if (move.act == Act::set_gate && !at.online) {
      EXPECT_TRUE(move.gate == Gate::draining || move.gate == Gate::offline);
    }
    if (decision.swap) {
      EXPECT_TRUE(at.pods[1].available);
    }
    if (move.act == Act::let_go) {
      EXPECT_TRUE(at.pods.empty());
    }
  }
  EXPECT_EQ(seen.size(), 7);
}

}  // namespace
}  // namespace keelson::rollout::jobs
