#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/runtime/manager.h>

#include "running.h"
#include "support/cluster.h"
#include "support/must.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;
using core::v1::ConfigMap;
using test::eventually;
using test::must;
using testing::HasSubstr;

class ManagerTest : public test::ClusterTest {
 protected:
  static net::Response fetch(const Manager& manager, const std::string& path) {
    EXPECT_TRUE(eventually([&] { return !manager.url().empty(); }));
    return must(must(net::HttpClient::create()).send({.url = manager.url() + path}));
  }

  [[nodiscard]] ManagerOptions electing(std::string identity) const {
    return {.ns = ns(),
            .leader_election = {{{ns(), "lease"}, std::move(identity), 60s, 40s, 100ms}},
            .address = "127.0.0.1:0"};
  }
};

TEST_F(ManagerTest, caches_are_shared_by_kind_namespace_and_selectors) {
  Manager manager(test::client().with_own_hooks(), {.ns = ns()});
  EXPECT_EQ(&manager.cache<ConfigMap>(), &manager.cache<ConfigMap>({.ns = ns()}));
  EXPECT_NE(&manager.cache<ConfigMap>(), &manager.cache<ConfigMap>({.label_selector = "a"}));
  EXPECT_EQ(&manager.cache(ConfigMap::resource()), &manager.cache(ConfigMap::resource()));
  auto& namespaces = manager.cache<core::v1::Namespace>();
  must(namespaces.wait_synced());
  EXPECT_TRUE(namespaces.contains({"", ns()}));
}

TEST_F(ManagerTest, caches_that_would_hold_different_things_are_never_shared) {
  Manager manager(test::client().with_own_hooks(), {.namespaces = {ns(), "default"}});
  const auto cache = [&](const CacheOptions& options) {
    return &manager.cache<ConfigMap>(options);
  };
  const auto slim = [] { return Transform::edit_json([](Json& map) { map.erase("data"); }); };
  const Transform kept = slim();
  EXPECT_EQ(cache({}), cache({.ns = "default", .namespaces = {ns(), ns()}}));
  EXPECT_NE(cache({}), cache({.ns = ns()}));
  EXPECT_NE(cache({}), cache({.metadata_only = true}));
  EXPECT_NE(cache({}), cache({.transform = kept}));
  EXPECT_EQ(cache({.transform = kept}), cache({.transform = kept}));
  EXPECT_NE(cache({.transform = kept}), cache({.transform = slim()}));
  EXPECT_EQ(cache({.transform = Transform::drop_managed_fields()}),
            cache({.transform = Transform::drop_managed_fields()}));
}

TEST_F(ManagerTest, controllers_share_a_watch_and_a_resync_gets_past_a_predicate_on_changes) {
  kubectl({"create", "configmap", "a"});
  ManualClock clock;
  Manager manager(test::client().with_own_hooks(), {.ns = ns(), .clock = &clock});
  std::atomic<int> lists = 0;
  const Hook hook = manager.client().observe(
      [&](const RequestInfo& request) { lists += request.verb == "list"; });
  std::atomic<int> periodic = 0;
  std::atomic<int> once = 0;
  const auto count_in = [](std::atomic<int>& count) {
    return [&count](const Key&) {
      ++count;
      return Next::done();
    };
  };
  auto& maps = manager.cache<ConfigMap>({.streaming_list = false});
  manager.controller("periodic")
      .reconciles(maps, generation_changed)
      .resync(1s)
      .run(count_in(periodic));
  manager.controller("once").reconciles<ConfigMap>().run(count_in(once));
  test::Running running(manager);
  ASSERT_TRUE(eventually([&] { return periodic == 1 && once == 1; }));
  ASSERT_TRUE(eventually([&] {
    clock.advance(1s);
    return periodic >= 3;
  }));
  EXPECT_EQ(running.stop(), "ok");
  EXPECT_EQ(once, 1);
  EXPECT_EQ(lists, 1);
}

TEST_F(ManagerTest, a_reconcile_sees_what_woke_it_and_shows_in_the_metrics) {
  Manager manager(test::client().with_own_hooks(), {.ns = ns(), .address = "127.0.0.1:0"});
  std::atomic<int> present = 0;
  std::atomic<int> absent = 0;
  manager.controller("maps")
      .reconciles<ConfigMap>([](const ConfigMap& before, const ConfigMap& after) {
        return before.data().contains("a") || after.data().contains("a");
      })
      .run([&](const Key& key) {
        ++(manager.cache<ConfigMap>().get(key) ? present : absent);
        return Next::done();
      });
  manager.metrics().counter("own_total", "Ours.", {{"quoted", "a\"b"}}).add(3);
  test::Running running(manager);
  kubectl({"create", "configmap", "passed-over"});
  kubectl({"create", "configmap", "a", "--from-literal=a=b"});
  ASSERT_TRUE(eventually([&] { return present == 1; }));
  kubectl({"delete", "configmap", "a"});
  ASSERT_TRUE(eventually([&] { return absent == 1; }));

  const std::string metrics = fetch(manager, "/metrics").body;
  for (const char* series :
       {R"(workqueue_adds_total{controller="maps",name="maps"} 2)",
        R"(controller_runtime_reconcile_time_seconds_count{controller="maps"})",
        R"(rest_client_requests_total{code="200",host="127.0.0.1:)",
        R"(own_total{quoted="a\"b"} 3)"}) {
    EXPECT_THAT(metrics, HasSubstr(series));
  }
  EXPECT_EQ(running.stop(), "ok");
}

