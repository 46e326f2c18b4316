#include "cache/sync_state.h"

#include <gtest/gtest.h>

namespace keelson::test::sync_state {
namespace {

Code outcome_after(std::initializer_list<Code> failures) {
  detail::SyncState state;
  for (const Code code : failures) state.failed({code, "no"});
  Clock& clock = Clock::system();
  return state.wait(clock, {}, clock.now(), {}).error().code;
}

TEST(SyncState, a_server_that_was_down_has_to_forbid_twice_to_end_the_wait) {
  EXPECT_EQ(outcome_after({Code::forbidden}), Code::forbidden);
  EXPECT_EQ(outcome_after({Code::unavailable, Code::forbidden}), Code::timeout);
  EXPECT_EQ(outcome_after({Code::timeout, Code::forbidden}), Code::timeout);
  EXPECT_EQ(outcome_after({Code::unavailable, Code::forbidden, Code::forbidden}), Code::forbidden);
  EXPECT_EQ(outcome_after({Code::unavailable, Code::invalid}), Code::invalid);
}

}  // namespace
}  // namespace keelson::test::sync_state
