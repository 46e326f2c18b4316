#include <set>
#include <thread>

#include <gtest/gtest.h>

#include <keelson/core/backoff.h>
#include <keelson/core/clock.h>

namespace keelson {
namespace {

using namespace std::chrono_literals;

TEST(Time, reads_any_offset_and_writes_utc) {
  const Time time = parse_time("2024-03-01T01:02:03.123456789+02:30").value();
  EXPECT_EQ(format_time(time), "2024-02-29T22:32:03Z");
  EXPECT_EQ(format_micro_time(time), "2024-02-29T22:32:03.123456Z");
  EXPECT_EQ(parse_time("1970-01-01T00:00:01Z").value(), Time(1s));
  EXPECT_EQ(parse_time("9999-12-31T23:59:59Z").value(), Time::max());
}

TEST(Time, refuses_what_is_not_rfc_3339) {
  for (const char* text : {"", "2024-01-02", "2023-02-29T00:00:00Z", "2024-01-02T24:00:00Z",
                           "2024-01-02T03:04:05", "2024-01-02T03:04:05.Z"}) {
    EXPECT_FALSE(parse_time(text)) << text;
  }
}

TEST(Duration, reads_and_writes_the_form_of_go) {
  EXPECT_EQ(parse_duration("1h30m").value(), 90min);
  EXPECT_EQ(parse_duration("-.25s").value(), -250ms);
  for (const char* text : {"0s", "250ms", "4.2s", "3m5s", "2h"}) {
    EXPECT_EQ(format_duration(parse_duration(text).value()), text);
  }
  for (const char* text : {"", "5", "s", "1d", "1 s", "9999999h"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

TEST(ManualClock, wakes_a_sleeper_only_at_its_deadline) {
  ManualClock clock;
  const Instant start = clock.now();
  Instant woke;
  std::jthread sleeper([&] {
    EXPECT_TRUE(clock.sleep_for(1h));
    woke = clock.now();
  });
  ASSERT_TRUE(clock.await_sleepers());
  clock.advance(59min);
  ASSERT_TRUE(clock.await_sleepers());
  clock.advance(1min);
  sleeper.join();
  EXPECT_EQ(woke - start, 1h);
  EXPECT_EQ(format_time(clock.wall()), "2024-01-01T01:00:00Z");
}

TEST(Clock, a_stop_ends_an_endless_sleep) {
  ManualClock manual;
  for (Clock* clock : {&Clock::system(), static_cast<Clock*>(&manual)}) {
    const std::jthread sleeper(
        [&](std::stop_token stop) { EXPECT_FALSE(clock->sleep_for(Duration::max(), stop)); });
  }
}

TEST(Backoff, doubles_up_to_its_limit) {
  const Backoff backoff{.initial = 5ms, .limit = 1000s, .jitter = 0};
  EXPECT_EQ(backoff.delay(1), 5ms);
  EXPECT_EQ(backoff.delay(4), 40ms);
  EXPECT_EQ(backoff.delay(INT32_MAX), 1000s);
}

TEST(Backoff, jitter_spreads_delays_within_bounds) {
  std::set<Duration> delays;
  for (int i = 0; i < 100; ++i) delays.insert(Backoff{.limit = 30s, .jitter = 0.5}.delay(50));
  EXPECT_GT(delays.size(), 90U);
  EXPECT_GE(*delays.begin(), 15s);
  EXPECT_LE(*delays.rbegin(), 30s);
}

}  // namespace
}  // namespace keelson
