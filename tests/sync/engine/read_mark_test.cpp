#include "sync/engine/read_mark.h"

#include <gtest/gtest.h>

namespace keelson::sync::read_mark_test {
namespace {

using namespace std::chrono_literals;

struct GapStart : testing::Test {
  GapStart() {
    mark.listed(start);
    mark.look(now, {});
  }

  enum Watch : std::uint8_t { down, quiet, busy, held_up };
  void pass(std::chrono::seconds length, Watch watch) {
    for (auto left = length; left > 0s; left -= 1s) {
      now += 1s;
      calm = watch == down || watch == held_up ? 0s : calm + 1s;
      if (watch == busy || watch == held_up) mark.arrived(now - 10ms);
      mark.look(now, calm);
    }
  }
  /// If the kind passed for current until now.
  [[nodiscard]] Time gap_start() const { return now - mark.lead(now); }

  const Time start = Time() + 1000h;
  Time now = start;
  Duration calm{};
  engine::ReadMark mark{std::nullopt, 3s};
};

TEST_F(GapStart, follows_a_busy_watch_closely_and_a_quiet_one_by_the_longest_silence) {
  pass(10min, busy);
  EXPECT_EQ(gap_start(), now - 1010ms);
  pass(10min, quiet);
  EXPECT_EQ(gap_start(), now - 45s);
}

TEST_F(GapStart, stays_before_an_outage_though_the_next_watch_expires_late) {
  pass(10min, down);
  pass(40s, quiet);
  EXPECT_EQ(gap_start(), start);
}

TEST_F(GapStart, stays_before_a_silence_whose_burst_breaks_off_or_is_held_up) {
  pass(20s, quiet);
  pass(1s, busy);
  EXPECT_EQ(gap_start(), start);
  pass(10min, held_up);
  pass(1s, busy);
  EXPECT_EQ(gap_start(), start);
}

TEST_F(GapStart, stays_before_the_time_in_which_the_process_stood_still) {
  pass(1s, busy);
  now += 10min;
  calm += 10min;
  pass(2s, busy);
  EXPECT_EQ(gap_start(), start);
}

TEST_F(GapStart, of_a_successor_is_before_what_it_inherits) {
  mark = engine::ReadMark(start, 3s);
  EXPECT_EQ(mark.lead(std::nullopt), 45s);
  now += 24h;
  pass(5s, quiet);
  EXPECT_EQ(gap_start(), start - 45s);
}

}  // namespace
}  // namespace keelson::sync::read_mark_test
