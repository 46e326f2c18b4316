#include <csignal>

#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/file.h>
#include <keelson/runtime/leader_election.h>

#include "running.h"
#include "support/cluster.h"
#include "support/must.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;
using test::consistently;
using test::eventually;
using testing::HasSubstr;

// The controller manager stands for client-go. Only the test that needs it starts it.
const bool configured = test::use_cluster(
    {.controller_manager_flags = {
         "--controllers=ttl-controller", "--leader-elect=true", "--leader-elect-lease-duration=4s",
         "--leader-elect-renew-deadline=3s", "--leader-elect-retry-period=200ms"}});

struct Candidate {
  Candidate(const LeaderElectionOptions& options, Clock& clock,
            const Client& client = test::client())
      : elector(client, options, clock) {}

  [[nodiscard]] testing::AssertionResult comes_to_lead() const {
    return eventually([&] { return leading.load(); });
  }

  LeaderElector elector;
  std::atomic<bool> leading = false;
  test::Running running{[this](std::stop_token stop) {
    return elector.run(stop, [this](std::stop_token term) {
      leading = true;
      Clock::system().sleep_until(Instant::max(), term);
      leading = false;
    });
  }};
};

class LeaderElectionTest : public test::ClusterTest {
 protected:
  [[nodiscard]] LeaderElectionOptions as(std::string identity) const {
    return {{ns(), "lease"}, std::move(identity)};
  }

  [[nodiscard]] std::string holder() const {
    return kubectl({"get", "lease", "lease", "-o=jsonpath={.spec.holderIdentity}"});
  }

  // Lets one retry period pass, once `sleepers` threads have finished with the last.
  static void tick(ManualClock& clock, std::size_t sleepers) {
    ASSERT_TRUE(clock.await_sleepers(sleepers));
    clock.advance(2400ms);
  }

  // A leader has two sleeping threads, and a standby one.
  ManualClock clock;
};

TEST_F(LeaderElectionTest, a_standby_waits_while_the_leader_renews_and_follows_a_clean_exit) {
  Candidate first(as("first"), clock);
  ASSERT_TRUE(first.comes_to_lead());
  const auto audit = test::cluster().audit_log().from_now();
  const Candidate second(as("second"), clock);
  for (int i = 0; i < 20; ++i) tick(clock, 3);
  ASSERT_TRUE(clock.await_sleepers(3));
  EXPECT_TRUE(first.elector.still_leader());
  EXPECT_FALSE(second.elector.still_leader());
  EXPECT_LE(test::must(audit.count({.verb = "update", .ns = ns()})), 20U);

  EXPECT_EQ(first.running.stop(), "ok");
  EXPECT_FALSE(first.elector.still_leader());
  tick(clock, 1);
  EXPECT_TRUE(second.comes_to_lead());
  EXPECT_EQ(holder(), "second");
}

TEST_F(LeaderElectionTest, of_many_at_once_exactly_one_leads) {
  std::vector<std::unique_ptr<Candidate>> all(8);
  for (auto& candidate : all) candidate = std::make_unique<Candidate>(as(""), clock);
  ASSERT_TRUE(clock.await_sleepers(all.size() + 1));
  EXPECT_EQ(std::ranges::count_if(all, [](auto& one) { return one->elector.still_leader(); }), 1);
}

TEST_F(LeaderElectionTest, a_leader_that_finds_another_holder_stops_and_leaves_the_lease) {
  Candidate first(as("first"), clock);
  ASSERT_TRUE(first.comes_to_lead());
  kubectl({"patch", "lease", "lease", R"(-p={"spec":{"holderIdentity":"other"}})"});
  tick(clock, 2);
  ASSERT_TRUE(eventually([&] { return first.running.ended(); }));
  EXPECT_THAT(first.running.stop(), HasSubstr("lost to \"other\""));
  EXPECT_EQ(holder(), "other");
}

TEST_F(LeaderElectionTest, a_leader_restores_a_deleted_lease) {
  const Candidate first(as("first"), clock);
  ASSERT_TRUE(first.comes_to_lead());
  kubectl({"delete", "lease", "lease"});
  tick(clock, 2);
  ASSERT_TRUE(clock.await_sleepers(2));
  EXPECT_EQ(holder(), "first");
}

