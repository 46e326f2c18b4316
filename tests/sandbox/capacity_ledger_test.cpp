#include "support/capacity_ledger.h"

#include <gmock/gmock.h>

namespace keelson::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A group whose pods, `a0`, `a1` and so on, are all ready on v1.
struct LedgerOfGroup : CapacityLedger {
  explicit LedgerOfGroup(const Promise& promise) : CapacityLedger(promise) {
    for (const auto& [shard, size] : promise.shards) {
      for (int i = 0; i < size; ++i) set(shard + std::to_string(i), "v1", true);
    }
  }
  void set(const std::string& name, const std::string& version, bool ready) {
    pod_changed({name, name, name.substr(0, 1), version, ready, version});
  }
  void update(const std::string& name) {
    set(name, "v1", false);
    set(name, "v2", true);
  }
  [[nodiscard]] const auto& violations() const { return report().violations; }
};

TEST(CapacityLedger, shards_that_move_in_step_break_nothing) {
  const Promise promise{{{"a", 5}, {"b", 10}}, percent(20)};
  LedgerOfGroup group(promise);
  for (int i = 0; i < 5; ++i) {
    EXPECT_FALSE(group.report().complete(promise, "v2"));
    group.update("a" + std::to_string(i));
    group.update("b" + std::to_string(2 * i));
    group.update("b" + std::to_string(2 * i + 1));
  }
  EXPECT_THAT(group.violations(), IsEmpty());
  EXPECT_NEAR(group.report().lowest_capacity, 0.8, 1e-9);
  EXPECT_TRUE(group.report().complete(promise, "v2"));
}

TEST(CapacityLedger, a_shard_that_runs_ahead_breaks_the_floor_unless_the_other_is_unchanged) {
  Promise promise{{{"a", 5}, {"b", 5}}, percent(20)};
  LedgerOfGroup group(promise);
  promise.unchanged = {"b"};
  LedgerOfGroup with_unchanged(promise);
  for (const char* pod : {"a0", "a1"}) {
    group.update(pod);
    with_unchanged.update(pod);
  }
  EXPECT_THAT(group.violations(),
              ElementsAre("pod a1: capacity fell from 80.0% to 60.0%, and its floor is 80.0%"));
  EXPECT_THAT(with_unchanged.violations(), IsEmpty());
}

TEST(CapacityLedger, an_integer_budget_counts_in_each_shard_and_in_the_smallest_for_capacity) {
  const Promise promise{{{"a", 4}, {"b", 40}}, replicas(1)};
  EXPECT_EQ(promise.capacity_floor(), 0.75);
  LedgerOfGroup group(promise);
  group.set("b0", "v1", false);
  group.set("b1", "v1", false);
  EXPECT_THAT(group.violations(), ElementsAre(HasSubstr("fell to 38 ready pods, and needs 39")));
}

TEST(CapacityLedger, surge_rounds_up_and_is_one_if_both_budgets_round_to_zero) {
  EXPECT_EQ((Promise{{}, percent(50), percent(10)}.most_pods(11)), 13);
  EXPECT_EQ((Promise{{}, percent(50), percent(0)}.most_pods(3)), 3);
  LedgerOfGroup group({{{"a", 3}}, percent(25)});
  group.set("a3", "v2", false);
  group.set("a4", "v2", false);
  EXPECT_THAT(group.violations(), ElementsAre("pod a4: shard a has 5 pods, and may have 4"));
  EXPECT_EQ(group.report().most_pods.at("a"), 5);
}

TEST(CapacityLedger, an_exempt_pod_may_fail_and_get_a_backup_but_no_other_may_follow_it) {
  LedgerOfGroup group({{{"a", 5}}, percent(20)});
  for (const char* pod : {"a0", "a1"}) {
    group.exempt(pod);
    group.set(pod, "v1", false);
  }
  group.set("a5", "v1", false);
  EXPECT_THAT(group.violations(), IsEmpty());
  group.pod_removed({"a2", "a2", "a"});
  EXPECT_THAT(group.violations(), ElementsAre(HasSubstr("fell to 2"), HasSubstr("to 40.0%")));
}

TEST(CapacityLedger, a_restart_of_a_pod_that_counts_as_ready_is_caught) {
  LedgerOfGroup group({{{"a", 5}}, percent(20)});
  group.set("a0", "v2", true);
  EXPECT_THAT(group.violations(), ElementsAre(HasSubstr("restarted while")));
}

TEST(CapacityLedger, during_a_change_either_promise_will_do_and_a_new_shard_does_not_count_yet) {
  LedgerOfGroup group({{{"a", 5}}, percent(20)});
  group.begin_change({{{"a", 2}, {"b", 2}}, percent(20)});
  group.set("b0", "v1", false);
  for (const char* pod : {"a4", "a3", "a2"}) group.pod_removed({pod, pod, "a"});
  group.end_change();
  EXPECT_THAT(group.violations(), IsEmpty());
  EXPECT_EQ(group.report().lowest_capacity, 1);
  group.set("a0", "v1", false);
  EXPECT_THAT(group.violations(), testing::SizeIs(2));
}

}  // namespace
}  // namespace keelson::test
