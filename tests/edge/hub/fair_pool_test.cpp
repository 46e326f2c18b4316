#include "hub/fair_pool.h"

#include <latch>

#include <gtest/gtest.h>

namespace keelson::test::hub::fair_pool {
namespace {

using edge::hub::FairPool;

TEST(FairPool, a_busy_node_delays_only_itself_and_is_refused_past_its_share) {
  std::latch started(1);
  std::latch go(1);
  std::latch done(5);
  std::string order;
  FairPool pool({.threads = 1, .running = 1, .jobs = 3, .bytes = 100, .all_bytes = 150});
  const auto note = [&](char mark) {
    return [&, mark](const std::stop_token& /*stop*/) {
      if (mark == '1') started.count_down();
      go.wait();
      order += mark;
      done.count_down();
    };
  };
  ASSERT_TRUE(pool.add("busy", 0, note('1')));
  started.wait();
  EXPECT_TRUE(pool.add("busy", 90, note('2')));
  EXPECT_FALSE(pool.add("busy", 20, note('x')));
  EXPECT_TRUE(pool.add("busy", 0, note('3')));
  EXPECT_FALSE(pool.add("busy", 0, note('x')));
  EXPECT_FALSE(pool.add("quiet", 70, note('x')));
  EXPECT_TRUE(pool.add("quiet", 0, note('a')));
  EXPECT_TRUE(pool.add("quiet", 0, note('b')));
  go.count_down();
  done.wait();
  EXPECT_EQ(order, "1a2b3");
}

TEST(FairPool, every_idle_thread_is_woken_when_there_is_work_for_all) {
  constexpr int threads = 8;
  std::deque<std::latch> meetings;
  FairPool pool({.threads = threads});
  for (int round = 0; round < 200; ++round) {
    std::latch& meeting = meetings.emplace_back(threads);
    for (int node = 0; node < threads; ++node) {
      ASSERT_TRUE(pool.add(std::to_string(node), 0, [&meeting](const std::stop_token& /*stop*/) {
        meeting.arrive_and_wait();
      }));
    }
    meeting.wait();
  }
}

}  // namespace
}  // namespace keelson::test::hub::fair_pool
