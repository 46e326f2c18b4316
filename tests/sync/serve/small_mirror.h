#pragma once

#include <memory>
#include <optional>
#include <string>

#include <gmock/gmock.h>

#include <keelson/core/process.h>
#include <keelson/net/http_client.h>

#include "support/eventually.h"
#include "support/must.h"
#include "sync/serve/server.h"

namespace keelson::test {

namespace serve = sync::serve;
using serve::Words;

/// A store with the past hour of two clusters.
///
///     0 min   prod: shop/web -> web-1 -> the pods web-a and web-b; bank/vault; node-1
///             staging: the pods shop/web-a and shop/cache
///     10 min  prod's web-a goes from web:1.2 to web:1.3, and gets a warning
///     20 min  web-b is deleted
///     30 min  prod's pods are not recorded for five minutes
class SmallMirror : public testing::Test {
 protected:
  explicit SmallMirror(bool postgres = false);
  ~SmallMirror() override;

  static Json pod(const std::string& ns, const std::string& name, const std::string& image);
  static Json yaml(const std::string& text);
  void put(const std::string& cluster, const std::string& kind, Json object, bool removed = false);
  void report(const std::string& cluster);
  [[nodiscard]] std::string minute(int count) const;

  void start(serve::ServerOptions options = {});
  /// With TLS, and the tokens `NAME-0123456789abcdef` for `all`, `shop` (prod's namespace shop),
  /// and `elsewhere` (a cluster that isn't mirrored).
  void start_guarded();

  [[nodiscard]] net::Response get(const std::string& path, net::Headers headers = {}) const;
  [[nodiscard]] Json get_json(const std::string& path) const;
  [[nodiscard]] net::Request request_for(const std::string& path) const;
  [[nodiscard]] Command kubectl_command(Words words, const std::string& prefix = {}) const;
  [[nodiscard]] Output kubectl(Words words, const std::string& prefix = {}) const;
  [[nodiscard]] Output query(Words words) const;

  /// `CLUSTER/NAME` of each item of a list, with spaces between.
  static std::string found_in(const Json& list);

  std::string folder;
  std::string url;
  std::string token;  ///< Sent by `get` and `kubectl`.
  Time began =
      std::chrono::floor<std::chrono::seconds>(Clock::system().wall()) - std::chrono::hours(1);
  ManualClock clock{began};
  std::unique_ptr<sync::Store> store;
  std::map<std::string, sync::Claim> claims;
  std::unique_ptr<sync::Reader> reader;
  std::optional<net::HttpServer> server;
  net::HttpClient http = must(net::HttpClient::create());

 private:
  void tell_story();
  void end_list(const std::string& cluster, const std::string& kind);

  int version_ = 0;
};

/// The same, for a test that runs on SQLite and on PostgreSQL.
class EitherStore : public SmallMirror, public testing::WithParamInterface<std::string> {
 protected:
  EitherStore() : SmallMirror(GetParam() == "postgres") {}
};

}  // namespace keelson::test

#define KEELSON_ON_BOTH_STORES(suite)                                            \
  INSTANTIATE_TEST_SUITE_P(Stores, suite, testing::Values("sqlite", "postgres"), \
                           [](const auto& store) { return store.param; })
