#pragma once

#include <optional>

#include <keelson/net/http_client.h>

#include "event_loop.h"
#include "socket.h"

namespace keelson::net::detail {

/// The way to an origin.
struct Route {
  Url origin;
  std::optional<Url> proxy;
  TlsContext tls;
  std::string server_name;
  std::string unix_socket;  ///< If set, the origin listens there.

  /// Whether requests are handed to the proxy, and not sent through a tunnel.
  [[nodiscard]] bool forwarded() const {
    return proxy && proxy->scheme != "socks5" && origin.scheme == "http";
  }
  /// Empty if the proxy has no user.
  [[nodiscard]] std::string proxy_authorization() const;
  /// The value of the Host header.
  [[nodiscard]] std::string host() const;
};

/// Makes one connection: name lookup, TCP, the proxy's tunnel, TLS. `done` is called once, perhaps
/// from the constructor, and must not destroy the dialer.
class Dialer {
 public:
  using Done = std::function<void(Result<Socket>)>;

  Dialer(EventLoop& loop, const HttpClientOptions& options, Route route, Done done);

  [[nodiscard]] bool finished() const { return finished_; }

 private:
  /// How many more bytes a reply needs, given those so far.
  using Missing = std::size_t (*)(std::string_view);

  [[nodiscard]] const Url& first_hop() const {
    return route_.proxy ? *route_.proxy : route_.origin;
  }
  void try_next_address(const std::string& last_error);
  void connected();
  void open_tunnel();
  void http_connect();
  void socks_greet();
  void socks_log_in();
  void socks_connect();
  void secure_origin();

  void start_tls(const std::string& name, bool offer_http2, const Task& next);
  void shake_hands(const Task& next);
  /// Sends `request` and fills `reply_`, reading no byte past its end.
  void exchange(std::string request, Missing missing, const Task& next);
  void go_on_exchanging(Missing missing, const Task& next);
  /// True if `io` is done. Otherwise it arranges for `again`, or gives up.
  bool settled(const Io& io, const Task& again);

  void give_up(const std::string& why);
  void finish(Result<Socket> result);

  EventLoop& loop_;
  const HttpClientOptions& options_;
  Route route_;
  Done done_;
  Deadline deadline_;
  Timer timer_;
  std::optional<Lookup> lookup_;
  std::vector<std::string> addresses_;
  Socket socket_;
  std::optional<Readiness> readiness_;
  std::string request_;
  std::string reply_;
  bool finished_ = false;
};

}  // namespace keelson::net::detail
