#include <array>

#include <gmock/gmock.h>
#include <poll.h>

#include "identities.h"
#include "support/tcp_server.h"
#include "tls_peer.h"

namespace keelson::test {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

// Only the proxy ever sees the name cluster.test, and it leads to this server.
class Proxy : public testing::Test {
 protected:
  static Result<net::Response> get_through(const TcpServer& proxy, const std::string& start,
                                           const char* url = "https://cluster.test/x") {
    const std::string address = start + "127.0.0.1:" + std::to_string(proxy.port());
    return http_client({.proxy = {.url = address}}).send({.url = url});
  }

  net::HttpServer origin = echo_server(serving_tls());
};

TEST_F(Proxy, https_is_tunnelled_with_the_proxys_credentials) {
  const TcpServer proxy([&](const Tcp& peer, int) {
    const std::string head = peer.read_through("\r\n\r\n");
    EXPECT_THAT(head, testing::StartsWith("CONNECT cluster.test:443 HTTP/1.1\r\n"));
    if (head.find("Proxy-Authorization: Basic bWU6cEBzcw==\r\n") == std::string::npos) {
      peer.write("HTTP/1.1 407 Who are you\r\n\r\n");
      return;
    }
    peer.write("HTTP/1.1 200 OK\r\n\r\n");
    relay(peer, Tcp::connect(origin.port()));
  });
  EXPECT_EQ(must(get_through(proxy, "http://me:p%40ss@")).body, "GET /x");
  const std::string refusal = error_of(get_through(proxy, "http://me:secret@"));
  EXPECT_THAT(refusal, HasSubstr("407 Who are you"));
  EXPECT_THAT(refusal, testing::Not(HasSubstr("secret")));
}

TEST_F(Proxy, plain_http_is_handed_to_the_proxy) {
  const TcpServer proxy([](const Tcp& peer, int) {
    peer.write("HTTP/1.0 200 OK\r\n\r\n" + peer.read_through("\r\n\r\n"));
  });
  EXPECT_EQ(must(get_through(proxy, "", "http://cluster.test/x")).body,
            "GET http://cluster.test/x HTTP/1.1\r\nHost: cluster.test\r\n\r\n");
}

TEST_F(Proxy, a_tunnel_can_lie_inside_tls) {
  const TcpServer proxy([&](const Tcp& tcp, int) {
    TlsPeer peer(tcp);
    EXPECT_THAT(peer.read_some(), testing::StartsWith("CONNECT cluster.test:443"));
    peer.write("HTTP/1.1 200 OK\r\n\r\n");
    const Tcp server = Tcp::connect(origin.port());
    std::array<pollfd, 2> ends = {{{tcp.descriptor(), POLLIN}, {server.descriptor(), POLLIN}}};
    while (poll(ends.data(), ends.size(), -1) > 0) {
      const bool up = ends[0].revents != 0;
      const std::string piece = up ? peer.read_some() : server.read_some();
      if (piece.empty()) return;
      if (up) server.write(piece);
      if (!up) peer.write(piece);
    }
  });
  EXPECT_EQ(must(get_through(proxy, "https://")).body, "GET /x");
}

TEST_F(Proxy, socks5_gets_the_password_and_the_unresolved_name) {
  const TcpServer proxy([&](const Tcp& peer, int) {
    const auto step = [&](const std::string& expected, const std::string& answer) {
      EXPECT_EQ(peer.read(expected.size()), expected);
      peer.write(answer);
    };
    step("\5\2\0\2"s, "\5\2");
    step("\1\2me\4pass", "\1\0"s);
    step("\5\1\0\3\14cluster.test\1\273"s, "\5\0\0\1\0\0\0\0\0\0"s);
    relay(peer, Tcp::connect(origin.port()));
  });
  EXPECT_EQ(must(get_through(proxy, "socks5://me:pass@")).body, "GET /x");
}

}  // namespace
}  // namespace keelson::test
