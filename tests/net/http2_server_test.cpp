#include <mutex>
#include <optional>
#include <stdexcept>
#include <vector>

#include <gmock/gmock.h>

#include <keelson/net/http2_server.h>

#include "identities.h"
#include "support/eventually.h"
#include "support/tcp_server.h"

namespace keelson::test::http2_server {
namespace {

struct Http2Server : testing::Test {
  /// `/hold` is answered by the test. Anything else is echoed.
  void start(net::Http2ServerOptions options = {}) {
    const net::Identity own = identity();
    options.certificate = own.certificate;
    options.key = own.private_key;
    server =
        must(net::Http2Server::start(options, [this](const net::ServerRequest& request,
                                                     const std::shared_ptr<net::Reply>& reply) {
          if (request.path == "/throw") throw std::runtime_error("a bug");
          if (request.path != "/hold") {
            return reply->send(200, "text/plain", request.method + request.query + request.body);
          }
          const std::lock_guard lock(mutex);
          held.push_back(reply);
          reply->begin(200, "text/plain");
        }));
  }

  std::string url(const std::string& path = "/") const {
    return "https://127.0.0.1:" + std::to_string(server->port()) + path;
  }

  std::shared_ptr<net::Reply> reply(std::size_t number) {
    const std::lock_guard lock(mutex);
    return held.at(number);
  }

  std::mutex mutex;
  std::vector<std::shared_ptr<net::Reply>> held;
  std::optional<net::Http2Server> server;
  const net::HttpClient client = http_client();
};

TEST_F(Http2Server, carries_bodies_larger_than_any_window_both_ways) {
  start();
  const std::string body(3'000'000, 'x');
  EXPECT_TRUE(must(client.send({.method = "PUT", .url = url("/?a=b"), .body = body})).body ==
              "PUTa=b" + body);
}

TEST_F(Http2Server, keeps_hundreds_of_streams_open_on_one_connection) {
  start({.max_connections = 1});
  std::vector<net::ResponseStream> streams;
  while (streams.size() < 300) streams.push_back(must(client.open({.url = url("/hold")})));
  reply(299)->write("last");
  EXPECT_EQ(must(streams[299].read()), "last");
  reply(299)->finish();
  EXPECT_EQ(must(streams[299].read()), "");
  streams.erase(streams.begin());
  EXPECT_TRUE(eventually([&] { return !reply(0)->wanted(); }));
  EXPECT_TRUE(reply(1)->wanted());
}

TEST_F(Http2Server, an_answer_that_is_abandoned_is_an_error_and_not_a_short_body) {
  start();
  auto stream = must(client.open({.url = url("/hold")}));
  reply(0)->write("half");
  held.clear();
  EXPECT_FALSE(stream.read_all(100));
  EXPECT_FALSE(client.send({.url = url("/throw")}));
  EXPECT_TRUE(client.send({.url = url()}));
}

TEST_F(Http2Server, a_reply_may_outlive_it) {
  start();
  auto stream = must(client.open({.url = url("/hold")}));
  server.reset();
  EXPECT_FALSE(reply(0)->wanted());
  reply(0)->write("to nobody");
  EXPECT_FALSE(stream.read_all(100));
}

TEST_F(Http2Server, refuses_a_head_or_a_body_past_its_limit) {
  start({.max_header_bytes = 1000, .max_body_bytes = 1000});
  EXPECT_EQ(
      must(client.send({.method = "PUT", .url = url(), .body = std::string(1001, 'x')})).status,
      413);
  EXPECT_FALSE(client.send({.url = url(), .headers = {{"long", std::string(1000, 'x')}}}));
  EXPECT_TRUE(client.send({.url = url()}));
}

TEST_F(Http2Server, cuts_off_a_client_that_stops_reading) {
  start({.max_unsent_bytes = 100'000});
  const auto stream = must(client.open({.url = url("/hold")}));
  EXPECT_TRUE(eventually([&] {
    reply(0)->write(std::string(90'000, 'x'));
    return !reply(0)->wanted();
  }));
}

TEST_F(Http2Server, keeps_no_body_of_a_request_that_is_not_admitted) {
  start({.admit = [](const net::ServerRequest& request) { return request.path == "/known"; }});
  EXPECT_EQ(must(client.send({.method = "PUT", .url = url(), .body = "x"})).body, "PUT");
  EXPECT_EQ(must(client.send({.method = "PUT", .url = url("/known"), .body = "x"})).body, "PUTx");
}

TEST_F(Http2Server, silent_connections_lock_nobody_out_and_displace_nobody) {
  start({.max_connections = 2, .greeting_timeout = std::chrono::hours(1)});
  const auto stream = must(client.open({.url = url("/hold")}));
  const Tcp silent = Tcp::connect(server->port());
  EXPECT_TRUE(http_client().send({.url = url()}));
  EXPECT_EQ(silent.read_all(), "");
  EXPECT_TRUE(reply(0)->wanted());
}

TEST_F(Http2Server, closes_a_connection_that_asks_for_nothing) {
  start({.greeting_timeout = std::chrono::milliseconds(10)});
  EXPECT_EQ(Tcp::connect(server->port()).read_all(), "");
}

TEST_F(Http2Server, tells_an_http1_client_what_is_wrong) {
  start();
  const net::Response response = must(http_client({.http2 = false}).send({.url = url()}));
  EXPECT_EQ(response.status, 505);
  EXPECT_EQ(response.body, "this port speaks only HTTP/2\n");
}

}  // namespace
}  // namespace keelson::test::http2_server
