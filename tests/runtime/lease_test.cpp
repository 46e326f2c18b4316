#include "runtime/lease.h"

#include <gtest/gtest.h>

#include <keelson/runtime/leader_election.h>

namespace keelson::detail {
namespace {

using namespace std::chrono_literals;

class LeaseTest : public testing::Test {
 protected:
  LeaseRecord ours{"lease", "us", 15s};
  LeaseRecord theirs{"lease", "them", 29500ms};
};

TEST_F(LeaseTest, the_default_timings_are_those_of_go_controllers) {
  const LeaderElectionOptions defaults;
  EXPECT_EQ(defaults.lease_duration, 15s);
  EXPECT_EQ(defaults.renew_deadline, 10s);
  EXPECT_EQ(defaults.retry_period, 2s);
}

TEST_F(LeaseTest, runs_out_by_the_holders_duration_on_our_clock) {
  // Their calendar is decades behind, which must not matter.
  ours.observe(theirs.claimed(Time(1s)), Instant(100s));
  ours.observe(theirs.claimed(Time(2s)), Instant(110s));
  ours.observe(theirs.claimed(Time(2s)), Instant(120s));
  EXPECT_FALSE(ours.may_claim(Instant(139s)));
  EXPECT_TRUE(ours.may_claim(Instant(140s)));
}

TEST_F(LeaseTest, a_missing_or_released_one_is_free_at_once) {
  ours.observe({}, Instant(0s));
  EXPECT_TRUE(ours.may_claim(Instant(0s)));
  theirs.observe(theirs.claimed(Time()), Instant(0s));
  ours.observe(theirs.released(Time()), Instant(1s));
  EXPECT_TRUE(ours.may_claim(Instant(1s)));
}

TEST_F(LeaseTest, deleting_it_makes_no_second_leader) {
  ours.observe(theirs.claimed(Time()), Instant(0s));
  ours.observe({}, Instant(1s));
  EXPECT_FALSE(ours.may_claim(Instant(29s)));
  EXPECT_TRUE(ours.may_claim(Instant(30s)));
}

TEST_F(LeaseTest, only_a_change_of_hands_is_a_transition_and_unknown_fields_stay) {
  Json lease = theirs.claimed(Time(1s));
  lease["metadata"]["resourceVersion"] = "7";
  lease["spec"]["future"] = true;
  ours.observe(lease, Instant());
  ours.observe(ours.claimed(Time(2s)), Instant());
  EXPECT_EQ(ours.claimed(Time(3s)), Json::parse(R"({
    "metadata": {"name": "lease", "resourceVersion": "7"},
    "spec": {"holderIdentity": "us", "leaseDurationSeconds": 15, "leaseTransitions": 1,
             "acquireTime": "1970-01-01T00:00:02.000000Z", "future": true,
             "renewTime": "1970-01-01T00:00:03.000000Z"}})")
                                        .value());
}

}  // namespace
}  // namespace keelson::detail
