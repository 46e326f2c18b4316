#include <ctime>
#include <fstream>

#include <gmock/gmock.h>

#include <keelson/runtime/manager.h>

#include "running.h"
#include "scripted_cache.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;
using test::eventually;
using testing::HasSubstr;

// These managers never send a request: their caches are scripted.
class ControllerTest : public testing::Test {
 protected:
  auto recording() {
    return [this](const Key& key) -> Result<Next> {
      const std::lock_guard lock(mutex_);
      reconciled_ += key.text() + ' ';
      return Next::done();
    };
  }

  // Waits for exactly these keys, and starts afresh.
  testing::AssertionResult reconciled(const std::string& keys) {
    std::string seen;
    std::ignore = eventually([&] {
      const std::lock_guard lock(mutex_);
      seen += std::exchange(reconciled_, "");
      return seen.size() > keys.size();
    });
    return seen == keys + ' ' ? testing::AssertionSuccess() : testing::AssertionFailure() << seen;
  }

  static std::string part_of(const std::string& owner, const std::string& name = "part",
                             const std::string& api_version = "test.dev/v2") {
    return "{namespace: ns, name: " + name +
           ", uid: p, ownerReferences: [{apiVersion: " + api_version +
           ", kind: Whole, name: " + owner + ", uid: w, controller: true}]}";
  }

  ManualClock clock;
  test::ScriptedCache wholes{"Whole"};
  test::ScriptedCache parts{"Part"};
  Manager manager{test::must(Client::create({.server = "http://127.0.0.1:1"})), {.clock = &clock}};

 private:
  std::mutex mutex_;
  std::string reconciled_;
};

TEST_F(ControllerTest, an_owner_is_reconciled_once_at_the_start_however_much_it_owns) {
  wholes.show(EventType::added, "{namespace: ns, name: a, uid: w}");
  for (const char* name : {"p1", "p2", "p3"}) parts.show(EventType::added, part_of("a", name));
  const Controller controller =
      manager.controller("c").reconciles(wholes.cache()).owns(parts.cache()).run(recording());
  const test::Running running(manager);
  EXPECT_TRUE(reconciled("ns/a"));
  controller.enqueue({"", "outside"});
  EXPECT_TRUE(reconciled("outside"));
}

TEST_F(ControllerTest, a_change_of_hands_wakes_both_owners_and_no_namesake_of_another_group) {
  manager.controller("c").reconciles(wholes.cache()).owns(parts.cache()).run(recording());
  const test::Running running(manager);
  parts.show(EventType::added, part_of("x", "foreign", "other.dev/v1"));
  parts.show(EventType::added, part_of("a"));
  EXPECT_TRUE(reconciled("ns/a"));
  parts.show(EventType::modified, part_of("b"));
  EXPECT_TRUE(reconciled("ns/a ns/b"));
  parts.show(EventType::deleted, part_of("b"));
  EXPECT_TRUE(reconciled("ns/b"));
}

TEST_F(ControllerTest, the_key_of_a_cluster_scoped_owner_has_no_namespace) {
  test::ScriptedCache global("Whole", /*namespaced=*/false);
  manager.controller("c").owns(parts.cache()).reconciles(global.cache()).run(recording());
  const test::Running running(manager);
  parts.show(EventType::added, part_of("a"));
  EXPECT_TRUE(reconciled("a"));
}

TEST_F(ControllerTest, watches_map_the_changes_that_their_predicate_passes) {
  const auto by_label = [](const Object& part) {
    return std::vector{Key::parse(part.label("for").value_or(""))};
  };
  manager.controller("c").watches(parts.cache(), by_label, generation_changed).run(recording());
  const test::Running running(manager);
  parts.show(EventType::added, "{name: p, uid: p, generation: 1, labels: {for: a}}");
  EXPECT_TRUE(reconciled("a"));
  parts.show(EventType::modified, "{name: p, uid: p, generation: 1, labels: {for: b}}");
  parts.show(EventType::modified, "{name: p, uid: p, generation: 1, labels: {for: c}}");
  parts.show(EventType::modified, "{name: p, uid: p, generation: 2, labels: {for: d}}");
  EXPECT_TRUE(reconciled("c d"));
}

