#include <set>

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "identities.h"
#include "support/eventually.h"
#include "support/tcp_server.h"

namespace keelson::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

net::Deadline in(std::chrono::milliseconds time) { return net::Deadline::clock::now() + time; }

// What the client makes of `answer`, after which the server hangs up.
Result<net::Response> answered_with(const std::string& answer, bool bytewise = false) {
  const TcpServer server([&](const Tcp& peer, int) {
    peer.read_through("\r\n\r\n");
    const std::size_t step = bytewise ? 1 : answer.size();
    for (std::size_t at = 0; at < answer.size(); at += step) {
      peer.write(answer.substr(at, step));
      if (bytewise) std::this_thread::sleep_for(200us);
    }
  });
  return http_client().send({.url = server.url(), .max_body = 1000});
}

TEST(Http1Client, large_bodies_pass_both_ways_with_and_without_tls) {
  std::string body;
  for (int i = 0; body.size() < 5'000'000; ++i) body += std::to_string(i);
  for (const auto& options : {net::HttpServerOptions(), serving_tls()}) {
    const auto server = echo_server(options);
    const auto client = http_client();
    const auto url = server.url() + "/x";
    EXPECT_TRUE(must(client.send({"PUT", url, {}, body})).body == "PUT /x" + body);
    EXPECT_EQ(must(client.send({"HEAD", url})).body, "");
    EXPECT_EQ(must(client.send({"GET", url})).body, "GET /x");
  }
}

TEST(Http1Client, reads_every_framing_however_it_is_split) {
  for (const char* answer :
       {"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello", "HTTP/1.0 200 OK\r\n\r\nhello",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n",
        "HTTP/1.1 103 Early\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhello"}) {
    EXPECT_EQ(must(answered_with(answer)).body, "hello") << answer;
    EXPECT_EQ(must(answered_with(answer, true)).body, "hello") << answer;
  }
}

