#include <algorithm>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/core/clock.h>

#include "errand.h"
#include "model.h"
#include "steps.h"

namespace keelson::etcd::plan {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Member 0 leads it.
Model running(int size) {
  Model model(1);
  model.goal.size = size;
  EXPECT_TRUE(model.settle() && model.converged());
  model.taken.clear();
  return model;
}

std::string word_for(const Step& step) {
  return std::string(step_name(step.kind)) + " " + std::to_string(step.ordinal);
}

// All the steps until it has settled.
std::vector<std::string> course(Model& model) {
  EXPECT_TRUE(model.settle());
  EXPECT_EQ(model.violation, "");
  std::vector<std::string> words;
  words.reserve(model.taken.size());
  for (const Step& step : model.taken) words.push_back(word_for(step));
  return words;
}

Plan plan_for(const Model& model, const Observation& seen) {
  return decide(model.goal, model.record, seen);
}

TEST(Planner, a_founder_takes_clients_only_once_it_can_found_no_more) {
  Model model(1);
  EXPECT_THAT(course(model), ElementsAre("create_volume 0", "start_pod 0", "seal_pod 0",
                                         "mark_volume 0", "serve 0"));
}

TEST(Planner, a_member_joins_as_a_learner_and_is_sealed_before_it_votes) {
  Model model = running(1);
  model.goal.size = 2;
  EXPECT_THAT(course(model), ElementsAre("add_learner 1", "create_volume 1", "start_pod 1",
                                         "seal_pod 1", "promote 1", "serve 1"));
}

TEST(Planner, any_voter_that_stays_may_be_asked_to_change_the_members) {
  Model model = running(3);
  model.goal.size = 4;
  EXPECT_THAT(plan_for(model, model.observe()).change.value().through, ElementsAre(0, 1, 2));
  model.goal.size = 2;
  EXPECT_THAT(plan_for(model, model.observe()).change.value().through, ElementsAre(0, 1));
}

TEST(Planner, a_listed_learner_waits_until_the_list_is_emptied) {
  Model model = running(3);
  model.goal.size = 4;
  model.goal.learner = 3;
  EXPECT_THAT(course(model), testing::Not(testing::Contains("promote 3")));
  model.taken.clear();
  model.goal.learner.reset();
  EXPECT_THAT(course(model), ElementsAre("promote 3", "serve 3"));
}

TEST(Planner, a_leader_hands_over_before_it_is_removed) {
  Model model = running(3);
  model.clusters.back().leader = model.record.find(2)->id;
  model.goal.size = 2;
  EXPECT_THAT(course(model),
              ElementsAre("move_leader 0", "remove_member 2", "stop_pod 2", "delete_volume 2"));
}

TEST(Planner, a_roll_takes_the_leader_last_and_moves_it_first) {
  Model model = running(3);
  model.change_build();
  EXPECT_THAT(course(model), ElementsAre("stop_pod 2", "start_pod 2", "stop_pod 1", "start_pod 1",
                                         "move_leader 1", "stop_pod 0", "start_pod 0"));
}

TEST(Planner, a_broken_spec_costs_one_member_until_it_is_corrected) {
  Model model = running(3);
  model.goal.replace_after = 20min;
  model.change_build(true);
  for (int round = 0; round < 60; ++round) {
    model.now += 1min;
    model.tick();
    model.pass({});
  }
  for (const Step& step : model.taken) {
    EXPECT_THAT(word_for(step), testing::AnyOf("stop_pod 2", "start_pod 2"));
  }
  EXPECT_EQ(model.hold.value().reason, "WouldLoseQuorum");
  model.change_build();
  EXPECT_TRUE(model.settle() && model.converged());
}

TEST(Planner, a_restart_among_two_voters_says_that_writes_pause) {
  Model model = running(2);
  model.change_build();
  const Step step = plan_for(model, model.observe()).change.value();
  EXPECT_EQ(step.reason, "WritesPaused");
  EXPECT_THAT(step.message, HasSubstr("only two voters"));
}

TEST(Planner, scaling_in_is_refused_if_the_rest_would_have_no_quorum) {
  Model model = running(3);
  model.kill(1);
  model.goal.size = 2;
  const Plan plan = plan_for(model, model.observe());
  EXPECT_FALSE(plan.change);
  EXPECT_THAT(plan.hold.value().message, HasSubstr("only 1 of the other 2 voters"));
}

TEST(Planner, a_member_on_a_dead_node_is_removed_before_its_pod_is_forced_out) {
  Model model = running(3);
  model.at(2).node_down = true;
  model.at(2).pod->facts.deleting = true;
  for (int round = 0; round < 14; ++round) {
    model.now += 1min;
    model.tick();
    model.pass({});
  }
  ASSERT_GE(model.taken.size(), 2U);
  EXPECT_EQ(word_for(model.taken[0]), "remove_member 2");
  EXPECT_EQ(word_for(model.taken[1]), "force_out_pod 2");
}

TEST(Planner, a_member_that_only_the_operator_cannot_reach_is_left_alone) {
  Model model = running(3);
  model.at(1).unseen = true;
  EXPECT_THAT(course(model), IsEmpty());
}

TEST(Planner, members_that_trust_an_expired_authority_are_restarted_without_a_quorum) {
  Model model = running(3);
  model.change_build();
  Observation seen = model.observe();
  for (Slot& slot : seen.slots) slot.answer.reset();
  const Plan first = plan_for(model, seen);
  EXPECT_FALSE(first.change);
  seen.now += 1min;
  EXPECT_EQ(word_for(decide(model.goal, first.record, seen).change.value()), "stop_pod 0");
}

TEST(Planner, a_lone_member_hands_its_data_on_before_its_volume_goes) {
  Model model = running(1);
  model.at(0).claim->facts.deleting = true;
  EXPECT_THAT(course(model), testing::Contains("promote 1"));
  EXPECT_TRUE(model.converged());
  EXPECT_EQ(model.clusters.size(), 1U);
}

TEST(Planner, a_pod_that_holds_its_data_itself_is_not_restarted) {
  Model model = running(1);
  model.at(0).pod->facts.diskless = true;
  model.change_build();
  const auto steps = course(model);
  EXPECT_LT(std::ranges::find(steps, "remove_member 0"), std::ranges::find(steps, "stop_pod 0"));
  EXPECT_TRUE(model.converged());
}

TEST(Planner, a_lost_quorum_destroys_nothing_without_consent) {
  Model model = running(3);
  model.wipe(0);
  model.wipe(1);
  EXPECT_THAT(course(model), IsEmpty());
  EXPECT_EQ(model.hold.value().reason, "QuorumLost");
}

TEST(Planner, silence_never_starts_a_rebuild) {
  Model model = running(3);
  model.goal.rebuild_from_survivor = true;
  model.at(0).node_down = model.at(1).node_down = true;
  EXPECT_THAT(course(model), IsEmpty());
  EXPECT_EQ(model.hold.value().reason, "NoQuorum");
}

TEST(Planner, a_rebuild_takes_the_freshest_survivor_and_says_what_may_be_lost) {
  Model model = running(5);
  model.goal.rebuild_from_survivor = model.goal.rebuild_from_backup = true;
  model.take_backup();
  model.tick();
  for (const int ordinal : {0, 1, 2}) model.wipe(ordinal);
  --model.at(3).claim->folders.at("").writes;
  EXPECT_TRUE(model.settle() && model.converged());
  EXPECT_THAT(model.record.rebuild.message, HasSubstr("m-etcd-4 at revision"));
  EXPECT_THAT(model.record.rebuild.message, HasSubstr("Any write after that is lost"));
}

TEST(Planner, a_crash_loop_does_not_restart_the_wait_for_a_rebuild_nor_is_it_cut_short) {
  Model model = running(3);
  model.goal.rebuild_from_survivor = true;
  model.goal.rebuild_after = 10min;
  for (const int ordinal : {0, 1}) model.wipe(ordinal);
  model.tick();
  model.pass({});
  ASSERT_TRUE(model.record.hopeless_since);

  const Observation lost = model.observe();
  Observation seen = lost;
  seen.now += 11min;
  Pod& pod = seen.at(0).pod.value();
  std::swap(pod.no_data, pod.retrying);
  const Plan waiting = plan_for(model, seen);
  EXPECT_EQ(waiting.hold.value().reason, "QuorumLost");
  EXPECT_EQ(waiting.record.hopeless_since, model.record.hopeless_since);
  EXPECT_FALSE(waiting.record.seeding);

  seen.at(0).revision = 5;  // Someone has put its data back.
  EXPECT_FALSE(plan_for(model, seen).record.hopeless_since);
  seen.slots = lost.slots;
  EXPECT_TRUE(decide(model.goal, waiting.record, seen).record.seeding);
}

// The only voter has lost its disk, and a learner with that many writes is left.
Model with_only_a_learner(std::size_t writes) {
  Model model = running(1);
  model.goal.size = 2;
  model.goal.learner = 1;
  EXPECT_TRUE(model.settle());
  model.take_backup();
  model.wipe(0);
  model.at(1).claim->folders.at("").writes = writes;
  model.goal.rebuild_from_survivor = model.goal.rebuild_from_backup = true;
  model.taken.clear();
  return model;
}

TEST(Planner, a_backup_beats_a_survivor_that_is_behind_it_unless_a_restore_came_between) {
  for (const bool restored_since : {false, true}) {
    Model model = with_only_a_learner(2);
    if (restored_since) --model.backup->epoch;
    EXPECT_TRUE(model.settle() && model.converged());
    EXPECT_THAT(model.record.rebuild.message,
                HasSubstr(restored_since ? "m-etcd-1 at revision 3" : "from the backup"));
  }
}

TEST(Planner, an_empty_learner_is_no_survivor) {
  Model model = with_only_a_learner(0);
  model.goal.rebuild_from_backup = false;
  EXPECT_THAT(course(model), IsEmpty());
  EXPECT_THAT(model.hold.value().message, HasSubstr("No member with data"));
}

TEST(Planner, a_rebuild_waits_while_a_better_backup_may_exist) {
  Model model = with_only_a_learner(2);
  model.tick();
  Observation seen = model.observe();
  seen.backup.reset();
  seen.backups_unknown = true;
  EXPECT_THAT(plan_for(model, seen).hold.value().message, HasSubstr("backups can be listed"));
}

TEST(Planner, nothing_else_disturbs_a_member_during_a_defragmentation) {
  Model model = running(3);
  model.change_build();
  model.at(1).pod->facts.serving = false;
  model.wipe(2);
  model.tick();
  Observation seen = model.observe();
  EXPECT_TRUE(plan_for(model, seen).change);
  seen.rewriting = true;
  const Plan plan = plan_for(model, seen);
  EXPECT_FALSE(plan.change);
  EXPECT_EQ(word_for(plan.chores.at(0)), "serve 1");
}

TEST(Errand, keeps_no_one_waiting_and_is_cancelled_with_its_owner) {
  bool cancelled = false;
  {
    const Errand hung({}, [&](const std::stop_token& stop) -> Result<> {
      cancelled = !Clock::system().sleep_for(1h, stop);
      return {};
    });
    const Errand failing(
        {}, [](const std::stop_token&) -> Result<> { return fail(Code::timeout, "late"); });
    while (!failing.outcome()) std::this_thread::yield();
    EXPECT_TRUE(failed_with(failing.outcome().value(), Code::timeout));
    EXPECT_FALSE(hung.outcome());
  }
  EXPECT_TRUE(cancelled);
}

TEST(Planner, nospace_is_cleared_before_a_roll) {
  Model model = running(3);
  model.clusters.back().no_space = true;
  model.change_build();
  const auto steps = course(model);
  EXPECT_LT(std::ranges::find(steps, "disarm 0"), std::ranges::find(steps, "stop_pod 2"));
  EXPECT_TRUE(model.converged());
}

TEST(Planner, a_larger_quota_rolls_through_unready_pods_before_the_alarm_is_cleared) {
  Model model = running(3);
  model.live_bytes = model.goal.quota_bytes;
  EXPECT_TRUE(model.settle());
  EXPECT_EQ(model.hold.value().reason, "DatabaseFull");
  model.taken.clear();
  model.goal.quota_bytes *= 2;
  model.change_build();
  const auto steps = course(model);
  EXPECT_THAT(steps, testing::Contains("disarm 0").Times(1));
  EXPECT_EQ(steps.back(), "disarm 0");
  EXPECT_TRUE(model.converged());
}

TEST(Planner, a_failed_restore_starts_the_old_cluster_again) {
  Model model = running(3);
  model.restore = {"one", "a backup", "bucket"};
  model.jobs_fail = true;
  EXPECT_TRUE(model.settle() && model.converged());
  EXPECT_EQ(model.clusters.size(), 1U);
  EXPECT_EQ(model.record.restore.phase, Outcome::Phase::failed);
}

TEST(Planner, a_rival_with_the_founders_id_costs_no_volume) {
  const Model model = running(3);
  Observation seen = model.observe();
  seen.at(0).answer->members = {model.record.members[0]};
  for (const bool others_answer : {true, false}) {
    if (!others_answer) seen.at(1).answer = seen.at(2).answer = std::nullopt;
    const Plan plan = plan_for(model, seen);
    EXPECT_TRUE(plan.chores.empty() && !plan.change);
    EXPECT_EQ(plan.hold.value().reason, "MembershipDisputed");
  }
}

TEST(Planner, another_cluster_at_a_reused_address_is_not_believed) {
  const Model model = running(1);
  Observation seen = model.observe();
  seen.at(0).answer = {.id = 5, .leader = 5, .members = {{.id = 5, .started = true}}};
  const Plan plan = plan_for(model, seen);
  EXPECT_THAT(plan.chores, IsEmpty());
  EXPECT_EQ(plan.record.members, model.record.members);
}

TEST(Planner, a_claim_that_is_not_ours_is_neither_used_nor_deleted) {
  Model model = running(1);
  model.at(1).claim = Model::Claim{};
  model.goal.size = 3;
  EXPECT_THAT(course(model), IsEmpty());
  EXPECT_THAT(model.hold.value().message, HasSubstr("etcd-data-m-etcd-1"));
}

TEST(Planner, only_bloated_members_are_defragmented_and_never_as_leader) {
  Model model = running(3);
  model.at(0).bloated = model.at(2).bloated = true;
  EXPECT_THAT(course(model), ElementsAre("defragment 2", "move_leader 1", "defragment 0"));
}

TEST(Planner, nospace_stays_raised_while_live_keys_fill_the_quota) {
  const Model model = running(1);
  Observation seen = model.observe();
  seen.at(0).answer->no_space = true;
  for (const std::int64_t quota : {100, 1000}) {
    const Goal& goal = model.goal;
    seen.at(0).pod->quota_bytes = quota;
    Record record = model.record;
    for (const Step::Kind kind : {Step::Kind::compact, Step::Kind::defragment}) {
      const Step step = decide(goal, record, seen).change.value();
      EXPECT_EQ(step.kind, kind);
      note_done(record, step, seen.now);
    }
    const Plan plan = decide(goal, record, seen);
    EXPECT_EQ(plan.change ? word_for(*plan.change) : plan.hold.value().reason,
              quota == 100 ? "DatabaseFull" : "disarm 0");
  }
}

TEST(Versions, an_upgrade_goes_up_by_at_most_one_minor) {
  const auto obstacle = [](const char* oldest, const char* newest, const char* wanted,
                           bool logs_in = false) {
    return upgrade_obstacle(*Version::parse(oldest), *Version::parse(newest),
                            *Version::parse(wanted), logs_in);
  };
  EXPECT_EQ(obstacle("3.4.16", "3.4.16", "3.4.23", true), "");
  EXPECT_EQ(obstacle("3.4.23", "3.5.1", "3.5.21"), "");
  EXPECT_EQ(obstacle("3.5.32", "3.5.32", "3.6.0-rc.1", true), "");
  EXPECT_THAT(obstacle("3.4.16", "3.4.23", "3.4.16"), HasSubstr("downgrade"));
  EXPECT_THAT(obstacle("3.4.23", "3.5.32", "3.6.0"), HasSubstr("Upgrade to 3.5 first"));
  EXPECT_THAT(obstacle("3.5.9", "3.5.9", "3.6.0"), HasSubstr("needs 3.5.32"));
  EXPECT_THAT(obstacle("3.4.23", "3.4.23", "3.5.21", true), HasSubstr("authentication"));
}

}  // namespace
}  // namespace keelson::etcd::plan
