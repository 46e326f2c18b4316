#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <keelson/core/result.h>
#include <keelson/net/http_server.h>

namespace keelson::net {

/// The answer to one request. Thread-safe, and no call blocks. It may outlive its connection and
/// its server, and then does nothing. Letting go of it before `finish` resets the stream.
class Reply {
 public:
  virtual ~Reply() = default;

  /// Once, before the rest.
  virtual void begin(int status, std::string_view content_type) = 0;
  virtual void write(std::string piece) = 0;
  virtual void finish() = 0;
  /// False once the client has left.
  [[nodiscard]] virtual bool wanted() const = 0;

  /// A whole answer.
  void send(int status, std::string_view content_type, std::string body) {
    begin(status, content_type);
    write(std::move(body));
    finish();
  }
};

struct Http2ServerOptions {
  std::string address = "127.0.0.1";  ///< An IP address.
  std::uint16_t port = 0;             ///< 0 picks a free one.
  std::string certificate;            ///< PEM
  std::string key;
  /// Judges a request by its head, before any of its body is kept. One that it refuses reaches the
  /// handler at once, with an empty body. Without this, all are admitted.
  std::function<bool(const ServerRequest&)> admit;

  /// Past it, the oldest on which nothing was admitted goes, or else the new one.
  std::size_t max_connections = 32;
  std::uint32_t max_streams = 2000;                      ///< On one connection.
  std::size_t max_header_bytes = std::size_t{16} << 10;  ///< Past it, the stream is reset.
  std::size_t max_body_bytes = std::size_t{4} << 20;     ///< Past it: 413.
  /// What a connection may hold of answers that its client hasn't read. Past it, it is closed.
  std::size_t max_unsent_bytes = std::size_t{128} << 20;
  /// A connection on which nothing has been admitted by then is closed.
  std::chrono::milliseconds greeting_timeout = std::chrono::seconds(10);
};

/// HTTP/2 over TLS on one thread, for many long answers at once, such as watches: an open stream
/// takes about a kilobyte. A client that speaks only HTTP/1.1 is told so, with 505.
class Http2Server {
 public:
  /// Runs on the server's thread, so it must not wait for the network. It may answer later, from
  /// any thread. If it throws, the stream is reset.
  using Handler = std::function<void(const ServerRequest&, const std::shared_ptr<Reply>&)>;

  /// Listens before it returns.
  [[nodiscard]] static Result<Http2Server> start(Http2ServerOptions options, Handler handler);

  Http2Server(Http2Server&&) noexcept;
  Http2Server& operator=(Http2Server&&) noexcept;
  /// Closes every connection. No handler runs once it returns.
  ~Http2Server();

  [[nodiscard]] std::uint16_t port() const;

 private:
  class State;
  explicit Http2Server(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace keelson::net
