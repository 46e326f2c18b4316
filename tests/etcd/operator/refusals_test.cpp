#include "refusals.h"

#include <array>

#include <gtest/gtest.h>

namespace keelson::etcd {
namespace {

class EtcdRefusals : public testing::Test {
 protected:
  bool excuses(const plan::Step& step, int second,
               const Result<>& taken = fail(Code::conflict, "")) {
    return refusals.excuses(step, taken, Instant() + std::chrono::seconds(second));
  }

  Refusals refusals;
  const plan::Step join{.kind = plan::Step::Kind::add_learner, .ordinal = 3};
  const plan::Step start{.kind = plan::Step::Kind::start_pod, .ordinal = 3};
};

TEST_F(EtcdRefusals, one_that_lasts_is_reported_until_the_step_succeeds) {
  EXPECT_TRUE(excuses(join, 0));
  EXPECT_TRUE(excuses(join, 30));
  EXPECT_FALSE(excuses(join, 31));
  EXPECT_FALSE(excuses(join, 32));
  EXPECT_FALSE(excuses(join, 33, {}));
  EXPECT_TRUE(excuses(join, 34));
}

TEST_F(EtcdRefusals, one_that_will_not_pass_is_reported_at_once) {
  EXPECT_FALSE(excuses(join, 0, fail(Code::forbidden, "")));
}

TEST_F(EtcdRefusals, each_step_has_its_own_time_while_it_is_wanted) {
  EXPECT_TRUE(excuses(join, 0));
  EXPECT_TRUE(excuses(start, 40));
  EXPECT_TRUE(excuses({.kind = join.kind, .ordinal = 4}, 40));
  refusals.keep_only(std::array{join});
  EXPECT_FALSE(excuses(join, 100));
  EXPECT_TRUE(excuses(start, 100));
}

}  // namespace
}  // namespace keelson::etcd
