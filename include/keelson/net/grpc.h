#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <keelson/net/http_client.h>

/// A gRPC client for calls that send one message. Messages are bytes, and never compressed.
namespace keelson::net {

struct GrpcRequest {
  std::string url;  ///< `https://host:port/package.Service/Method`. `http://` is HTTP/2 too.
  std::string message;
  Headers metadata;
  Deadline deadline = no_deadline;                  ///< For the whole call. The server is told.
  std::size_t max_message = std::size_t{64} << 20;  ///< For each that is received.
};

/// A call in progress. One thread uses it at a time. Dropping it cancels the call.
///
/// A status other than OK is an Error with the server's message, the nearest `Code`, and the
/// status's name, such as `FailedPrecondition`, as its `reason`.
class GrpcCall {
 public:
  GrpcCall(GrpcCall&&) noexcept = default;
  GrpcCall& operator=(GrpcCall&&) = delete;
  ~GrpcCall();

  /// The next message, or nothing once the server has ended with OK. A reader that lags slows the
  /// server down.
  [[nodiscard]] Result<std::optional<std::string>> next(const std::stop_token& stop = {},
                                                        Deadline until = no_deadline);

  /// The answer to a unary call.
  [[nodiscard]] Result<std::string> only(const std::stop_token& stop = {});

 private:
  friend class GrpcClient;
  GrpcCall() = default;

  std::shared_ptr<detail::Transport> transport_;
  std::shared_ptr<detail::Call> call_;
  std::size_t max_message_ = 0;
  std::string received_;
  std::size_t taken_ = 0;
};

/// Calls any number of servers on one I/O thread. Thread-safe. Copies share the thread and the
/// connections.
class GrpcClient {
 public:
  /// Connects to nothing yet. `options.http2` and `options.proxy` don't count.
  [[nodiscard]] static Result<GrpcClient> create(HttpClientOptions options = {});

  /// Returns at once, so several calls can be under way together.
  [[nodiscard]] GrpcCall start(GrpcRequest request) const;

 private:
  GrpcClient() = default;

  std::shared_ptr<detail::Transport> transport_;
};

}  // namespace keelson::net
