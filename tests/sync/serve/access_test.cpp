#include <keelson/core/file.h>

#include "small_mirror.h"
#include "support/cluster.h"
#include "support/tcp_server.h"

namespace keelson::test {
namespace {

using testing::HasSubstr;
using testing::Not;

using ServeAccess = SmallMirror;
using ServeGrant = EitherStore;
KEELSON_ON_BOTH_STORES(ServeGrant);

TEST_P(ServeGrant, holds_on_every_route) {
  start_guarded();
  const std::string collections = "/apis/clusterpedia.io/v1beta1/collectionresources";
  const std::string vault = "cluster=prod&kind=pods&namespace=bank&name=vault";
  const std::string cache = "cluster=staging&kind=pods&namespace=shop&name=cache";
  // What the credential gets, and a word that only one without limits sees.
  const std::tuple<std::string, int, const char*> routes[] = {
      {"/api/v1/pods", 200, "vault:1"},
      {"/api/v1/pods", 200, "redis"},
      {"/at/55m/api/v1/pods", 200, "vault:1"},
      {"/api/v1/namespaces", 200, "prod-bank"},
      {"/api/v1/namespaces/bank", 403, "prod-bank"},
      {"/api/v1/namespaces/bank/pods/vault", 403, "vault:1"},
      {"/api/v1/namespaces/shop/pods/cache", 404, "redis"},
      {"/api/v1/pods?namespaces=shop,bank", 403, "vault:1"},
      {"/api/v1/pods?fieldSelector=metadata.namespace%3Dbank", 403, "vault:1"},
      {"/api/v1/pods?fieldSelector=metadata.namespace!%3Dshop", 200, "vault:1"},
      {"/api/v1/pods?clusters=staging", 404, "redis"},
      {"/clusters/staging/api/v1/pods", 404, "redis"},
      {"/apis/clusterpedia.io/v1beta1/resources/api/v1/pods", 200, "redis"},
      {"/api/v1/nodes", 403, "prod-node-1"},
      {collections + "/any", 200, "prod-node-1"},
      {collections + "/any?resources=/namespaces,/pods", 200, "prod-bank"},
      {"/ui/api/catalog", 200, "staging"},
      {"/ui/api/timeline?kind=all&since=2h", 200, "vault"},
      {"/ui/api/timeline?kind=all&since=2h", 200, "staging"},
      {"/ui/api/history?" + vault, 403, "added"},
      {"/ui/api/history?" + cache, 404, "added"},
      {"/ui/api/change?" + vault, 403, "vault:1"},
      {"/ui/api/change?" + cache, 404, "redis"}};
  for (const auto& [path, status, word] : routes) {
    SCOPED_TRACE(path);
    token = "all-0123456789abcdef";
    EXPECT_THAT(get(path).body, HasSubstr(word));
    token = "shop-0123456789abcdef";
    const net::Response limited = get(path);
    EXPECT_EQ(limited.status, status) << limited.body;
    EXPECT_THAT(limited.body, Not(HasSubstr(word)));
    token = "elsewhere-0123456789abcdef";
    EXPECT_THAT(get(path).body, Not(HasSubstr(word)));
    for (const char* wrong : {"", "all-0123456789abcdeF"}) {
      token = wrong;
      EXPECT_EQ(get(path).status, 401);
    }
  }
}

TEST_P(ServeGrant, holds_for_a_watch) {
  start_guarded();
  token = "shop-0123456789abcdef";
  EXPECT_EQ(get("/api/v1/namespaces/bank/pods?watch=1&sendInitialEvents=false").status, 403);
  auto stream = must(http.open(request_for("/api/v1/pods?watch=1")));
  put("prod", "pods", pod("bank", "hidden", "x"));
  put("staging", "pods", pod("shop", "hidden", "x"));
  put("prod", "pods", pod("shop", "granted", "x"));
  std::string seen;
  while (seen.find("granted") == std::string::npos) seen += must(stream.read());
  EXPECT_THAT(seen, Not(testing::ContainsRegex("hidden|vault|cache")));
}

TEST_F(ServeAccess, kubectl_reads_over_tls_with_a_limited_token) {
  start_guarded();
  token = "shop-0123456789abcdef";
  EXPECT_EQ(kubectl({"get", "pods", "-A", "-o", "name"}).out, "pod/web-a\n");
  EXPECT_THAT(kubectl({"get", "nodes"}).err, HasSubstr("may read only the namespaces shop"));
}

TEST_F(ServeAccess, only_loopback_goes_without_tls_and_credentials) {
  for (const char* host : {"localhost", "127.0.0.1", "127.9.9.9", "::1"}) {
    EXPECT_TRUE(serve::is_loopback(host)) << host;
  }
  for (const char* host :
       {"", "0.0.0.0", "::", "10.0.0.1", "localhost.example", "127.0.0.1.example"}) {
    EXPECT_FALSE(serve::is_loopback(host)) << host;
  }
  // No such address can be listened on, even if the check should fail.
  const std::string address = "not-an-address";
  for (const serve::ServerOptions& options :
       {serve::ServerOptions{.address = address},
        serve::ServerOptions{.address = address, .tls = {"certificate", "key"}},
        serve::ServerOptions{.address = address, .credentials = {{}}}}) {
    const auto started = serve::start_server(*reader, options);
    ASSERT_FALSE(started);
    EXPECT_THAT(started.error().message, HasSubstr("only loopback"));
  }
}

TEST_F(ServeAccess, without_credentials_other_sites_and_rebound_names_get_nothing) {
  start();
  const auto status = [&](const std::string& path, const std::string& headers) {
    const Tcp peer = Tcp::connect(server->port());
    peer.write("GET " + path + " HTTP/1.1\r\n" + headers + "\r\n\r\n");
    return peer.read_through("\r\n").substr(9, 3);
  };
  for (const char* headers : {"Host: localhost:9", "Host: [::1]:9\r\nSec-Fetch-Site: none",
                              "Host: 127.0.0.1:9\r\nOrigin: http://127.0.0.1:9"}) {
    EXPECT_EQ(status("/api/v1/pods", headers), "200") << headers;
  }
  for (const char* headers :
       {"Host: rebound.example", "Host: 127.0.0.1.example:9", "X: no host",
        "Host: localhost:9\r\nOrigin: http://localhost:10", "Host: localhost\r\nOrigin: null",
        "Host: localhost\r\nSec-Fetch-Site: same-site",
        "Host: localhost\r\nSec-Fetch-Site: cross-site"}) {
    EXPECT_EQ(status("/api/v1/pods", headers), "403") << headers;
    EXPECT_EQ(status("/ui/api/catalog", headers), "403") << headers;
  }
  EXPECT_EQ(status("/", "Host: localhost\r\nSec-Fetch-Site: cross-site"), "200") << "a link to it";
  EXPECT_EQ(status("/api/v1/pods?names=" + std::string(20'000, 'a'), "Host: localhost"), "431");
}

TEST_F(ServeAccess, requests_past_the_rate_are_refused_until_time_has_passed) {
  start({.limits = {.rate = 1}});
  for (int i = 0; i < 3; ++i) EXPECT_EQ(get("/api").status, 200);
  const net::Response refused = get("/api");
  EXPECT_EQ(refused.status, 429);
  EXPECT_EQ(net::find_header(refused.headers, "retry-after"), "1");
  EXPECT_EQ(get("/readyz").status, 200);
  clock.advance(std::chrono::seconds(1));
  EXPECT_EQ(get("/api").status, 200);
}

TEST(Allowance, counts_a_request_until_its_ticket_goes) {
  ManualClock clock;
  serve::Allowance allowance({.requests = 1}, clock);
  auto ticket = must(allowance.admit(false));
  EXPECT_TRUE(failed_with(allowance.admit(false), Code::too_many_requests));
  ticket.reset();
  EXPECT_TRUE(allowance.admit(false));
}

TEST(SearchTimeout, ends_a_read_that_goes_on) {
  struct Endless : sync::Reader {
    Result<sync::Catalog> catalog() override { return sync::Catalog(); }
    Result<sync::Position> position() override { return 0; }
    Result<std::vector<sync::Gap>> gaps(const sync::Filter& /*filter*/) override { return {}; }
    Result<sync::HistoryPage> history(const sync::HistoryQuery& /*query*/,
                                      std::stop_token /*stop*/) override {
      return {};
    }
    Result<sync::Page> find(const sync::Query& /*query*/, std::stop_token stop) override {
      Clock::system().sleep_for(std::chrono::minutes(1), stop);
      return fail(Code::cancelled, "stopped");
    }
  } reader;
  const auto view = must(serve::View::open(reader, {}, {}, std::chrono::milliseconds(1)));
  EXPECT_TRUE(failed_with(view.find({}), Code::timeout));
}

TEST(Credentials, a_mistake_never_widens_a_grant_or_shows_a_token) {
  const std::string secret = "secret-0123456789abcdef";
  const std::string entry = "credentials:\n- name: a\n  token: " + secret + "\n";
  EXPECT_TRUE(serve::parse_credentials(entry));
  const Words mistakes = {entry + "  namespace: [shop]",
                          entry + "  namespaces: []",
                          entry + "  namespaces:",
                          entry + "  clusters: prod",
                          entry + "  clusters: [1]",
                          entry + "namespaces: [shop]",
                          entry + "format: 2",
                          entry + "- {name: b, token: " + secret + "}",
                          entry + "- {name: b, token: short}",
                          entry + "- {name: b, " + secret + "}",
                          entry + "- {name: b, tokenSHA256: " + secret + "}",
                          std::string()};
  for (const std::string& text : mistakes) {
    const auto parsed = serve::parse_credentials(text);
    ASSERT_FALSE(parsed) << text;
    EXPECT_THAT(parsed.error().text(), Not(HasSubstr(secret)));
  }
}

TEST_F(ServeAccess, the_command_reads_hashed_credentials_as_windows_saves_them_and_stops_cleanly) {
  must(write_file(folder + "/tokens.yaml",
                  "\xEF\xBB\xBF---\r\ncredentials:\r\n- name: a\r\n  tokenSHA256: "
                  "BA7816BF8F01CFEA414140DE5DAE2223B00361A396177A9CB410FF61F20015AD\r\n"));
  const std::string log = folder + "/log";
  Process process = must(Process::start({built_program("keelson"),
                                         {"serve", "--from", url, "--listen", "localhost:0",
                                          "--credentials", folder + "/tokens.yaml"}},
                                        log));
  ASSERT_TRUE(
      eventually([&] { return must(read_file(log)).find("All clusters") != std::string::npos; }));
  std::string address = must(read_file(log));
  address = address.substr(0, address.find('\n')).substr(address.find("http://"));
  net::Request request{.url = address + "/api/v1/pods?watch=1"};
  EXPECT_EQ(must(http.send(request)).status, 401);
  request.headers.push_back({"Authorization", "bearer abc"});
  const auto stream = must(http.open(request));
  EXPECT_EQ(stream.status(), 200);
  EXPECT_TRUE(process.stop(std::chrono::minutes(1)).ok());
}

}  // namespace
}  // namespace keelson::test
