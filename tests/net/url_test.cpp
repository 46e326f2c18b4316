#include <gmock/gmock.h>

#include <keelson/net/http_client.h>

#include "support/must.h"

namespace keelson::net {
namespace {

using test::must;

TEST(Url, splits_into_its_parts) {
  const Url url = must(Url::parse("HTTPS://me:p%40ss@Api.Example:6443/k8s/x?a=b#part"));
  EXPECT_EQ(url.origin(), "https://api.example:6443");
  EXPECT_EQ(url.user, "me");
  EXPECT_EQ(url.password, "p@ss");
  EXPECT_EQ(url.target, "/k8s/x?a=b");
  EXPECT_EQ(must(Url::parse("http://a?b")).target, "/?b");
  EXPECT_EQ(must(Url::parse("https://[fd00::1]")).authority(), "[fd00::1]:443");
}

TEST(Url, a_bad_one_is_refused_without_being_repeated) {
  for (const char* text :
       {"", "host:443", "ftp://u:secret@a", "http://", "http://u:secret@a:0", "http://a:65536",
        "http://fd00::1", "http://[::1", "http://[a]", "http://[::1]x", "http://a/secret b",
        "http://a/\r\nsecret: 1", "http://u:secret/x@a"}) {
    const auto url = Url::parse(text);
    ASSERT_TRUE(failed_with(url, Code::invalid)) << text;
    EXPECT_THAT(url.error().text(), testing::Not(testing::HasSubstr("secret")));
  }
}

TEST(Url, every_byte_survives_percent_encoding) {
  std::string all;
  for (int byte = 0; byte < 256; ++byte) all += static_cast<char>(byte);
  const std::string encoded = percent_encode(all);
  EXPECT_EQ(encoded.find_first_of("/?&=#+ \r\n"), std::string::npos);
  EXPECT_EQ(percent_decode(encoded), all);
  EXPECT_EQ(percent_decode("100%zz%4"), "100%zz%4");
}

std::string proxy_for(const ProxyOptions& options, const char* destination) {
  const auto proxy = must(options.choose(must(Url::parse(destination))));
  return proxy ? proxy->origin() : "direct";
}

TEST(ProxyOptions, each_scheme_has_its_proxy_and_loopback_has_none) {
  const ProxyOptions options{.https = "secure.test:3128", .http = "socks5://plain.test"};
  EXPECT_EQ(proxy_for(options, "https://a.test"), "http://secure.test:3128");
  EXPECT_EQ(proxy_for(options, "http://a.test"), "socks5://plain.test:1080");
  for (const char* local : {"https://localhost", "https://127.3.2.1", "https://[::1]:6443"}) {
    EXPECT_EQ(proxy_for(options, local), "direct") << local;
  }
  EXPECT_EQ(proxy_for({.url = "p.test", .bypass = "*"}, "https://localhost"), "http://p.test:80");
}

TEST(ProxyOptions, bypass_takes_names_suffixes_ports_and_ranges) {
  const ProxyOptions options{
      .https = "p.test",
      .bypass = "A.test, .b.test,*.c.test,d.test:444,,192.0.2.0/25,2001:db8::/32"};
  for (const char* direct :
       {"https://a.test", "https://x.a.test", "https://x.b.test", "https://x.c.test",
        "https://d.test:444", "https://192.0.2.127", "https://[2001:db8::9]"}) {
    EXPECT_EQ(proxy_for(options, direct), "direct") << direct;
  }
  for (const char* proxied : {"https://xa.test", "https://b.test", "https://d.test",
                              "https://192.0.2.128", "https://[2001:db9::9]"}) {
    EXPECT_NE(proxy_for(options, proxied), "direct") << proxied;
  }
}

}  // namespace
}  // namespace keelson::net
