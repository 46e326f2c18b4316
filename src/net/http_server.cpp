#include <algorithm>
#include <list>
#include <mutex>
#include <system_error>
#include <utility>

#include <poll.h>
#include <sys/socket.h>

#include <keelson/core/log.h>
#include <keelson/core/text.h>
#include <keelson/net/http_server.h>

#include "event_loop.h"
#include "server_connection.h"

namespace keelson::net {

std::string ServerRequest::parameter(std::string_view name) const {
  const auto decode = [](std::string_view text) {
    std::string spaced(text);
    std::ranges::replace(spaced, '+', ' ');
    return percent_decode(spaced);
  };
  for (const std::string_view pair : split(query, '&')) {
    const std::size_t equals = pair.find('=');
    if (decode(pair.substr(0, equals)) != name) continue;
    return equals == std::string_view::npos ? "" : decode(pair.substr(equals + 1));
  }
  return {};
}

class HttpServer::State {
 public:
  State(HttpServerOptions options, Handler handler, detail::Socket listener, detail::TlsContext tls)
      : options_(std::move(options)),
        handler_(std::move(handler)),
        listener_(std::move(listener)),
        tls_(std::move(tls)),
        acceptor_(detail::start_quiet_thread("keelson-accept", [this] { accept_all(); })) {}

  ~State() {
    stop_.request_stop();
    shutdown(listener_.descriptor(), SHUT_RDWR);
    acceptor_.join();
    {
      const std::lock_guard lock(mutex_);
      for (Peer& peer : peers_) dismiss(peer);
    }
    for (Peer& peer : peers_) peer.thread.join();
  }

  [[nodiscard]] Url url() const {
    return {.scheme = options_.certificate.empty() ? "http" : "https",
            .host = options_.address,
            .port = listener_.local_port()};
  }

  Result<> set_certificate(const std::string& certificate, const std::string& key) {
    if (options_.certificate.empty()) return fail(Code::invalid, "the server started without TLS");
    auto tls = KEELSON_TRY(detail::server_tls_context(certificate, key, options_.client_authority));
    const std::lock_guard lock(mutex_);
    tls_ = std::move(tls);
    return {};
  }

 private:
  struct Peer {
    detail::Socket socket;
    std::thread thread;
    /// Since when it has kept us waiting. `no_deadline` while a handler has it.
    Deadline waiting_since = detail::now();
    bool over = false;
  };

  static void dismiss(Peer& peer) {
    if (!std::exchange(peer.over, true)) shutdown(peer.socket.descriptor(), SHUT_RDWR);
  }

  void accept_all() {
    while (!stop_.stop_requested()) {
      pollfd wanted{.fd = listener_.descriptor(), .events = POLLIN};
      poll(&wanted, 1, -1);
      if (auto socket = listener_.accept()) {
        admit(*std::move(socket));
      } else if (!stop_.stop_requested()) {
        // Probably out of descriptors. The listener stays readable, so don't spin.
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
    }
  }

  void admit(detail::Socket socket) {
    std::list<Peer> gone;
    {
      const std::lock_guard lock(mutex_);
      take_those_over(gone);
      if (peers_.size() >= options_.max_connections) {
        // Peers that say nothing must not be able to lock out a probe.
        Peer& idlest = *std::ranges::min_element(peers_, {}, &Peer::waiting_since);
        if (idlest.waiting_since != no_deadline) dismiss(idlest);
        take_those_over(gone);
      }
      if (peers_.size() < options_.max_connections) start_peer(std::move(socket));
    }
    for (Peer& peer : gone) peer.thread.join();
  }

  void take_those_over(std::list<Peer>& gone) {
    for (auto next = peers_.begin(); next != peers_.end();) {
      if (const auto peer = next++; peer->over) gone.splice(gone.end(), peers_, peer);
    }
  }

  void start_peer(detail::Socket socket) {
    Peer& peer = peers_.emplace_back();
    peer.socket = std::move(socket);
    try {
      peer.thread = detail::start_quiet_thread("keelson-serve", [this, &peer, tls = tls_] {
        serve(peer, tls);
        const std::lock_guard lock(mutex_);
        peer.over = true;
        peer.socket = {};
      });
    } catch (const std::system_error& error) {
      peers_.pop_back();
      log::warn("no thread for an HTTP connection", {{"error", error.what()}});
    }
  }

  bool set_waiting_since(Peer& peer, Deadline time) {
    const std::lock_guard lock(mutex_);
    peer.waiting_since = time;
    return !peer.over;
  }

  void serve(Peer& peer, const detail::TlsContext& tls) {
    detail::ServerConnection connection(options_, peer.socket);
    if (tls && !connection.shake_hands(tls)) return;
    while (auto request = connection.receive()) {
      if (!set_waiting_since(peer, no_deadline)) return;
      request->stop = stop_.get_token();
      ServerResponse response{.status = 500, .body = "internal error\n"};
      guarded(*request, [&] { response = handler_(*request); });
      // If a streamed body throws, the peer sees it cut short.
      bool reusable = false;
      guarded(*request, [&] { reusable = connection.respond(response); });
      if (!reusable || !set_waiting_since(peer, detail::now())) return;
    }
  }

  static void guarded(const ServerRequest& request, const detail::Task& task) {
    try {
      task();
    } catch (const std::exception& error) {
      log::error("an HTTP handler threw", {{"path", request.path}, {"error", error.what()}});
    } catch (...) {
      log::error("an HTTP handler threw", {{"path", request.path}});
    }
  }

  const HttpServerOptions options_;
  const Handler handler_;
  const detail::Socket listener_;
  std::stop_source stop_;
  std::mutex mutex_;
  detail::TlsContext tls_;
  std::list<Peer> peers_;
  std::thread acceptor_;
};

Result<HttpServer> HttpServer::start(HttpServerOptions options, Handler handler) {
  if (options.max_connections == 0) return fail(Code::invalid, "max_connections must be above 0");
  detail::TlsContext tls;
  if (!options.certificate.empty() || !options.key.empty() || !options.client_authority.empty()) {
    tls = KEELSON_TRY(
        detail::server_tls_context(options.certificate, options.key, options.client_authority));
  }
  auto listener = detail::Socket::listen(options.address, options.port);
  if (!listener) {
    const Url where{.host = printable(options.address), .port = options.port};
    return fail(listener.error().during("listen on " + where.authority()));
  }
  return HttpServer(std::make_unique<State>(std::move(options), std::move(handler),
                                            *std::move(listener), std::move(tls)));
}

HttpServer::HttpServer(std::unique_ptr<State> state) : state_(std::move(state)) {}
HttpServer::HttpServer(HttpServer&&) noexcept = default;
HttpServer& HttpServer::operator=(HttpServer&&) noexcept = default;
HttpServer::~HttpServer() = default;

std::uint16_t HttpServer::port() const { return state_->url().port; }

std::string HttpServer::url() const { return state_->url().origin(); }

Result<> HttpServer::set_certificate(const std::string& certificate, const std::string& key) {
  return state_->set_certificate(certificate, key);
}

}  // namespace keelson::net
