#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/runtime/events.h>

#include "support/cluster.h"
#include "support/must.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;

class EventsTest : public test::ClusterTest {
 protected:
  [[nodiscard]] std::string listed() const {
    return kubectl({"get", "events", "-o=jsonpath={range .items[*]}{.message} x{.count};{end}"});
  }

  Client client = test::client().with_own_hooks();
  Object map = test::must(client.api<core::v1::ConfigMap>(ns()).create(
      Json::object({{"metadata", Json::object({{"name", "a"}})}})));
};

TEST_F(EventsTest, kubectl_describes_repeats_as_one_event) {
  EventRecorder events(client, "tester");
  for (int i = 0; i < 3; ++i) {
    events.warning(map, "Stuck", "it is stuck");
    ASSERT_TRUE(events.flush(60s));
  }
  EXPECT_THAT(kubectl({"describe", "configmap", "a"}),
              testing::ContainsRegex("Warning +Stuck .*x3 over.* tester +it is stuck"));
}

TEST_F(EventsTest, an_event_that_expired_comes_back_with_its_count) {
  EventRecorder events(client, "tester");
  events.normal(map, "Seen", "seen");
  ASSERT_TRUE(events.flush(60s));
  kubectl({"delete", "events", "--all"});
  events.normal(map, "Seen", "seen");
  ASSERT_TRUE(events.flush(60s));
  EXPECT_EQ(listed(), "seen x2;");
}

TEST_F(EventsTest, cluster_scoped_objects_with_odd_names_get_events) {
  const Resource roles{"rbac.authorization.k8s.io", "v1", "ClusterRole", "clusterroles", false};
  EventRecorder events(client, "tester");
  events.normal(test::must(client.api(roles).get("system:discovery")), "Seen", "seen");
  ASSERT_TRUE(events.flush(60s));
  EXPECT_THAT(test::kubectl({"get", "events", "-n=default"}).out,
              testing::HasSubstr("clusterrole/system:discovery"));
}

TEST_F(EventsTest, a_stalled_server_blocks_no_caller_and_the_backlog_is_bounded) {
  std::atomic<bool> stalled = false;
  std::atomic<bool> open = false;
  const Hook stall = client.guard_writes([&]() -> Result<> {
    stalled = true;
    open.wait(false);
    return {};
  });
  EventRecorder events(client, "tester", {.backlog = 1});
  events.normal(map, "Seen", "first");
  EXPECT_TRUE(test::eventually([&] { return stalled.load(); }));
  for (const char* message : {"second", "second", "third"}) events.normal(map, "Seen", message);
  EXPECT_EQ(events.dropped(), 1U);
  open = true;
  open.notify_all();
  ASSERT_TRUE(events.flush(60s));
  EXPECT_THAT(listed(), testing::AnyOf("first x1;second x2;", "second x2;first x1;"));
}

}  // namespace
}  // namespace keelson
