#include "compose/steps.h"

#include <algorithm>
#include <random>

#include <gmock/gmock.h>

namespace keelson::scheduler::compose {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

int ready_count(const std::vector<Replica>& replicas) {
  return static_cast<int>(std::ranges::count_if(replicas, &Replica::ready));
}

TEST(ComposeSteps, an_old_replica_stays_until_a_new_one_is_ready) {
  const Pace pace{.replicas = 1, .surge = 1, .unavailable = 0};
  EXPECT_THAT(next_step({{1, false, true}}, pace).create, ElementsAre(2));
  const Step waiting = next_step({{1, false, true}, {2, true, false}}, pace);
  EXPECT_THAT(waiting.create, IsEmpty());
  EXPECT_THAT(waiting.remove, IsEmpty());
  EXPECT_THAT(next_step({{1, false, true}, {2, true, true}}, pace).remove, ElementsAre(1));
}

TEST(ComposeSteps, any_start_converges_within_its_budgets) {
  for (unsigned seed = 0; seed < 3000; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
    Pace pace{.replicas = below(6), .unavailable = below(3), .dense = below(3) == 0};
    pace.surge = pace.dense ? 0 : below(3);
    if (pace.surge == 0) ++pace.unavailable;
    std::vector<Replica> replicas;
    for (int number = 1; number <= 7; ++number) {
      if (below(2) == 0) replicas.push_back({number, below(2) == 0, below(4) != 0});
    }

    for (int round = 0;; ++round) {
      ASSERT_LT(round, 100);
      const Step step = next_step(replicas, pace);
      const int before = ready_count(replicas);
      const bool renumbers =
          pace.dense && !replicas.empty() &&
          std::ranges::max(replicas, {}, &Replica::number).number > pace.replicas;
      std::erase_if(replicas, [&](const Replica& each) {
        return std::ranges::count(step.remove, each.number);
      });
      if (!renumbers) {
        ASSERT_GE(ready_count(replicas), std::min(before, pace.replicas - pace.unavailable));
      }
      for (const int number : step.create) {
        ASSERT_EQ(std::ranges::count(replicas, number, &Replica::number), 0);
        replicas.push_back({number, true, false});
        ASSERT_LE(std::ssize(replicas), pace.replicas + pace.surge);
      }
      if (!step.remove.empty() || !step.create.empty()) continue;
      if (std::ranges::all_of(replicas, &Replica::current)) break;
      const auto starting = std::ranges::find_if(
          replicas, [](const Replica& each) { return each.current && !each.ready; });
      ASSERT_NE(starting, replicas.end()) << "it waits for nothing";
      starting->ready = true;
    }
    ASSERT_EQ(std::ssize(replicas), pace.replicas);
    for (const Replica& each : replicas) ASSERT_TRUE(!pace.dense || each.number <= pace.replicas);
  }
}

}  // namespace
}  // namespace keelson::scheduler::compose
