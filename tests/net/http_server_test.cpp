#include <gmock/gmock.h>

#include "identities.h"
#include "support/eventually.h"
#include "support/tcp_server.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::StartsWith;

std::string status_line(const net::HttpServer& server, const std::string& request) {
  const Tcp peer = Tcp::connect(server.port());
  peer.write(request);
  return peer.read_through("\r\n");
}

TEST(HttpServer, answers_pipelined_and_chunked_requests_in_order) {
  const auto server = echo_server();
  const Tcp peer = Tcp::connect(server.port());
  peer.write(
      "POST /a HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
      "GET /b?c HTTP/1.0\r\n\r\n");
  EXPECT_THAT(peer.read_all(), testing::MatchesRegex(".*\r\n\r\nPOST /ahiHTTP.*\r\n\r\nGET /b"));
}

TEST(HttpServer, refuses_what_is_past_its_limits_or_not_http) {
  const auto server =
      echo_server({.max_header_bytes = 1000, .max_body_bytes = 10, .io_timeout = 500ms});
  const std::string post = "POST / HTTP/1.1\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n";
  EXPECT_THAT(status_line(server, post + "A: " + std::string(2000, 'a')), HasSubstr("431"));
  EXPECT_THAT(status_line(server, post + "Content-Length: 11\r\n\r\n"), HasSubstr("413"));
  EXPECT_THAT(status_line(server, chunked + "\r\nb\r\n01234567890"), HasSubstr("413"));
  EXPECT_THAT(status_line(server, chunked + "Content-Length: 1\r\n\r\n"), HasSubstr("400"));
  EXPECT_THAT(status_line(server, "\x16\3\1"), HasSubstr("400"));
  EXPECT_THAT(status_line(server, post), HasSubstr("408"));
  EXPECT_THAT(status_line(server, post + "Expect: 100-continue\r\nContent-Length: 1\r\n\r\n"),
              HasSubstr("100 Continue"));
}

TEST(HttpServer, silent_peers_neither_stay_nor_lock_out_a_probe) {
  const auto server = echo_server({.max_connections = 2});
  const Tcp first = Tcp::connect(server.port());
  const Tcp second = Tcp::connect(server.port());
  EXPECT_EQ(must(http_client().send({.url = server.url()})).status, 200);
  EXPECT_EQ(first.read_all(), "");

  const auto impatient = echo_server({.idle_timeout = 50ms});
  EXPECT_EQ(Tcp::connect(impatient.port()).read_all(), "");
}

TEST(HttpServer, busy_handlers_keep_their_places_and_are_told_to_stop) {
  std::atomic<int> running = 0;
  std::optional server =
      must(net::HttpServer::start({.max_connections = 1}, [&](const auto& request) {
        ++running;
        EXPECT_TRUE(eventually([&] { return request.stop.stop_requested(); }));
        --running;
        return net::ServerResponse();
      }));
  const Tcp busy = Tcp::connect(server->port());
  busy.write("GET / HTTP/1.1\r\n\r\n");
  ASSERT_TRUE(eventually([&] { return running == 1; }));
  EXPECT_FALSE(http_client().send({.url = server->url()}));
  server.reset();
  EXPECT_EQ(running, 0);
}

TEST(HttpServer, a_faulty_handler_answers_500) {
  const auto server = must(net::HttpServer::start({}, [](const net::ServerRequest& request) {
    if (request.path == "/throw") throw std::runtime_error("expected by the test");
    return net::ServerResponse{.headers = {{"echo", request.parameter("text")}}};
  }));
  const auto get = [&](const char* path) {
    return must(http_client().send({.url = server.url() + path}));
  };
  EXPECT_EQ(get("/throw").status, 500);
  EXPECT_EQ(get("/?text=a%0D%0Ab:c").status, 500);
  EXPECT_EQ(net::find_header(get("/?x&text=a+b%26").headers, "Echo"), "a b&");
}

TEST(HttpServer, a_streamed_body_ends_when_the_reader_leaves) {
  std::atomic<bool> ended = false;
  const auto server = must(net::HttpServer::start({}, [&](const net::ServerRequest&) {
    return net::ServerResponse{.stream = [&](const auto& send) {
      while (send("tick")) std::this_thread::sleep_for(1ms);
      ended = true;
    }};
  }));
  const auto client = http_client();
  {
    auto stream = must(client.open({.url = server.url()}));
    EXPECT_THAT(std::string(must(stream.read())), StartsWith("tick"));
  }
  EXPECT_TRUE(eventually([&] { return ended.load(); }));
}

TEST(HttpServer, a_taken_port_is_an_error_that_names_it) {
  const auto server = echo_server();
  EXPECT_EQ(error_of(net::HttpServer::start({.port = server.port()}, {})),
            "listen on 127.0.0.1:" + std::to_string(server.port()) + ": address already in use");
}

}  // namespace
}  // namespace keelson::test
