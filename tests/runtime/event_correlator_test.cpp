#include "runtime/event_correlator.h"

#include <gtest/gtest.h>

namespace keelson::detail {
namespace {

using namespace std::chrono_literals;

class EventCorrelatorTest : public testing::Test {
 protected:
  Json record(const std::string& object, const std::string& message, const char* type = "Normal") {
    return correlator_
        .correlate({Json::object({{"name", object}}), type, "Reason", message}, Instant(now),
                   Time(now))
        .value_or(Json());
  }

  Duration now = 1h;

 private:
  EventCorrelator correlator_{25, 5min};
};

TEST_F(EventCorrelatorTest, a_repeat_counts_on_the_first_event) {
  const Json first = record("a", "same");
  now += 1s;
  const Json second = record("a", "same");
  EXPECT_EQ(second["metadata"], first["metadata"]);
  EXPECT_EQ(second["count"], 2);
  EXPECT_EQ(second["firstTimestamp"], first["lastTimestamp"]);
  EXPECT_NE(second["lastTimestamp"], first["lastTimestamp"]);
  EXPECT_EQ(record("b", "same")["count"], 1);
}

TEST_F(EventCorrelatorTest, many_messages_combine_until_things_go_quiet) {
  for (int i = 1; i < 10; ++i) EXPECT_EQ(record("a", std::to_string(i))["count"], 1);
  EXPECT_EQ(record("a", "10")["message"], "(combined from similar events): 10");
  EXPECT_EQ(record("a", "11")["count"], 2);
  now += 11min;
  EXPECT_EQ(record("a", "12")["message"], "12");
}

TEST_F(EventCorrelatorTest, a_flood_is_held_back_but_counted_and_mutes_nothing_else) {
  int written = 0;
  for (int i = 0; i < 100; ++i) written += record("a", "same").is_null() ? 0 : 1;
  EXPECT_EQ(written, 25);
  EXPECT_FALSE(record("b", "same").is_null());
  EXPECT_FALSE(record("a", "same", "Warning").is_null());
  now += 5min;
  EXPECT_EQ(record("a", "same")["count"], 101);
  EXPECT_TRUE(record("a", "same").is_null());
}

TEST_F(EventCorrelatorTest, memory_is_bounded) {
  record("old", "same");
  for (std::size_t i = 0; i < RecentlyUsed<int>::capacity; ++i) record(std::to_string(i), "same");
  EXPECT_EQ(record("4000", "same")["count"], 2);
  EXPECT_EQ(record("old", "same")["count"], 1);
}

}  // namespace
}  // namespace keelson::detail
