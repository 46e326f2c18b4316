// Guarantee 5: whatever happens to the controller, each pod is restarted once and no other is made.

#include <algorithm>
#include <atomic>
#include <csignal>
#include <latch>
#include <random>

#include <keelson/core/clock.h>

#include "fixture.h"
#include "support/fault_proxy.h"

namespace keelson::rollout {
namespace {

using test::eventually;

class Crash : public RolloutTest {
 protected:
  int limp_to_completion() {
    return limp_until([this] { return is_complete(); });
  }
};

TEST_F(Crash, dying_after_any_write_touches_no_extra_pod) {
  group = group_manifest({{"a", 4}, {"b", 3}}, "34%");
  observer.emplace(test::client(), test::ObserverOptions{.ns = ns(), .promise = promise()});
  apply();
  EXPECT_GT(limp_to_completion(), 5);
  ASSERT_TRUE(completes_on("index:1"));
  const auto before = restarts();

  roll("index:2");
  EXPECT_GT(limp_to_completion(), 5);
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(restarts(), restarted(before, 1));
  EXPECT_EQ(observer->report().uids.size(), 7);

  edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "changed"; });
  roll("index:3");
  limp_to_completion();
  ASSERT_TRUE(completes_on("index:3"));
  EXPECT_EQ(observer->report().uids.size(), 14);
}

// One rollout for each write of a rollout. Its successor finishes it, on caches that lag.
TEST_F(Crash, killed_after_each_write_in_turn_it_reaches_the_same_state_on_delayed_watches) {
  deploy(group_manifest({{"a", 2}, {"b", 2}}, "50%"));
  controller.reset();
  const auto before = restarts();
  const Client client = test::client(sandbox::users::keelson);
  int rollouts = 0;
  for (bool killed = true; killed && rollouts < 200;) {
    const std::string image = "index:" + std::to_string(++rollouts + 1);
    roll(image);
    std::atomic<int> left = rollouts;
    {
      const InProcess doomed(client, ns(), [&]() -> Result<> {
        if (left-- > 0) return {};
        return fail(Code::cancelled, "dead");
      });
      ASSERT_TRUE(eventually([&] { return left < 0 || is_complete(); }));
      killed = !is_complete();
    }
    const InProcess heir(client, ns(), {}, std::chrono::milliseconds(40));
    ASSERT_TRUE(completes_on(image)) << "killed after write " << rollouts;
    ASSERT_EQ(restarts(), restarted(before, rollouts));
  }
  EXPECT_GT(rollouts, 12);
}

TEST_F(Crash, kill_9_at_random_moments_touches_no_extra_pod_and_a_restart_writes_nothing) {
  deploy(group_manifest({{"a", 16}, {"b", 10}, {"c", 5}}, "20%", 0,
                        {{sandbox::annotations::start_delay, "300ms"}}));
  const sandbox::WriteFilter ours{.user = std::string(sandbox::users::keelson), .ns = ns()};
  const auto before = restarts();
  roll("index:2");
  std::mt19937 random(7);
  int kills = 0;
  for (; kills < 300 && !is_complete(); ++kills) {
    controller->signal(SIGKILL);
    const sandbox::AuditLog life = test::cluster().audit_log().from_now();
    controller = start_controller();
    // However long it takes to start, it dies at work.
    ASSERT_TRUE(eventually([&] { return life.count(ours).value() > 0 || is_complete(); }));
    Clock::system().sleep_for(std::chrono::milliseconds(random() % 200 + 5 * kills));
  }
  EXPECT_GT(kills, 2);
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(restarts(), restarted(before, 1));

  ASSERT_TRUE(settles());
  const sandbox::AuditLog log = test::cluster().audit_log().from_now();
  controller = start_controller();
  EXPECT_TRUE(stays_quiet());
  EXPECT_EQ(log.count(ours).value(), 0);
}

class FrozenLeader : public Crash {
 protected:
  // A leader freezes in mid-rollout, past its check of the lease. Its successor takes the edit
  // back, and so has no reason of its own to touch the gates that the first has yet to close.
  void expect_late_gates_to_fail(const std::function<Result<bool>()>& freezes) {
    controller.reset();
    std::atomic<bool> frozen = false;
    std::latch thaw(1);
    const InProcess old_leader(test::client(sandbox::users::keelson), ns(), [&]() -> Result<> {
      if (frozen || KEELSON_TRY(freezes())) {
        frozen = true;
        thaw.wait();
      }
      return {};
    });
    roll("index:2");
    EXPECT_TRUE(eventually([&] { return frozen.load(); }));
    EXPECT_TRUE(stays_quiet());

    roll("index:1");
    controller = start_controller();
    EXPECT_TRUE(completes_on("index:1"));
    EXPECT_TRUE(stays_quiet());
    const sandbox::AuditLog log = test::cluster().audit_log().from_now();
    thaw.count_down();

    const sandbox::WriteFilter gates{
        .user = std::string(sandbox::users::keelson), .resource = "pods/status", .ns = ns()};
    ASSERT_TRUE(eventually([&] { return log.count(gates).value() > 0; }));
    ASSERT_TRUE(stays_quiet());
    for (const auto& write : test::must(log.writes(gates))) EXPECT_EQ(write.status, 409);
  }
};

