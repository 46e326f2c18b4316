#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/runtime/standing_by.h>

#include "running.h"
#include "support/cluster.h"

namespace keelson::standing_by_test {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using test::must;

class StandingBy : public test::ClusterTest {
 protected:
  [[nodiscard]] Api<Object> leases() const {
    return test::client().api(Resource{"coordination.k8s.io", "v1", "Lease", "leases"}, ns());
  }

  void give_lease_to(std::string_view holder, int seconds) const {
    Json lease;
    lease["metadata"]["name"] = "lease";
    lease["spec"] = Json::object({{"holderIdentity", holder}, {"leaseDurationSeconds", seconds}});
    must(leases().apply(lease, {.force = true}));
  }

  void grant() const {
    kubectl({"create", "rolebinding", "rights", "--clusterrole=cluster-admin", "--user=" + ns()});
  }

  /// Keeps a process going as a user whose rights come from `grant`.
  void start() {
    grant();
    client = must(Client::from_environment({.kubeconfig = must(test::cluster().add_user(ns()))}));
    ASSERT_TRUE(eventually([&] { return client->list(leases().resource(), ns()).has_value(); }));
    counting = client->observe(
        [this](const RequestInfo& info) { refusals += info.status == 403 ? 1 : 0; });
    const auto set_up = [this](Manager& manager) {
      std::ignore = manager.cache<core::v1::ConfigMap>();
      manager.add_task("lead", [this](const std::stop_token& stop) {
        ++terms;
        Clock::system().sleep_until(Instant::max(), stop);
        return Result<>();
      });
      ++managers;
    };
    ManagerOptions options{.ns = ns(), .leader_election = {{{ns(), "lease"}, "", 2h, 1h, 50ms}}};
    running.emplace([=, this](const std::stop_token& stop) {
      return run_standing_by_again(*client, options, set_up, stop);
    });
  }

  std::atomic<int> managers = 0;
  std::atomic<int> terms = 0;
  std::atomic<int> refusals = 0;
  std::optional<Client> client;
  Hook counting;
  std::optional<test::Running> running;
};

TEST_F(StandingBy, a_deposed_leader_stands_by_and_takes_up_its_own_lease_without_a_wait) {
  start();
  ASSERT_TRUE(eventually([&] { return terms == 1; }));
  const Json held = must(must(leases().get("lease")).json());
  give_lease_to("other", 3600);
  ASSERT_TRUE(eventually([&] { return managers == 2; }));
  EXPECT_TRUE(test::consistently([&] { return terms == 1; }, 300ms));

  give_lease_to(held["spec"]["holderIdentity"].string_or(), 3600);
  EXPECT_TRUE(eventually([&] { return terms == 2; }));
  EXPECT_EQ(running->stop(), "ok");
}

// As with a server that has restarted, and has yet to read its roles.
TEST_F(StandingBy, a_standby_outlasts_a_server_that_refuses_it_for_a_while) {
  give_lease_to("other", 3600);
  std::atomic<int> reads = 0;
  start();
  const Hook hook =
      client->observe([&](const RequestInfo& info) { reads += info.resource == "leases" ? 1 : 0; });
  ASSERT_TRUE(eventually([&] { return reads > 0; }));
  kubectl({"delete", "rolebinding", "rights"});
  ASSERT_TRUE(eventually([&] { return refusals > 5 || running->ended(); }));
  grant();
  ASSERT_TRUE(eventually([&] { return client->list(leases().resource(), ns()).has_value(); }));
  give_lease_to("", 1);
  EXPECT_TRUE(eventually([&] { return terms == 1 || running->ended(); }));
  EXPECT_EQ(running->stop(), "ok");
}

TEST_F(StandingBy, a_standby_claims_the_lease_the_moment_that_it_runs_out) {
  give_lease_to("other", 15);
  ManualClock clock;
  LeaderElector elector(test::client(), {{ns(), "lease"}, "next", 15h, 10h, 2h}, clock);
  const test::Running standing([&](const std::stop_token& stop) {
    return elector.run(
        stop, [](std::stop_token term) { Clock::system().sleep_until(Instant::max(), term); });
  });
  ASSERT_TRUE(clock.await_sleepers(1));
  clock.advance(15s);
  EXPECT_TRUE(eventually([&] { return elector.still_leader(); }));
}

TEST_F(StandingBy, a_standby_tries_again_at_once_after_a_request_that_hung) {
  give_lease_to("other", 100'000);
  ManualClock clock;
  std::atomic<int> reads = 0;
  const Client slow = test::client().with_own_hooks();
  const Hook hook = slow.observe([&](const RequestInfo& /*info*/) {
    if (++reads == 1) clock.advance(5h);
  });
  LeaderElector elector(slow, {{ns(), "lease"}, "next", 15h, 10h, 2h}, clock);
  const test::Running standing([&](const std::stop_token& stop) {
    return elector.run(stop, [](const std::stop_token& /*term*/) {});
  });
  ASSERT_TRUE(clock.await_sleepers(1));
  EXPECT_EQ(reads, 2);
}

}  // namespace
}  // namespace keelson::standing_by_test
