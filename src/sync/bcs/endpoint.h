#pragma once

#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/net/http_client.h>

namespace keelson::sync::bcs {

struct Call {
  std::string method;
  std::string path;
  std::string body;
};

/// A BCS service: JSON over HTTP, in replies that may say "failed" under status 200. A failure is
/// `Code::not_found` only if the service itself says that a record doesn't exist. Thread-safe.
class Endpoint {
 public:
  /// `own_parameter` is allowed in the URL, beside `ca`, `cert` and `key`.
  [[nodiscard]] static Result<Endpoint> open(std::string_view url,
                                             std::string_view own_parameter = {});

  [[nodiscard]] const std::string& own_parameter() const { return own_parameter_; }

  /// Gives the reply's `data`.
  [[nodiscard]] Result<Json> send(const Call& call, const std::stop_token& stop = {}) const;

  /// Sends the calls of each chain in order, and several chains at once. After a failure no more
  /// are started. Deleting what doesn't exist succeeds.
  [[nodiscard]] Result<> send_all(const std::vector<std::vector<Call>>& chains) const;

 private:
  explicit Endpoint(net::HttpClient client) : client_(std::move(client)) {}
  [[nodiscard]] net::Request request_for(const Call& call) const;

  net::HttpClient client_;
  std::string base_;
  std::string own_parameter_;
};

}  // namespace keelson::sync::bcs
