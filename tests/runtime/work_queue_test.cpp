#include <array>
#include <atomic>
#include <random>
#include <thread>

#include <gmock/gmock.h>

#include <keelson/runtime/work_queue.h>

#include "support/eventually.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;

class WorkQueueTest : public testing::Test {
 protected:
  // Takes and finishes all that is ready.
  std::string drain() {
    std::string names;
    while (const auto key = queue.try_take()) {
      names += key->name;
      queue.done(*key);
    }
    return names;
  }

  const Key a{"ns", "a"};
  const Key b{"ns", "b"};
  ManualClock clock;
  Metrics metrics;
  WorkQueue queue{{.clock = &clock, .metrics = metrics, .name = "q"}};
};

TEST_F(WorkQueueTest, holds_a_key_once_and_keeps_its_place) {
  for (const Key& key : {b, a, b, b, a}) queue.add(key);
  EXPECT_EQ(queue.size(), 2U);
  EXPECT_EQ(drain(), "ba");
}

TEST_F(WorkQueueTest, a_key_added_during_its_work_runs_again_afterwards) {
  queue.add(a);
  ASSERT_EQ(queue.try_take(), a);
  queue.add(a);
  queue.add(a);
  EXPECT_EQ(drain(), "");
  queue.done(a);
  EXPECT_EQ(drain(), "a");
}

TEST_F(WorkQueueTest, of_several_delays_only_the_shortest_fires) {
  for (const auto delay : {9s, 3s, 6s}) queue.add_after(a, delay);
  queue.add_after(b, Duration::max());
  clock.advance(3s - 1ns);
  EXPECT_EQ(drain(), "");
  clock.advance(1ns);
  EXPECT_EQ(drain(), "a");
  clock.advance(1h);
  EXPECT_EQ(drain(), "");
}

TEST_F(WorkQueueTest, a_sleeping_worker_notices_an_earlier_timer) {
  queue.add_after(a, 1h);
  std::jthread worker([&] { EXPECT_EQ(queue.take({}), b); });
  ASSERT_TRUE(clock.await_sleepers());
  queue.add_after(b, 1s);
  clock.advance(1s);
}

TEST_F(WorkQueueTest, failures_back_off_for_each_key_until_forgotten) {
  EXPECT_EQ(queue.retry(a), 5ms);
  EXPECT_EQ(queue.retry(a), 10ms);
  EXPECT_EQ(queue.retry(b), 5ms);
  for (int i = 0; i < 100; ++i) queue.retry(a);
  EXPECT_EQ(queue.retry(a), 1000s);
  queue.forget(a);
  EXPECT_EQ(queue.retry(a), 5ms);
}

TEST_F(WorkQueueTest, hands_out_nothing_after_a_stop) {
  std::stop_source stop;
  stop.request_stop();
  queue.add(a);
  EXPECT_FALSE(queue.take(stop.get_token()));
}

TEST_F(WorkQueueTest, metrics_show_work_that_is_stuck) {
  queue.add(a);
  queue.add(b);
  ASSERT_TRUE(queue.try_take());
  clock.advance(7s);
  for (const std::string line :
       {R"(depth{controller="q",name="q"} 1)", R"(adds_total{controller="q",name="q"} 2)",
        R"(longest_running_processor_seconds{controller="q",name="q"} 7)"}) {
    EXPECT_THAT(metrics.text(), testing::HasSubstr("workqueue_" + line));
  }
}

TEST(WorkQueue, under_contention_no_change_is_lost_and_no_key_runs_twice_at_once) {
  struct Item {
    std::atomic<int> changes = 0;
    std::atomic<int> seen = 0;
    std::atomic<bool> busy = false;
  };
  std::array<Item, 5> items;
  WorkQueue queue;
  std::array<std::jthread, 4> workers;
  for (auto& worker : workers) {
    worker = std::jthread([&](std::stop_token stop) {
      while (const auto key = queue.take(stop)) {
        Item& item = items[std::stoul(key->name)];
        EXPECT_FALSE(item.busy.exchange(true));
        item.seen = item.changes.load();
        std::this_thread::sleep_for(10us);
        item.busy = false;
        queue.done(*key);
      }
    });
  }
  std::mt19937 random(1);
  for (int i = 0; i < 20'000; ++i) {
    const auto index = random() % items.size();
    ++items[index].changes;
    queue.add_after({"", std::to_string(index)}, 20us * (random() % 3));
  }
  for (const Item& item : items) {
    EXPECT_TRUE(test::eventually([&] { return item.seen == item.changes; }));
  }
}

}  // namespace
}  // namespace keelson
