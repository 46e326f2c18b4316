#include <algorithm>
#include <utility>

#include <openssl/ssl.h>
#include <poll.h>

#include <keelson/core/text.h>
#include <keelson/net/http2_server.h>

#include "http2_server_connection.h"

namespace keelson::net {
namespace {

int agree_on_http2(SSL* /*ssl*/, const unsigned char** chosen, unsigned char* chosen_size,
                   const unsigned char* offered, unsigned size, void* /*user*/) {
  for (unsigned at = 0; at + 2 < size; at += offered[at] + 1U) {
    if (offered[at] != 2 || offered[at + 1] != 'h' || offered[at + 2] != '2') continue;
    *chosen = offered + at + 1;
    *chosen_size = 2;
    return SSL_TLSEXT_ERR_OK;
  }
  return SSL_TLSEXT_ERR_NOACK;
}

}  // namespace

class Http2Server::State {
 public:
  State(Http2ServerOptions options, Handler handler, detail::Socket listener,
        detail::TlsContext tls)
      : site_{std::move(options), std::move(handler)},
        tls_(std::move(tls)),
        listener_(std::move(listener)),
        readiness_(site_.loop, listener_.descriptor()),
        pause_(site_.loop) {
    site_.loop.post([this] { accept(); });
  }

  ~State() {
    site_.mailbox->close();
    site_.loop.stop();
  }

  [[nodiscard]] std::uint16_t port() const { return listener_.local_port(); }

 private:
  void accept() {
    pollfd wanted{.fd = listener_.descriptor(), .events = POLLIN};
    if (poll(&wanted, 1, 0) <= 0) return readiness_.when_readable([this] { accept(); });
    if (auto socket = listener_.accept()) {
      admit(*std::move(socket));
      return site_.loop.post([this] { accept(); });
    }
    // Probably out of descriptors. The listener stays readable, so don't spin.
    pause_.set(detail::now() + std::chrono::milliseconds(20), [this] { accept(); });
  }

  void admit(detail::Socket socket) {
    if (connections_.size() >= site_.options.max_connections) {
      const auto stranger = std::ranges::find_if(
          connections_, [](const auto& entry) { return !entry.second->admitted(); });
      if (stranger == connections_.end()) return;
      connections_.erase(stranger);
    }
    if (!socket.begin_server_tls(tls_)) return;
    const std::uint64_t id = ++accepted_;
    const auto on_end = [this, id] { site_.loop.post([this, id] { connections_.erase(id); }); };
    auto& connection = connections_[id];
    connection = std::make_shared<detail::Http2ServerConnection>(site_, std::move(socket), on_end);
    connection->start();
  }

  detail::Http2Site site_;
  const detail::TlsContext tls_;
  const detail::Socket listener_;
  detail::Readiness readiness_;
  detail::Timer pause_;
  std::map<std::uint64_t, std::shared_ptr<detail::Http2ServerConnection>> connections_;
  std::uint64_t accepted_ = 0;
};

Result<Http2Server> Http2Server::start(Http2ServerOptions options, Handler handler) {
  auto tls = KEELSON_TRY(detail::server_tls_context(options.certificate, options.key, {}));
  SSL_CTX_set_alpn_select_cb(tls.get(), agree_on_http2, nullptr);
  auto listener = detail::Socket::listen(options.address, options.port);
  if (!listener) {
    const Url where{.host = printable(options.address), .port = options.port};
    return fail(listener.error().during("listen on " + where.authority()));
  }
  return Http2Server(std::make_unique<State>(std::move(options), std::move(handler),
                                             *std::move(listener), std::move(tls)));
}

Http2Server::Http2Server(std::unique_ptr<State> state) : state_(std::move(state)) {}
Http2Server::Http2Server(Http2Server&&) noexcept = default;
Http2Server& Http2Server::operator=(Http2Server&&) noexcept = default;
Http2Server::~Http2Server() = default;

std::uint16_t Http2Server::port() const { return state_->port(); }

}  // namespace keelson::net