TEST_F(FrozenLeader, its_late_writes_fail_for_gates_that_were_on_record_but_still_open) {
  deploy(group_manifest({{"a", 8}}));
  const auto before = restarts();
  const Client reader = test::client();
  expect_late_gates_to_fail([&]() -> Result<bool> {
    const Object live = KEELSON_TRY(reader.get(shard_groups(), {ns(), "g"}));
    return !KEELSON_TRY(live.json()).get("status")["ledger"]["closing"].empty();
  });
  EXPECT_EQ(observer->report().lowest_capacity, 1);
  EXPECT_EQ(restarts(), before);
}

// It can't write the ledger any more, so the gate that it tries to close comes from its reserve.
TEST_F(FrozenLeader, its_late_writes_fail_for_gates_that_it_had_reserved) {
  deploy(group_manifest({{"a", 8}}, 1));
  const auto before = restarts();
  expect_late_gates_to_fail([&]() -> Result<bool> {
    return std::ranges::any_of(pods(), [](const core::v1::Pod& pod) {
      const auto ready = [](const auto& of) {
        return of.type() == "Ready" && of.status() == "True";
      };
      return pod.spec().containers()[0].image() == "index:2" &&
             std::ranges::any_of(pod.status().conditions(), ready);
    });
  });
  const auto after = restarts();
  EXPECT_EQ(
      std::ranges::count_if(after, [&](auto& of) { return of.second != before.at(of.first); }), 1);
}

TEST_F(Crash, a_standby_finishes_for_a_leader_frozen_past_its_lease_which_then_stands_by) {
  const auto leader = [&] {
    return kubectl({"get", "leases", "-o", "jsonpath={.items[*].spec.holderIdentity}"});
  };
  controller = start_controller({"--lease-duration", "4s"});
  std::string first;
  ASSERT_TRUE(eventually([&] { return !(first = leader()).empty(); }));
  // From the start, and with the usual lease, since a busy machine may cost a short one at any
  // time.
  Process standby = start_controller({});
  deploy(group_manifest({{"a", 12}, {"b", 8}}, "25%", 0,
                        {{sandbox::annotations::start_delay, "300ms"}}));
  const auto before = restarts();
  roll("index:2");
  ASSERT_TRUE(eventually([&] { return count("index:2") > 0; }));
  controller->signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return count("index:2") > 10 && leader() != first; }));
  controller->signal(SIGCONT);

  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(restarts(), restarted(before, 1));
  standby.stop(std::chrono::minutes(1));
  roll("index:3");
  EXPECT_TRUE(completes_on("index:3"));
}

TEST_F(Crash, two_leaders_at_once_one_on_a_slow_link_touch_no_extra_pod) {
  deploy(group_manifest({{"a", 12}, {"b", 8}}));
  const auto before = restarts();
  test::FaultProxy proxy(test::cluster().server());
  Config config = test::client(sandbox::users::keelson).config();
  config.server = proxy.url();
  proxy.delay(std::chrono::milliseconds(30));
  const InProcess rival(test::must(Client::create(config)), ns());
  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(restarts(), restarted(before, 1));
}

TEST_F(Crash, writes_whose_answers_are_lost_create_nothing_twice) {
  test::FaultProxy proxy(test::cluster().server());
  Config config = test::client(sandbox::users::keelson).config();
  config.server = proxy.url();
  group = group_manifest({{"a", 12}, {"b", 8}});
  observer.emplace(test::client(), test::ObserverOptions{.ns = ns(), .promise = promise()});
  std::atomic<int> writes = 0;
  const InProcess cut_off(test::must(Client::create(config)), ns(), [&]() -> Result<> {
    if (++writes % 23 == 0) proxy.cut_after(1);
    return {};
  });
  apply();
  ASSERT_TRUE(completes_on("index:1"));
  const auto before = restarts();
  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(restarts(), restarted(before, 1));
  EXPECT_EQ(observer->report().uids.size(), 20);
  EXPECT_GT(proxy.connections(), 4);
}

TEST_F(Crash, a_group_made_again_under_its_old_name_starts_afresh) {
  deploy(group_manifest({{"a", 4}}));
  observer.reset();
  const auto before = restarts();
  kubectl({"delete", "shardgroup", "g"});
  roll("index:2");
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(count("index:2"), 4);
  for (const auto& [uid, count] : restarts()) EXPECT_FALSE(before.contains(uid));
}

TEST_F(Crash, a_group_deleted_with_its_dependents_orphaned_takes_them_back_untouched) {
  await_garbage_collector();
  deploy(group_manifest({{"a", 3}, {"b", 2}}));
  const auto before = restarts();
  kubectl({"delete", "shardgroup", "g", "--cascade=orphan"});
  kubectl({"delete", "rollingset", "g.a", "--cascade=orphan"});
  apply();
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_EQ(restarts(), before);
}

}  // namespace
}  // namespace keelson::rollout
