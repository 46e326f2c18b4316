#include <atomic>

#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/client/logs.h>
#include <keelson/net/http_server.h>

#include "support/cluster.h"
#include "support/fault_proxy.h"
#include "support/log_node.h"
#include "surroundings.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

class Logs : public ClusterTest {
 protected:
  Logs() {
    Json web = named("web", R"({"spec":{"containers":[{"name":"echo","image":"a"},
        {"name":"live","image":"a"},{"name":"long","image":"a"}]}})");
    web["spec"]["nodeName"] = ns();
    must(client().api<core::v1::Pod>(ns()).create(web));
  }

  Key pod{ns(), "web"};
  std::atomic<bool> may_finish = false;

 private:
  net::ServerResponse answer(const net::ServerRequest& request) {
    if (request.path.ends_with("/echo")) return {.body = request.query};
    if (request.path.ends_with("/long")) {
      return {.body = std::string(LogStream::max_line_bytes, 'a') + "\n" +
                      std::string(LogStream::max_line_bytes + 1, 'b') + "\nrest\n"};
    }
    return {.stream = [this, stop = request.stop](const net::ServerResponse::Send& send) {
      send("one\n\nt");
      EXPECT_TRUE(eventually([&] { return may_finish || stop.stop_requested(); }));
      send("wo\nno newline");
    }};
  }

  net::HttpServer kubelet_ =
      start_log_node(ns(), [this](const auto& request) { return answer(request); });
};

TEST_F(Logs, every_option_reaches_the_node) {
  EXPECT_EQ(must(read_log(client(), pod,
                          {.container = "echo",
                           .previous = true,
                           .timestamps = true,
                           .tail_lines = 0,
                           .since = 90s,
                           .limit_bytes = 500})),
            "limitBytes=500&previous=true&sinceSeconds=90&tailLines=0&timestamps=true");
  const Time time = must(parse_time("2024-05-06T07:08:09Z"));
  EXPECT_EQ(
      must(read_log(client(), pod, {.container = "echo", .follow = true, .since_time = time})),
      "follow=true&sinceTime=2024-05-06T07%3A08%3A09Z");
  EXPECT_THAT(error_of(open_log(client(), pod)), HasSubstr("[echo live long]"));
  EXPECT_TRUE(failed_with(open_log(client(), {ns(), "none"}), Code::not_found));
}

TEST_F(Logs, lines_come_as_they_are_written_and_a_stop_loses_none) {
  LogStream log = must(open_log(client(), pod, {.container = "live", .follow = true}));
  EXPECT_EQ(must(log.next_line()), "one");
  EXPECT_EQ(must(log.next_line()), "");
  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_TRUE(failed_with(log.next_line(stopped.get_token()), Code::cancelled));
  may_finish = true;
  EXPECT_EQ(must(log.next_line()), "two");
  EXPECT_EQ(must(log.next_line()), "no newline");
  EXPECT_FALSE(must(log.next_line()));
  EXPECT_EQ(must(log.read()), "");
}

TEST_F(Logs, a_line_past_the_limit_comes_in_pieces) {
  LogStream log = must(open_log(client(), pod, {.container = "long"}));
  EXPECT_EQ(must(log.next_line()).value().size(), LogStream::max_line_bytes);
  EXPECT_EQ(must(log.next_line()).value().size(), LogStream::max_line_bytes);
  EXPECT_EQ(must(log.next_line()), "b");
  std::string rest;
  for (auto bytes = must(log.read()); !bytes.empty(); bytes = must(log.read())) rest += bytes;
  EXPECT_EQ(rest, "rest\n");
}

TEST_F(Logs, a_cut_connection_is_no_end_of_the_log) {
  FaultProxy proxy(cluster().server());
  Config config = client().config();
  config.server = proxy.url();
  LogStream log =
      must(open_log(must(Client::create(config)), pod, {.container = "live", .follow = true}));
  EXPECT_EQ(must(log.next_line()), "one");
  EXPECT_EQ(must(log.next_line()), "");
  proxy.cut();
  EXPECT_TRUE(failed_with(log.next_line(), Code::unavailable));
}

}  // namespace
}  // namespace keelson::test
