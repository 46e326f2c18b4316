#include <thread>

#include <gtest/gtest.h>

#include <keelson/core/wakeup.h>

namespace keelson::detail {
namespace {

TEST(Wakeup, neither_a_stop_nor_a_change_is_lost_whenever_it_comes) {
  for (int round = 0; round < 500; ++round) {
    const bool by_stop = round % 2 == 0;
    std::mutex mutex;
    Wakeup wakeup;
    std::stop_source stop;
    bool ready = false;
    const std::jthread other([&] {
      if (by_stop) {
        stop.request_stop();
        return;
      }
      {
        const std::lock_guard lock(mutex);
        ready = true;
      }
      wakeup.notify();
    });
    std::unique_lock lock(mutex);
    ASSERT_EQ(
        wakeup.wait_until(lock, stop.get_token(), Wakeup::TimePoint::max(), [&] { return ready; }),
        !by_stop);
    ASSERT_TRUE(lock.owns_lock());
  }
}

TEST(Wakeup, a_deadline_that_has_passed_ends_the_wait) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  EXPECT_FALSE(Wakeup().wait_until(lock, {}, Wakeup::TimePoint(), [] { return false; }));
}

}  // namespace
}  // namespace keelson::detail
