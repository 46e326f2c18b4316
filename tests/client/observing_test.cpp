#include <gmock/gmock.h>

#include <keelson/client/object_events.h>
#include <keelson/client/wait.h>

#include "support/cluster.h"
#include "support/fault_proxy.h"
#include "surroundings.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using core::v1::ConfigMap;
using testing::HasSubstr;

class Observing : public ClusterTest {
 protected:
  static bool has_data(const ConfigMap& map) { return !map.data().empty(); }

  /// Runs `action` each time that `own` has opened a watch.
  [[nodiscard]] Hook on_watch(const std::function<void()>& action) const {
    return own.observe([action](const RequestInfo& info) {
      if (info.verb == "watch" && info.status == 200) action();
    });
  }

  [[nodiscard]] Client proxied() const {
    Config config = client().config();
    config.server = proxy.url();
    return must(Client::create(config));
  }

  FaultProxy proxy{cluster().server()};
  Client own = proxied();
  Api<ConfigMap> waiter = own.api<ConfigMap>(ns());
  Api<ConfigMap> maps = client().api<ConfigMap>(ns());
};

TEST_F(Observing, a_wait_sees_by_one_watch_even_a_state_that_does_not_last) {
  const Hook hook = on_watch([&] {
    must(maps.create(named("other", R"({"data":{"k":"other"}})")));
    must(maps.create(named("m")));
    must(maps.replace(named("m", R"({"data":{"k":"v"}})")));
    must(maps.remove("m"));
  });
  const ConfigMap seen = must(wait_until(waiter, "m", has_data, 60s));
  EXPECT_EQ(seen.data().get("k"), "v");
}

TEST_F(Observing, a_wait_outlasts_a_lost_connection) {
  const Hook hook = on_watch([&] {
    proxy.cut();
    must(maps.apply(named("m", R"({"data":{"k":"v"}})")));
  });
  must(wait_until(waiter, "m", has_data, Duration::max()));
  EXPECT_GT(proxy.connections(), 2);
}

TEST_F(Observing, a_wait_that_gives_up_says_why) {
  EXPECT_THAT(error_of(wait_until(waiter, "a,b=c", has_data, 0s)), HasSubstr("no such object"));
  must(maps.create(named("m", R"({"metadata":{"finalizers":["a.dev/x"]}})")));
  must(maps.remove("m"));
  EXPECT_THAT(error_of(wait_until_deleted(waiter, "m", 0s)), HasSubstr("still has finalizers"));
  EXPECT_TRUE(failed_with(wait_until(waiter, "m", has_data, 200ms), Code::timeout));
  EXPECT_TRUE(failed_with(wait_until_deleted(own.api<ConfigMap>(), "m", 60s), Code::invalid));
  EXPECT_TRUE(failed_with(wait_until_deleted(own.api({"", "v1", "No", "nos"}, ns()), "m", 60s),
                          Code::not_found));

  std::stop_source stop;
  const Hook hook = on_watch([&] { stop.request_stop(); });
  EXPECT_TRUE(failed_with(wait_until_deleted(waiter, "m", 60s, stop.get_token()), Code::cancelled));
  proxy.stall();
  EXPECT_THAT(error_of(wait_until_deleted(waiter, "m", 200ms)), HasSubstr("has not answered"));
}

TEST_F(Observing, a_namesake_does_not_prolong_the_wait_for_a_deletion) {
  const ConfigMap first = must(maps.create(named("m")));
  Hook hook = on_watch([&] {
    proxy.cut();
    must(maps.remove("m"));
    must(maps.create(named("m")));
  });
  must(wait_until_deleted(waiter, "m", 60s));
  must(wait_until_deleted(waiter, first, 0s));
  hook = on_watch([&] { must(maps.remove("m")); });
  must(wait_until_deleted(waiter, "m", 60s));
  EXPECT_TRUE(failed_with(maps.get("m"), Code::not_found));
}

TEST_F(Observing, events_of_both_apis_are_listed_in_order_and_for_this_object_alone) {
  const ConfigMap map = must(maps.create(named("m")));
  const auto record = [&](const std::string& name, std::string_view kind, std::string_view uid,
                          std::string_view rest) {
    Json event = named(name, rest);
    event["involvedObject"] =
        Json::object({{"kind", kind}, {"namespace", ns()}, {"name", "m"}, {"uid", uid}});
    must(client().api<core::v1::Event>(ns()).create(event));
  };
  record("a", "ConfigMap", map.uid(), R"({"eventTime":"2024-01-01T01:00:00.000000Z",
      "series":{"count":4,"lastObservedTime":"2024-01-01T03:00:00.000000Z"},
      "reportingComponent":"c","reportingInstance":"i","action":"a","reason":"r"})");
  record("b", "ConfigMap", map.uid(), R"({"count":2,"lastTimestamp":"2024-01-01T02:00:00Z"})");
  record("of-a-namesake", "ConfigMap", "earlier", "{}");
  record("of-another-kind", "Secret", "", "{}");

  const auto events = must(list_events(client(), map));
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(times_seen(events[0]), 2);
  EXPECT_EQ(times_seen(events[1]), 4);
  EXPECT_EQ(last_seen(events[1]) - first_seen(events[1]), 2h);
}

TEST_F(Observing, a_list_of_any_version_is_whole_although_the_server_ignores_its_limit) {
  for (const char* name : {"a", "b", "c"}) must(maps.create(named(name)));
  int pages = 0;
  const Hook hook = own.observe([&](const RequestInfo&) { ++pages; });
  ASSERT_TRUE(eventually([&] {
    pages = 0;
    return must(waiter.list({.resource_version = "0", .page_size = 1})).items.size() == 3;
  }));
  EXPECT_EQ(pages, 1);
}

TEST_F(Observing, a_watch_from_a_version_yet_to_come_is_silent_until_its_timeout) {
  auto watch =
      must(maps.watch({.resource_version = "999999999", .bookmarks = false, .timeout = 1s}));
  must(maps.create(named("m")));
  EXPECT_FALSE(must(watch.next()));
}

}  // namespace
}  // namespace keelson::test
