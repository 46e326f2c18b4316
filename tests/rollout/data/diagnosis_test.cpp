#include "rollout/data/diagnosis.h"

#include <algorithm>

#include <gmock/gmock.h>

#include "samples.h"

namespace keelson::rollout {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Diagnosing : public testing::Test {
 protected:
  /// Answers, and moves on to the next check.
  Duration answer(int status, std::string_view body = R"({"signature": "model-41"})") {
    const Duration wait =
        diagnosis.note(CheckReply::of(*plan, status, body), plan->checker, now, 5s);
    now += wait;
    return wait;
  }

  /// How long after the first failure it reaches that state.
  Duration fail_until(Health::State state) {
    const Instant start = now;
    Instant last = now;
    while (health().state != state && now - start < 1h) {
      last = now;
      answer(500);
    }
    return last - start;
  }

  [[nodiscard]] const Health& health() const { return diagnosis.health(); }

  std::shared_ptr<const CheckPlan> plan = check_plan_for(sample_plan());
  Diagnosis diagnosis;
  Instant now;
};

TEST_F(Diagnosing, five_failures_lose_a_pod_the_timeout_kills_it_and_one_success_revives_it) {
  answer(200);
  for (int i = 0; i < 4; ++i) answer(500);
  EXPECT_TRUE(health().passes());
  answer(200);

  EXPECT_EQ(fail_until(Health::State::lost), 20s);
  EXPECT_THAT(health().problem, HasSubstr("status 500"));
  EXPECT_EQ(fail_until(Health::State::dead), 295s);
  answer(500);
  EXPECT_EQ(health().state, Health::State::dead);
  answer(200);
  EXPECT_TRUE(health().passes());
  EXPECT_EQ(health().problem, "");
}

TEST_F(Diagnosing, quick_checks_of_a_new_pod_do_not_lose_it_sooner) {
  EXPECT_LT(answer(500), 100ms);
  const Duration took = fail_until(Health::State::lost);
  EXPECT_GE(took, 19s);
  EXPECT_LE(took, 25s);
}

TEST_F(Diagnosing, an_awaited_acknowledgement_is_asked_for_soon_and_then_less_often) {
  std::vector<Duration> waits(100);
  for (Duration& wait : waits) wait = answer(200, R"({"signature": "model-40"})");
  EXPECT_LT(waits.front(), 100ms);
  EXPECT_TRUE(std::ranges::is_sorted(waits));
  EXPECT_EQ(waits.back(), 5s);
  EXPECT_EQ(health().state, Health::State::alive);
  EXPECT_TRUE(health().fails());
  EXPECT_THAT(health().problem, HasSubstr(R"(reports "model-40")"));
}

TEST_F(Diagnosing, only_200_passes) {
  plan = check_plan_for(sample_plan("Lv7Health"));
  for (const int status : {204, 302, 404}) answer(status);
  EXPECT_EQ(health().state, Health::State::unknown);
  answer(200, "anything");
  EXPECT_TRUE(health().passes());
}

TEST_F(Diagnosing, a_200_that_is_no_object_of_strings_changes_no_verdict) {
  const auto garbage = [&] {
    for (const char* body : {"", "OK", "[]", "{", R"({"signature": "model-41", "n": 1})"}) {
      for (int i = 0; i < 10; ++i) answer(200, body);
    }
  };
  garbage();
  EXPECT_EQ(health().state, Health::State::unknown);
  EXPECT_THAT(health().problem, HasSubstr("not a JSON object of strings"));
  answer(200);
  garbage();
  EXPECT_TRUE(health().passes());
}

TEST_F(Diagnosing, little_of_a_reply_is_kept_and_none_of_it_reaches_a_terminal_raw) {
  answer(200,
         Json::object(
             {{"customInfo", std::string(100'000, 'x')}, {"rows", "7"}, {"signature", "\x1b[2J"}})
             .dump());
  EXPECT_EQ(*health().metas, Json::object({{"rows", "7"}, {"signature", "\x1b[2J"}}));
  EXPECT_EQ(health().problem.find('\x1b'), std::string::npos);
}

}  // namespace
}  // namespace keelson::rollout