TEST_F(LeaderElectionTest, a_leader_whose_server_hangs_stops_at_the_renew_deadline) {
  // So long that no request times out in real time.
  Candidate first({{ns(), "lease"}, "first", 15h, 10h, 2h}, clock);
  ASSERT_TRUE(first.comes_to_lead());
  ASSERT_TRUE(clock.await_sleepers(2));
  const int server = test::cluster().pid(sandbox::Component::api_server);
  ::kill(server, SIGSTOP);
  clock.advance(10h - 1s);
  EXPECT_TRUE(consistently([&] { return first.leading.load(); }, 200ms));
  clock.advance(1s);
  EXPECT_FALSE(first.elector.still_leader());
  EXPECT_TRUE(eventually([&] { return first.running.ended(); }));
  ::kill(server, SIGCONT);
  EXPECT_THAT(first.running.stop(), HasSubstr("wasn't renewed within 10h"));
}

TEST_F(LeaderElectionTest, a_frozen_leader_writes_nothing_once_thawed_and_exits) {
  const std::string log = test::cluster().directory() + "/frozen.log";
  const Process frozen =
      test::must(Process::start({.program = FREEZING_LEADER,
                                 .arguments = {ns()},
                                 .environment = {{"KUBECONFIG", test::cluster().kubeconfig()}}},
                                log));
  const auto maps = test::client().api<core::v1::ConfigMap>(ns());
  ASSERT_TRUE(eventually([&] { return maps.get("before").has_value(); }));
  const Candidate next({{ns(), "lease"}, "next", 60s, 40s, 200ms}, Clock::system());
  ASSERT_TRUE(next.comes_to_lead());

  frozen.signal(SIGCONT);
  EXPECT_EQ(frozen.wait(60s).value().code, 1);
  EXPECT_THAT(test::must(read_file(log)), HasSubstr("after: this process doesn't hold the lease"));
  EXPECT_TRUE(failed_with(maps.get("after"), Code::not_found));
  EXPECT_EQ(holder(), "next");
}

TEST_F(LeaderElectionTest, takes_turns_with_client_go) {
  const Key lease{"kube-system", "kube-controller-manager"};
  const auto leases =
      test::client().api(Resource{"coordination.k8s.io", "v1", "Lease", "leases"}, lease.ns);
  const auto held_by = [&] {
    const Json json = test::must(test::must(leases.get(lease.name)).json());
    return std::string(json["spec"]["holderIdentity"].string_or());
  };
  Candidate first({lease, "first", 4s, 3s, 200ms}, Clock::system());
  ASSERT_TRUE(first.comes_to_lead());
  test::must(test::cluster().restart(sandbox::Component::controller_manager));
  EXPECT_TRUE(consistently([&] { return held_by() == "first"; }, 5s));
  EXPECT_EQ(first.running.stop(), "ok");
  ASSERT_TRUE(eventually([&] { return !held_by().empty(); }));

  const Candidate second({lease, "second", 4s, 3s, 200ms}, Clock::system());
  EXPECT_TRUE(consistently([&] { return !second.leading; }, 5s));
  test::cluster().kill(sandbox::Component::controller_manager);
  EXPECT_TRUE(second.comes_to_lead());
}

TEST_F(LeaderElectionTest, missing_permission_is_an_error_and_no_endless_wait) {
  const Client nobody = test::must(
      Client::from_environment({.kubeconfig = test::must(test::cluster().add_user("nobody"))}));
  Candidate candidate(as("nobody"), clock, nobody);
  for (int i = 0; i < 2; ++i) tick(clock, 1);
  ASSERT_TRUE(eventually([&] { return candidate.running.ended(); }));
  EXPECT_THAT(candidate.running.stop(), HasSubstr("forbidden"));
}

TEST_F(LeaderElectionTest, durations_that_allow_two_leaders_are_refused) {
  LeaderElector elector(test::client(), {{ns(), "lease"}, "", 10s, 10s, 2s});
  EXPECT_TRUE(failed_with(elector.run({}, [](std::stop_token) {}), Code::invalid));
}

}  // namespace
}  // namespace keelson
