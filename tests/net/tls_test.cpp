#include <gmock/gmock.h>

#include "identities.h"
#include "support/tcp_server.h"

namespace keelson::test {
namespace {

using testing::HasSubstr;

TEST(Tls, a_server_from_another_authority_is_refused_unless_insecure) {
  const auto server = echo_server(serving_tls());
  const std::string other = must(net::create_authority("other")).certificate;
  for (const auto& client :
       {http_client({.tls = {.authority = other}}), must(net::HttpClient::create())}) {
    EXPECT_THAT(error_of(client.send({.url = server.url()})), HasSubstr("certificate authority"));
  }
  EXPECT_TRUE(
      http_client({.tls = {.authority = other, .insecure = true}}).send({.url = server.url()}));
}

TEST(Tls, the_name_is_verified_and_can_be_overridden) {
  const auto server = echo_server(serving_tls(identity({"cluster.test"})));
  const auto get = [&](const char* name) {
    return http_client({.tls = {.server_name = name}}).send({.url = server.url()});
  };
  EXPECT_THAT(error_of(get("")), HasSubstr("IP address mismatch"));
  EXPECT_THAT(error_of(get("other.test")), HasSubstr("hostname mismatch"));
  EXPECT_TRUE(get("cluster.test"));
}

TEST(Tls, new_settings_apply_to_the_next_request) {
  auto options = serving_tls();
  options.client_authority = authority().certificate;
  const auto server = echo_server(options);
  const auto client = http_client();
  EXPECT_FALSE(client.send({.url = server.url()}));
  const net::Identity own = identity();
  must(client.set_tls({authority().certificate, own.certificate, own.private_key}));
  EXPECT_TRUE(client.send({.url = server.url()}));
  must(client.set_tls({authority().certificate}));
  EXPECT_FALSE(client.send({.url = server.url()}));
}

TEST(Tls, a_server_can_change_its_certificate) {
  auto server = echo_server(serving_tls(identity({"old.test"})));
  EXPECT_FALSE(http_client().send({.url = server.url()}));
  const net::Identity fresh = identity();
  must(server.set_certificate(fresh.certificate, fresh.private_key));
  EXPECT_TRUE(http_client().send({.url = server.url()}));
}

TEST(Tls, unusable_certificates_are_explained_at_the_start) {
  const auto problem = [](net::TlsOptions tls) {
    return error_of(net::HttpClient::create({.tls = std::move(tls)}));
  };
  const std::string certificate = identity().certificate;
  EXPECT_THAT(problem({.authority = "junk"}), HasSubstr("authority holds no certificate"));
  EXPECT_THAT(problem({.certificate = certificate}), HasSubstr("together"));
  EXPECT_THAT(problem({"", certificate, "junk"}), HasSubstr("not an unencrypted key"));
  EXPECT_THAT(problem({"", certificate, identity().private_key}), HasSubstr("does not belong"));
}

TEST(Tls, a_server_that_is_plain_or_silent_is_explained) {
  const TcpServer plain([](const Tcp& peer, int) {
    peer.write("HTTP/1.1 400 Bad Request\r\n\r\n");
    peer.read_all();
  });
  EXPECT_THAT(error_of(http_client().send({.url = plain.url("https")})), HasSubstr("try http://"));
  const TcpServer silent([](const Tcp& peer, int) { peer.read_all(); });
  const auto impatient = http_client({.connect_timeout = std::chrono::milliseconds(300)});
  EXPECT_THAT(error_of(impatient.send({.url = silent.url("https")})), HasSubstr("took too long"));
}

}  // namespace
}  // namespace keelson::test
