#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include <keelson/scheduler/adapter.h>

#include "../json_text.h"
#include "settings.h"

namespace keelson::scheduler::nomad {

struct Request {
  std::string path;  ///< After `/v1/`. Pass names through `net::percent_encode`.
  std::string ns;    ///< `*` for all.
  std::vector<std::pair<std::string, std::string>> query;
  std::string method = "GET";
  Json body;
};

/// What a list's `ns` is called in a request.
[[nodiscard]] inline std::string scope_of(const std::string& ns) { return ns.empty() ? "*" : ns; }

/// What an answer other than 2xx means. Nomad says most things with a 500 and plain text.
[[nodiscard]] Error error_of(int status, std::string_view body);

/// Nomad's HTTP API. Thread-safe.
class Api {
 public:
  Api(Endpoint endpoint, net::HttpClient http)
      : endpoint_(std::move(endpoint)), http_(std::move(http)) {}

  [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

  [[nodiscard]] Result<Json> send(const Request& request, const Call& call) const;
  /// Several at once, with the answers in the same order. What isn't found gives null.
  [[nodiscard]] Result<std::vector<Json>> send_all(const std::vector<Request>& requests,
                                                   const Call& call) const;
  [[nodiscard]] Result<net::ResponseStream> open(const Request& request, const Call& call) const;

  /// Where these lists, such as `jobs`, stand now. Ask before reading them.
  [[nodiscard]] Result<std::string> position(const std::vector<std::string>& lists,
                                             const std::string& ns, const Call& call) const;
  /// Returns once one of them has moved on, or after a minute, which heals a missed change.
  [[nodiscard]] Result<> await_change(const std::vector<std::string>& lists, const std::string& ns,
                                      const std::string& position, const Call& call) const;

 private:
  [[nodiscard]] net::Request prepare(const Request& request, const Call& call) const;
  [[nodiscard]] Result<net::Response> checked(Result<net::Response> response) const;
  [[nodiscard]] Result<std::vector<Result<net::Response>>> exchange(
      const std::vector<Request>& requests, const Call& call) const;

  Endpoint endpoint_;
  net::HttpClient http_;
};

/// Whole objects of which a list gives only stubs, each fetched once for each of its versions.
/// Thread-safe.
class Details {
 public:
  struct Wanted {
    Request request;
    std::int64_t version = 0;
  };

  /// In the same order, with null for what has gone. It forgets what the last call with this
  /// `scope` wanted and this one doesn't.
  [[nodiscard]] Result<std::vector<Json>> fetch(const Api& api, const std::string& scope,
                                                const std::vector<Wanted>& wanted,
                                                const Call& call);

 private:
  using Known = std::map<std::string, Json>;

  std::mutex mutex_;
  std::map<std::string, Known> scopes_;
};

}  // namespace keelson::scheduler::nomad
