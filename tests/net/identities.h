#pragma once

#include <keelson/net/certificates.h>
#include <keelson/net/http_client.h>
#include <keelson/net/http_server.h>

#include "support/must.h"

namespace keelson::test {

inline const net::Identity& authority() {
  static const net::Identity made = must(net::create_authority("test"));
  return made;
}

inline net::Identity identity(std::vector<std::string> hosts = {"127.0.0.1", "cluster.test"}) {
  return must(net::issue_certificate(
      authority(),
      {.common_name = "test", .hosts = std::move(hosts), .server = true, .client = true}));
}

inline net::HttpServerOptions serving_tls(const net::Identity& own = identity()) {
  return {.certificate = own.certificate, .key = own.private_key};
}

/// A client that trusts `authority()`.
inline net::HttpClient http_client(net::HttpClientOptions options = {}) {
  if (options.tls.authority.empty()) options.tls.authority = authority().certificate;
  return must(net::HttpClient::create(std::move(options)));
}

/// Answers with the method, the path and the body.
inline net::HttpServer echo_server(net::HttpServerOptions options = {}) {
  return must(net::HttpServer::start(std::move(options), [](const net::ServerRequest& request) {
    return net::ServerResponse{.body = request.method + " " + request.path + request.body};
  }));
}

template <class T>
std::string error_of(const Result<T>& result) {
  return result ? "no error" : result.error().text();
}

}  // namespace keelson::test
