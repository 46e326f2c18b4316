#pragma once

#include <mutex>
#include <set>
#include <string>

#include <keelson/client/config.h>

#include "credentials.h"

namespace keelson::detail {

void add_impersonation(net::Headers& headers, const Impersonation& as);

/// What all copies of a client share.
struct Session {
  static Result<std::shared_ptr<Session>> create(Config config);
  Session(Config settings, net::HttpClient client);

  /// Passes on the `Warning` headers of a response.
  void report_warnings(const net::Headers& response_headers);

  const Config config;
  const net::HttpClient http;
  Credentials credentials;
  std::string base_url;  ///< Without a final slash.
  std::string host;
  net::Headers headers;  ///< For every request.

 private:
  std::mutex warned_mutex_;
  std::set<std::string> warned_;
};

}  // namespace keelson::detail
