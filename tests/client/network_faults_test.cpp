#include <gmock/gmock.h>

#include "support/cluster.h"
#include "support/fault_proxy.h"
#include "surroundings.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// Every test runs once over HTTP/2 and once over HTTP/1.1.
class Network : public ClusterTest, public testing::WithParamInterface<bool> {
 protected:
  [[nodiscard]] Config through_proxy() const {
    Config config = client().config();
    config.server = proxy.url();
    config.http.http2 = GetParam();
    return config;
  }

  void create_large_maps(int count) const {
    for (int i = 0; i < count; ++i) {
      Json map = named("m" + std::to_string(i));
      map["data"]["k"] = std::string(500'000, 'v');
      must(direct.create(map));
    }
  }

  FaultProxy proxy{cluster().server()};
  Api<Object> direct = client().api(config_maps, ns());
  Api<Object> maps = must(Client::create(through_proxy())).api(config_maps, ns());
};

class Http2Network : public Network {};

INSTANTIATE_TEST_SUITE_P(Over, Network, testing::Bool(),
                         [](const auto& each) { return each.param ? "http2" : "http1"; });
INSTANTIATE_TEST_SUITE_P(Over, Http2Network, testing::Values(true));

TEST_P(Network, reads_survive_a_cut_connection) {
  create_large_maps(4);
  proxy.cut_after(100'000);
  EXPECT_EQ(error_of(maps.get("m0")), "no error");
  proxy.cut_after(1'200'000);
  EXPECT_EQ(must(maps.list()).items.size(), 4);
  EXPECT_EQ(proxy.connections(), 3);
}

TEST_P(Network, a_write_whose_answer_is_lost_is_not_repeated) {
  must(maps.list());
  proxy.stall_responses();
  const std::jthread cutter([&] {
    EXPECT_TRUE(eventually([&] { return !must(direct.list()).items.empty(); }));
    proxy.cut();
    proxy.heal();
  });
  EXPECT_TRUE(
      failed_with(maps.create(json(R"({"metadata":{"generateName":"m"}})")), Code::unavailable));
  EXPECT_EQ(must(direct.list()).items.size(), 1);
}

TEST_P(Network, a_write_that_finds_no_server_is_known_not_to_have_happened) {
  proxy.refuse();
  EXPECT_EQ(maps.create(named("m")).error().reason, reason_not_sent);
}

TEST_P(Network, a_write_that_waited_for_a_connection_must_pass_its_guard_again) {
  std::atomic<bool> leading = true;
  const Hook guard = maps.client().guard_writes([&]() -> Result<> {
    if (leading) return {};
    return fail(Code::cancelled, "deposed");
  });
  proxy.stall();
  const std::jthread network([&] {
    EXPECT_TRUE(eventually([&] { return proxy.connections() > 0; }));
    leading = false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1100));
    proxy.heal();
  });
  const auto created = maps.create(named("m"));
  ASSERT_TRUE(failed_with(created, Code::cancelled));
  EXPECT_EQ(created.error().reason, reason_not_sent);
  EXPECT_TRUE(must(direct.list()).items.empty());
}

TEST_P(Network, a_cut_watch_is_an_error_and_no_orderly_end) {
  auto watch = must(maps.watch());
  proxy.cut();
  EXPECT_TRUE(failed_with(watch.next(), Code::unavailable));
}

TEST_P(Network, a_stalled_request_times_out_and_the_next_one_works) {
  must(maps.list());
  proxy.stall_open();
  EXPECT_TRUE(
      failed_with(maps.client().with_timeout(300ms).list(config_maps, ns()), Code::timeout));
  EXPECT_TRUE(maps.client().with_timeout(20s).list(config_maps, ns()));
}

TEST_P(Network, a_slow_network_loses_nothing) {
  create_large_maps(3);
  proxy.delay(3ms);
  EXPECT_EQ(must(maps.list({.page_size = 2})).items.size(), 3);
}

TEST_P(Http2Network, a_silent_watch_is_noticed) {
  Config config = through_proxy();
  config.http.ping_after = 100ms;
  config.http.ping_timeout = 1s;
  auto watch = must(must(Client::create(config)).watch(config_maps, ns()));
  proxy.stall();
  EXPECT_THAT(error_of(watch.next()), HasSubstr("did not answer a ping"));
}

TEST_P(Http2Network, an_unread_watch_holds_one_window_and_holds_up_no_other) {
  auto unread = must(maps.watch());
  auto read = must(maps.watch({.field_selector = "metadata.name=m7"}));
  create_large_maps(8);
  EXPECT_TRUE(must(read.next()));
  EXPECT_TRUE(consistently([&] { return proxy.bytes_down() < 2'000'000; }, 200ms));
  for (int i = 0; i < 8; ++i) EXPECT_TRUE(must(unread.next()));
  EXPECT_EQ(proxy.connections(), 1);
}

TEST_P(Http2Network, more_watches_than_one_connection_carries_all_work) {
  std::vector<Watch<>> watches;
  while (proxy.connections() < 2) watches.push_back(must(maps.watch()));
  must(maps.create(named("m")));
  for (auto& watch : watches) ASSERT_TRUE(must(watch.next()));
  EXPECT_GT(watches.size(), 50);
}

TEST_P(Http2Network, the_client_outlives_a_restart_which_expires_old_versions) {
  const Object old = must(maps.create(named("old")));
  for (const char* name : {"a", "b"}) must(maps.create(named(name)));
  must(cluster().restart(sandbox::Component::api_server));
  for (const Client& reader : {maps.client(), maps.client().with_json()}) {
    auto watch = must(
        reader.watch(config_maps, ns(), {.resource_version = std::string(old.resource_version())}));
    EXPECT_TRUE(failed_with(watch.next(), Code::expired));
    EXPECT_TRUE(failed_with(watch.next(), Code::expired));
  }
}

}  // namespace
}  // namespace keelson::test