TEST_F(ControllerTest, failures_and_exceptions_back_off_until_a_success) {
  std::vector<Duration> times;
  std::atomic<int> calls = 0;
  const Instant start = clock.now();
  manager.controller("c")
      .run([&](const Key&) -> Result<Next> {
        times.push_back(clock.now() - start);
        const int call = ++calls;
        if (call == 2) throw std::runtime_error("thrown");
        if (call == 3) return Next::after(3ms);
        if (call == 5) return Next::done();
        return fail(Code::unavailable, "returned");
      })
      .enqueue({"", "a"});
  test::Running running(manager);
  for (int millisecond = 0; millisecond < 23; ++millisecond) {
    ASSERT_TRUE(clock.await_sleepers());
    clock.advance(1ms);
  }
  ASSERT_TRUE(eventually([&] { return calls == 5; }));
  EXPECT_EQ(running.stop(), "ok");
  EXPECT_THAT(times, testing::ElementsAre(0ms, 5ms, 15ms, 18ms, 23ms));
  EXPECT_THAT(manager.metrics().text(),
              HasSubstr(R"(controller_runtime_reconcile_total{controller="c",result="error"} 3)"));
}

TEST_F(ControllerTest, shutdown_tells_every_running_reconcile_and_waits_for_it) {
  std::atomic<int> began = 0;
  std::atomic<int> ended = 0;
  const Controller controller =
      manager.controller("c").workers(3).run([&](const Key&, std::stop_token stop) {
        ++began;
        clock.sleep_for(1h, stop);
        ++ended;
        return Next::done();
      });
  for (const char* name : {"a", "b", "c", "d"}) controller.enqueue({"", name});
  test::Running running(manager);
  ASSERT_TRUE(clock.await_sleepers(3));
  EXPECT_EQ(running.stop(), "ok");
  EXPECT_EQ(began, 3);
  EXPECT_EQ(ended, 3);
}

TEST_F(ControllerTest, a_failed_task_stops_the_rest_and_is_the_result) {
  manager.controller("c").run(recording());
  manager.add_task("quick", [](std::stop_token) { return Result<>(); });
  manager.add_task("poller", [](std::stop_token) -> Result<> { throw std::runtime_error("bad"); });
  EXPECT_EQ(manager.run({}).error().text(), "poller: exception: bad");
}

TEST_F(ControllerTest, owning_without_a_kind_of_owner_is_refused) {
  manager.controller("c").owns(parts.cache()).run(recording());
  EXPECT_THAT(manager.run({}).error().text(), HasSubstr("no reconciles()"));
}

TEST_F(ControllerTest, a_name_used_twice_is_refused) {
  manager.controller("c").run(recording());
  manager.controller("c").run(recording());
  EXPECT_EQ(manager.run({}).error().text(), "two controllers are named c");
}

TEST_F(ControllerTest, a_map_function_that_throws_loses_only_its_own_keys) {
  const auto by_name = [](const Object& part) {
    if (part.name() == "bad") throw std::runtime_error("thrown");
    return std::vector{part.key()};
  };
  manager.controller("c").watches(parts.cache(), by_name).run(recording());
  const test::Running running(manager);
  for (const char* name : {"bad", "good"}) parts.show(EventType::added, part_of("a", name));
  EXPECT_TRUE(reconciled("ns/good"));
}

TEST_F(ControllerTest, metrics_have_the_names_that_dashboards_expect) {
  manager.controller("c").run(recording()).enqueue({"", "a"});
  const test::Running running(manager);
  ASSERT_TRUE(reconciled("a"));
  const std::string text = manager.metrics().text();
  for (const std::string name :
       {"workqueue_depth", "workqueue_adds_total", "workqueue_retries_total",
        "workqueue_queue_duration_seconds", "workqueue_work_duration_seconds",
        "workqueue_unfinished_work_seconds", "workqueue_longest_running_processor_seconds",
        "controller_runtime_reconcile_total", "controller_runtime_reconcile_errors_total",
        "controller_runtime_reconcile_time_seconds", "controller_runtime_active_workers",
        "controller_runtime_max_concurrent_reconciles", "process_max_fds",
        "process_virtual_memory_max_bytes"}) {
    EXPECT_THAT(text, HasSubstr("# TYPE " + name + ' '));
  }
}

TEST_F(ControllerTest, process_metrics_are_measured_at_each_scrape) {
  const auto scrape = [&](const std::string& name) {
    const std::string text = manager.metrics().text();
    return std::stod(text.substr(text.find("\nprocess_" + name + ' ') + name.size() + 10));
  };
  const double descriptors = scrape("open_fds");
  const std::ifstream another("/dev/null");
  EXPECT_EQ(scrape("open_fds"), descriptors + 1);
  EXPECT_GT(scrape("resident_memory_bytes"), 1 << 20);
  EXPECT_LT(scrape("resident_memory_bytes"), scrape("virtual_memory_bytes"));
  EXPECT_NEAR(scrape("start_time_seconds"), static_cast<double>(std::time(nullptr)), 3600);
  ASSERT_TRUE(eventually([&] { return scrape("cpu_seconds_total") > 0; }));
  EXPECT_NEAR(scrape("cpu_seconds_total"), static_cast<double>(std::clock()) / CLOCKS_PER_SEC, 0.1);
}

}  // namespace
}  // namespace keelson