TEST_F(ManagerTest, probes_name_a_failed_check_and_withhold_its_reason) {
  Manager manager(test::client().with_own_hooks(), {.address = "127.0.0.1:0"});
  manager.add_ready_check("database", [] { return fail(Code::unavailable, "private"); });
  const test::Running running(manager);
  EXPECT_EQ(fetch(manager, "/healthz").status, 200);
  EXPECT_EQ(fetch(manager, "/readyz").status, 500);
  EXPECT_TRUE(eventually([&] { return fetch(manager, "/readyz").body == "[-]database failed\n"; }));
  EXPECT_EQ(fetch(manager, "/other").status, 404);
}

TEST_F(ManagerTest, is_unhealthy_if_it_has_lost_the_lease_and_cannot_stop) {
  ManualClock clock;
  Manager manager(
      test::client().with_own_hooks(),
      {.leader_election = {{.lease = {ns(), "stuck"}}}, .address = "127.0.0.1:0", .clock = &clock});
  std::atomic<bool> stuck = false;
  manager.add_task("stuck", [&](std::stop_token /*ignored*/) -> Result<> {
    stuck = true;
    stuck.wait(true);
    return {};
  });
  const test::Running running(manager);
  ASSERT_TRUE(eventually([&] { return stuck.load(); }));
  EXPECT_EQ(fetch(manager, "/healthz").status, 200);
  clock.advance(std::chrono::minutes(1));
  EXPECT_EQ(fetch(manager, "/healthz").body, "[-]lease failed\n");
  stuck = false;
  stuck.notify_all();
}

TEST_F(ManagerTest, is_alive_but_not_ready_while_a_cache_cannot_sync) {
  Manager manager(must(Client::create({.server = "http://127.0.0.1:1"})),
                  {.leader_election = {{.lease = {"a", "b"}}}, .address = "127.0.0.1:0"});
  manager.controller("maps").reconciles<ConfigMap>().run([](const Key&) { return Next::done(); });
  test::Running running(manager);
  EXPECT_EQ(fetch(manager, "/healthz").status, 200);
  EXPECT_EQ(fetch(manager, "/readyz").body, "[-]caches failed\n");
  EXPECT_THAT(fetch(manager, "/metrics").body,
              HasSubstr(R"(leader_election_master_status{name="b"} 0)"));
  EXPECT_EQ(running.stop(), "ok");
}

TEST_F(ManagerTest, a_kind_that_is_not_installed_or_a_bad_address_ends_the_run) {
  Manager manager(test::client().with_own_hooks());
  std::ignore = manager.cache(Resource{"test.dev", "v1", "Absent", "absents"});
  EXPECT_THAT(manager.run({}).error().text(), HasSubstr("absents"));
  for (const char* address : {"8080", "127.0.0.1:", "127.0.0.1:65536"}) {
    EXPECT_THAT(
        Manager(test::client().with_own_hooks(), {.address = address}).run({}).error().text(),
        HasSubstr("is not an address"));
  }
}

TEST_F(ManagerTest, a_standby_is_warm_and_idle_until_the_leader_has_finished) {
  std::atomic<bool> first_began = false;
  std::atomic<bool> first_may_end = false;
  Manager first(test::client().with_own_hooks(), electing("first"));
  first.controller("c").reconciles<ConfigMap>().run([&](const Key& key) {
    first_began = true;
    EXPECT_TRUE(eventually([&] { return first_may_end.load(); }));
    first.events("first").normal(first.cache<ConfigMap>().get(key), "Leaving", "last words");
    return Next::done();
  });
  test::Running leader(first);
  kubectl({"create", "configmap", "a"});
  ASSERT_TRUE(eventually([&] { return first_began.load(); }));

  std::atomic<bool> second_began = false;
  std::atomic<bool> task_began = false;
  Manager second(test::client().with_own_hooks(), electing("second"));
  second.controller("c").reconciles<ConfigMap>().run([&](const Key&) {
    second_began = true;
    return Next::done();
  });
  second.add_task(
      "everywhere",
      [&](std::stop_token) {
        task_began = true;
        return Result<>();
      },
      Manager::Runs::everywhere);
  const test::Running standby(second);
  ASSERT_TRUE(eventually([&] { return task_began.load(); }));
  EXPECT_EQ(fetch(second, "/readyz").status, 200);
  EXPECT_TRUE(second.cache<ConfigMap>().contains({ns(), "a"}));
  EXPECT_TRUE(failed_with(second.client().api<ConfigMap>(ns()).remove("a"), Code::cancelled));

  leader.request_stop();
  EXPECT_TRUE(test::consistently([&] { return !second_began; }));
  first_may_end = true;
  EXPECT_EQ(leader.stop(), "ok");
  EXPECT_THAT(kubectl({"get", "events"}), HasSubstr("last words"));
  EXPECT_TRUE(eventually([&] { return second_began.load(); }));
}

}  // namespace
}  // namespace keelson
