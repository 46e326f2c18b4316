#pragma once

#include <optional>
#include <stop_token>

#include <keelson/client/client.h>
#include <keelson/core/time.h>

#include "operation.h"

namespace keelson::detail {

/// How long to wait before sending `operation` again after `outcome`, or nothing if that would be
/// unsafe or useless. `retry` counts from 1.
std::optional<Duration> retry_delay(const Operation& operation,
                                    const Result<net::Response>& outcome, int retry);

/// The attempts at one operation: credentials, guards, observers, warnings and retries. The client
/// must outlive it.
class Attempts {
 public:
  /// The deadline is the client's timeout from now, unless one is given.
  Attempts(const Client& client, Operation operation, std::stop_token stop,
           std::optional<net::Deadline> deadline = std::nullopt);

  /// Tries until there is a 2xx response or a final error.
  Result<net::Response> send();
  Result<net::ResponseStream> open(net::Lane lane = net::Lane::ordinary);

  // The two steps of an attempt, for a caller that runs many at once.

  Result<net::Request> prepare();
  /// Turns a response that isn't 2xx into its error, and says when to try again, if at all.
  std::optional<Instant> conclude(Result<net::Response>& outcome);

  [[nodiscard]] Failure failure(const Error& error) const;

  /// A batch's access to what it needs of a client.
  static const net::HttpClient& http(const Client& client);
  static Result<Operation> operation_of(const Client& client, const Write& write);
  static std::chrono::milliseconds timeout_of(const Client& client);
  static std::stop_token stop_for(const Client& client, std::stop_token given);

 private:
  Result<net::Request> build_request();
  bool has_new_credentials();
  Result<> pause_until(Instant time) const;

  const Client& client_;
  Operation operation_;
  std::stop_token stop_;
  net::Deadline deadline_;
  bool extends_for_login_;
  Instant started_;
  std::string request_id_;  ///< Of the latest attempt at a write.
  std::uint64_t generation_ = 0;
  int retries_ = 0;
  bool renewed_ = false;
  bool reached_server_ = false;  ///< Whether any attempt so far may have had an effect.
};

/// `timeout` from now, without overflow.
net::Deadline deadline_after(std::chrono::milliseconds timeout);

}  // namespace keelson::detail
