#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>

#include <keelson/core/result.h>
#include <keelson/net/http.h>

namespace keelson::net {

struct ServerRequest {
  std::string method;
  std::string path;   ///< As sent, not decoded, without the query.
  std::string query;  ///< What follows the `?`.
  Headers headers;
  std::string body;
  std::stop_token stop;  ///< Fires when the server stops. A handler that waits should heed it.

  /// The decoded value of the first query parameter called `name`, or an empty string.
  [[nodiscard]] std::string parameter(std::string_view name) const;
};

struct ServerResponse {
  /// Sends one piece of a body. False means that the peer has gone or the server is stopping.
  using Send = std::function<bool(std::string_view)>;

  int status = 200;
  std::string content_type = "text/plain; charset=utf-8";
  std::string body;
  Headers headers;
  /// If set, this produces the body piece by piece, in place of `body`.
  std::function<void(const Send&)> stream;
  bool close = false;  ///< End the connection after this response.
};

struct HttpServerOptions {
  std::string address = "127.0.0.1";  ///< An IP address. `0.0.0.0` or `::` listens everywhere.
  std::uint16_t port = 0;             ///< 0 picks a free one.
  std::string certificate;            ///< PEM. With `key`, turns TLS on.
  std::string key;
  std::string client_authority;      ///< PEM. If set, a client needs a certificate issued by it.
  std::size_t max_connections = 64;  ///< Past it, the longest idle one goes, or else the new one.
  std::size_t max_header_bytes = std::size_t{16} << 10;  ///< Past it: 431.
  std::size_t max_body_bytes = std::size_t{8} << 20;     ///< Past it: 413.
  /// To shake hands, to receive a whole request (past it: 408), and to send a response or a piece.
  std::chrono::milliseconds io_timeout = std::chrono::seconds(10);
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(60);  ///< Between requests.
};

/// A small HTTP/1.1 server for probes, metrics and webhooks. Each connection has a thread, so a
/// handler may block, and must be thread-safe. A handler that throws answers 500.
class HttpServer {
 public:
  using Handler = std::function<ServerResponse(const ServerRequest&)>;

  /// Listens before it returns.
  [[nodiscard]] static Result<HttpServer> start(HttpServerOptions options, Handler handler);

  HttpServer(HttpServer&&) noexcept;
  HttpServer& operator=(HttpServer&&) noexcept;
  /// Stops listening, closes every connection and waits for running handlers.
  ~HttpServer();

  [[nodiscard]] std::uint16_t port() const;
  /// Such as `http://127.0.0.1:8080`.
  [[nodiscard]] std::string url() const;

  /// Serves later connections with another certificate. Thread-safe.
  [[nodiscard]] Result<> set_certificate(const std::string& certificate, const std::string& key);

 private:
  class State;
  explicit HttpServer(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace keelson::net