TEST(Http1Client, an_answer_that_is_cut_short_or_too_long_is_an_error) {
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::string chunked = ok + "Transfer-Encoding: chunked\r\n\r\n";
  for (const std::string& cut :
       {std::string(), ok, ok + "Content-Length: 9\r\n\r\nhello", chunked + "2\r\nhe\r\n"}) {
    EXPECT_TRUE(failed_with(answered_with(cut), Code::unavailable)) << cut;
  }
  const std::string flood(100'000, '1');
  for (const std::string& start : {ok + "A: ", ok + "\r\n", chunked + "1;"}) {
    EXPECT_TRUE(failed_with(answered_with(start + flood), Code::limit_exceeded)) << start;
  }
  EXPECT_TRUE(failed_with(answered_with("SSH-2.0-server\r\n\r\n"), Code::malformed));
}

TEST(Http1Client, repeats_a_read_but_no_write_when_a_kept_connection_closes) {
  const TcpServer server([](const Tcp& peer, int) {
    peer.read_through("\r\n\r\n");
    peer.write("HTTP/1.1 204 No Content\r\n\r\n");
    peer.read_through("\r\n\r\n");
  });
  const auto client = http_client();
  must(client.send({.url = server.url()}));
  EXPECT_EQ(must(client.send({.url = server.url()})).status, 204);
  const auto write = client.send({"POST", server.url()});
  ASSERT_FALSE(write);
  EXPECT_EQ(write.error().reason, net::reason_connection_lost);
  EXPECT_EQ(server.connections(), 2);
}

TEST(Http1Client, a_deadline_or_a_stop_token_ends_the_wait_and_the_connection) {
  std::stop_source stop;
  std::atomic<int> closed = 0;
  const TcpServer server([&](const Tcp& peer, int) {
    if (peer.read_through("\r\n\r\n").starts_with("GET /stop")) stop.request_stop();
    peer.read_all();
    ++closed;
  });
  const auto client = http_client();
  EXPECT_TRUE(
      failed_with(client.send({.url = server.url() + "/stop"}, stop.get_token()), Code::cancelled));
  EXPECT_TRUE(eventually([&] { return closed == 1; }));
  EXPECT_TRUE(failed_with(client.send({.url = server.url(), .deadline = in(50ms)}), Code::timeout));
}

TEST(Http1Client, a_request_past_its_deadline_is_not_sent) {
  const TcpServer server([](const Tcp&, int) {});
  const auto client = http_client();
  EXPECT_TRUE(failed_with(client.send({.url = server.url(), .deadline = in(-1s)}), Code::timeout));
  EXPECT_TRUE(consistently([&] { return server.connections() == 0; }, 100ms));
}

TEST(Http1Client, a_reader_that_lags_slows_the_server) {
  constexpr std::size_t total = std::size_t{128} << 20;
  std::atomic<std::size_t> sent = 0;
  const TcpServer server([&](const Tcp& peer, int) {
    peer.read_through("\r\n\r\n");
    peer.write("HTTP/1.0 200 OK\r\n\r\n");
    for (const std::string piece(65536, 'x'); sent < total && peer.write(piece);) sent += 65536;
  });
  auto stream = must(http_client().open({.url = server.url()}));
  EXPECT_TRUE(consistently([&] { return sent < total / 2; }, 500ms));
  std::size_t received = 0;
  while (const std::size_t size = must(stream.read()).size()) received += size;
  EXPECT_EQ(received, total);
}

TEST(Http1Client, text_cannot_break_out_of_a_request) {
  const TcpServer server([](const Tcp&, int) {});
  for (const net::Request& request : {
           net::Request{"GET /other", server.url()},
           net::Request{"GET", server.url() + "/a b"},
           net::Request{"GET", server.url(), {{"a", "secret\r\nb: c"}}},
           net::Request{"GET", server.url(), {{"a:", "b"}}},
           net::Request{"GET", server.url(), {{"Content-Length", "0"}}},
       }) {
    const auto response = http_client().send(request);
    EXPECT_TRUE(failed_with(response, Code::invalid));
    EXPECT_THAT(error_of(response), testing::Not(HasSubstr("secret")));
  }
  EXPECT_EQ(server.connections(), 0);
}

TEST(Http1Client, a_refused_connection_names_the_address) {
  // Bound, so that nobody else has the port, but not listening.
  const Tcp holder(socket(AF_INET, SOCK_STREAM, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(bind(holder.descriptor(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(getsockname(holder.descriptor(), reinterpret_cast<sockaddr*>(&address), &size), 0);
  const std::string where = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  EXPECT_EQ(error_of(http_client().send({.url = "http://" + where})),
            "can't connect to " + where + ": connection refused");
}

TEST(Http1Client, reaches_names_and_ipv6_addresses) {
  const auto server = echo_server();
  const std::string by_name = "http://localhost:" + std::to_string(server.port());
  EXPECT_EQ(must(http_client().send({.url = by_name})).body, "GET /");

  // This form takes the IPv6 path even where loopback has no IPv6 address.
  const std::string mapped = "::ffff:127.0.0.1";
  auto options = serving_tls(identity({mapped}));
  options.address = mapped;
  const auto ipv6 = echo_server(options);
  EXPECT_THAT(ipv6.url(), testing::StartsWith("https://[::ffff:"));
  EXPECT_EQ(must(http_client().send({.url = ipv6.url()})).body, "GET /");
}

TEST(RequestGroup, every_request_completes_once_within_the_limit_of_connections) {
  const auto server = echo_server({.max_connections = 8});
  const TcpServer silent([](const Tcp& peer, int) { peer.read_all(); });
  net::RequestGroup group(http_client({.max_connections = 8}));
  for (std::size_t i = 0; i < 500; ++i) {
    group.start(i, {.url = server.url() + "/" + std::to_string(i)});
  }
  group.start(500, {.url = silent.url(), .deadline = in(50ms)});
  group.start(501, {.url = "nonsense"});
  std::set<std::size_t> seen;
  while (auto done = group.next()) {
    EXPECT_TRUE(seen.insert(done->tag).second);
    if (done->tag < 500) {
      EXPECT_EQ(must(done->response).body, "GET /" + std::to_string(done->tag));
    } else {
      EXPECT_TRUE(failed_with(done->response, done->tag == 500 ? Code::timeout : Code::invalid));
    }
  }
  EXPECT_EQ(seen.size(), 502);
}

}  // namespace
}  // namespace keelson::test
