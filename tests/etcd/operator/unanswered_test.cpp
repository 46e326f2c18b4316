#include "unanswered.h"

#include <set>

#include <gmock/gmock.h>

#include "model.h"
#include "plan/survey.h"
#include "steps.h"

namespace keelson::etcd {
namespace {

const Result<> timed_out = fail(Code::timeout, "no answer");

plan::Answer witness_of(const plan::Model& model) {
  const plan::Observation seen = model.observe();
  const int witness = plan::Survey(model.goal, model.record, seen).witness().value();
  return seen.at(witness).answer.value();
}

TEST(EtcdUnanswered, each_step_is_given_once_its_effect_shows_and_only_once) {
  plan::Model model(1);
  ASSERT_TRUE(model.settle());
  std::set<std::string_view> confirmed;
  const auto run_with_every_call_timing_out = [&] {
    for (int round = 0; round < 100; ++round) {
      model.tick();
      const auto step = plan::decide(model.goal, model.record, model.observe()).change;
      if (!step || step->through.empty() || is_rewrite(*step)) {
        model.pass({});
        continue;
      }
      Unanswered unanswered;
      unanswered.note(*step, timed_out, {});
      EXPECT_FALSE(unanswered.take_if_done(witness_of(model), {})) << step->message;
      model.pass({});
      if (unanswered.take_if_done(witness_of(model), {})) confirmed.insert(step_name(step->kind));
      EXPECT_FALSE(unanswered.take_if_done(witness_of(model), {})) << step->message;
    }
  };
  model.goal.size = 4;
  run_with_every_call_timing_out();
  model.goal.size = 3;
  model.goal.peer_tls = true;
  model.change_build();
  model.clusters.back().no_space = true;
  run_with_every_call_timing_out();
  EXPECT_THAT(confirmed, testing::UnorderedElementsAre("add_learner", "promote", "remove_member",
                                                       "move_leader", "secure_peer", "disarm"));
}

TEST(EtcdUnanswered, a_step_that_was_refused_answered_or_tried_long_ago_is_not_given) {
  const plan::Step step{.kind = plan::Step::Kind::move_leader, .member = 7, .through = {0}};
  const auto given = [&](const std::vector<Result<>>& tries, Duration later = {}) {
    Unanswered unanswered;
    for (const Result<>& each : tries) unanswered.note(step, each, {});
    return unanswered.take_if_done({.leader = 7}, Instant() + later).has_value();
  };
  Error refusal(Code::unavailable, "etcdserver: not leader");
  refusal.reason = "FailedPrecondition";
  EXPECT_TRUE(given({timed_out}, Unanswered::patience));
  EXPECT_TRUE(given({timed_out, fail(refusal)}));
  EXPECT_FALSE(given({fail(refusal)}));
  EXPECT_FALSE(given({timed_out, {}}));
  EXPECT_FALSE(given({timed_out}, Unanswered::patience + std::chrono::seconds(1)));
}

TEST(EtcdUnanswered, the_answer_to_another_kind_of_step_says_nothing_of_it) {
  Unanswered unanswered;
  unanswered.note({.kind = plan::Step::Kind::move_leader, .member = 7, .through = {0}}, timed_out,
                  {});
  unanswered.note({.kind = plan::Step::Kind::disarm, .through = {0}}, {}, {});
  EXPECT_TRUE(unanswered.take_if_done({.leader = 7}, {}));
}

}  // namespace
}  // namespace keelson::etcd
