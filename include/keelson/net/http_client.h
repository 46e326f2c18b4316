#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include <keelson/core/result.h>
#include <keelson/net/http.h>

namespace keelson::net {

namespace detail {
class Call;
class Transport;
struct Mailbox;
}  // namespace detail

/// Certificates and keys are PEM text.
struct TlsOptions {
  std::string authority;    ///< The only roots to trust. Empty: the system's.
  std::string certificate;  ///< Ours, with its chain, if the server should know us by one.
  std::string key;
  std::string server_name;  ///< The name to ask for and to verify. Empty: the URL's host.
  bool insecure = false;    ///< Accept any server.
};

/// Proxies are `http://`, `https://` or `socks5://` URLs, perhaps with a user and password.
struct ProxyOptions {
  std::string url;     ///< Serves every request. If set, the other fields don't count.
  std::string https;   ///< Serves `https://` requests, except to loopback and to `bypass`.
  std::string http;    ///< The same for `http://`.
  std::string bypass;  ///< Names, `.suffixes`, addresses, CIDR ranges or `*`, with commas between.

  /// Reads `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, in upper or lower case.
  [[nodiscard]] static ProxyOptions from_environment();

  /// The proxy to reach `destination` through, or nothing for a direct connection.
  [[nodiscard]] Result<std::optional<Url>> choose(const Url& destination) const;
};

struct HttpClientOptions {
  TlsOptions tls;
  ProxyOptions proxy;
  bool http2 = true;  ///< Offer HTTP/2 to TLS servers. Plain `http://` is always HTTP/1.1.
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);  ///< With proxy and TLS.
  /// An HTTP/2 connection that is silent for `ping_after` is pinged, and fails `ping_timeout`
  /// later. HTTP/1.1 gets TCP keep-alive probes on the same schedule.
  std::chrono::milliseconds ping_after = std::chrono::seconds(30);
  std::chrono::milliseconds ping_timeout = std::chrono::seconds(15);
  std::chrono::milliseconds idle_timeout = std::chrono::seconds(90);  ///< For unused connections.
  /// How far a server may run ahead of the reader of one streamed body.
  std::size_t stream_window = std::size_t{1} << 20;
  /// For each origin and lane. Requests past what these can carry wait their turn.
  std::size_t max_connections = 256;
};

/// Requests of different lanes never share a connection, so they never wait for each other.
enum class Lane { ordinary, watch, lease };

struct Request {
  std::string method = "GET";
  std::string url;
  Headers headers;
  std::string body;
  Lane lane = Lane::ordinary;
  Deadline deadline = no_deadline;  ///< For the whole exchange, a streamed body included.
  std::size_t max_body = std::size_t{64} << 20;  ///< For a response that isn't streamed.
  /// Whether to send it again if the server says that it hasn't processed it (`GOAWAY`,
  /// `REFUSED_STREAM`). If not, it fails with `Error::reason == reason_unprocessed`.
  bool resend = true;
  /// If it is still waiting for a connection then, it fails with `reason_unprocessed`.
  Deadline start_by = no_deadline;
};

/// Values of `Error::reason`. The server turned the request away unread, so sending it again is
/// safe.
inline constexpr std::string_view reason_unprocessed = "Unprocessed";
/// No connection could be made, so nothing was sent.
inline constexpr std::string_view reason_not_connected = "NotConnected";
/// The connection broke after the request may have left.
inline constexpr std::string_view reason_connection_lost = "ConnectionLost";

struct Response {
  int status = 0;
  Headers headers;
  std::string body;
};

/// A response whose body is read as it arrives. A reader that lags slows its own stream and no
/// other. One thread uses it at a time. Dropping it ends the request.
class ResponseStream {
 public:
  ResponseStream(ResponseStream&&) noexcept;
  ResponseStream& operator=(ResponseStream&&) noexcept;
  ~ResponseStream();

  [[nodiscard]] int status() const { return status_; }
  [[nodiscard]] const Headers& headers() const { return headers_; }

  /// Waits for more of the body. The view lasts until the next call, and is empty only at the
  /// proper end: a body that was cut short is an error. After `Code::cancelled`, or a
  /// `Code::timeout` that `until` caused, the stream can be read on.
  [[nodiscard]] Result<std::string_view> read(std::stop_token stop = {},
                                              Deadline until = no_deadline);

  /// The rest of the body, or `Code::limit_exceeded` past `limit` bytes.
  [[nodiscard]] Result<std::string> read_all(std::size_t limit, std::stop_token stop = {});

 private:
  friend class HttpClient;
  ResponseStream(std::shared_ptr<detail::Transport> transport, std::shared_ptr<detail::Call> call);

  std::shared_ptr<detail::Transport> transport_;
  std::shared_ptr<detail::Call> call_;
  int status_ = 0;
  Headers headers_;
  std::string chunk_;
  std::size_t unreported_ = 0;
};

/// HTTP/2 and HTTP/1.1 to any number of servers, on one I/O thread that runs no code of the
/// caller's. Thread-safe. Copies share the thread and the connections, which end with the last
/// copy, stream or group. Any status is a success here, and redirects are not followed. A
/// response's headers may take 64 KiB.
class HttpClient {
 public:
  /// Connects to nothing yet. Fails if a certificate or key can't be read.
  [[nodiscard]] static Result<HttpClient> create(HttpClientOptions options = {});

  /// Waits for the whole response.
  [[nodiscard]] Result<Response> send(Request request, std::stop_token stop = {}) const;

  /// Waits for the status and headers.
  [[nodiscard]] Result<ResponseStream> open(Request request, std::stop_token stop = {}) const;

  /// Makes later requests use new connections with these settings. Running requests go on.
  [[nodiscard]] Result<> set_tls(const TlsOptions& tls) const;

 private:
  friend class RequestGroup;
  explicit HttpClient(std::shared_ptr<detail::Transport> transport);

  std::shared_ptr<detail::Transport> transport_;
};

/// Many requests in flight without a thread for each: start some, then take the results as they
/// come. One thread uses it at a time. Dropping it cancels what still runs.
class RequestGroup {
 public:
  struct Completion {
    std::size_t tag = 0;
    Result<Response> response;
  };

  explicit RequestGroup(HttpClient client);
  RequestGroup(const RequestGroup&) = delete;
  RequestGroup& operator=(const RequestGroup&) = delete;
  ~RequestGroup();

  /// Returns at once. Each request completes exactly once, with `tag`.
  void start(std::size_t tag, Request request);

  /// The next result, or nothing once `until` passes or `stop` fires. With nothing pending and no
  /// deadline it returns at once.
  [[nodiscard]] std::optional<Completion> next(std::stop_token stop = {},
                                               Deadline until = no_deadline);

  /// Requests started whose results have not been taken.
  [[nodiscard]] std::size_t pending() const;

 private:
  HttpClient client_;
  std::shared_ptr<detail::Mailbox> mailbox_;
};

}  // namespace keelson::net
