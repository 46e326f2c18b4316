#include "socket.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <keelson/core/text.h>

namespace keelson::net::detail {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
constexpr const char* closed_by_peer = "the peer closed the connection";

union SocketAddress {
  sockaddr_in6 v6;
  sockaddr_in v4;
  sockaddr any;
};

Result<SocketAddress> socket_address(const std::string& ip, std::uint16_t port) {
  SocketAddress address{};
  if (inet_pton(AF_INET, ip.c_str(), &address.v4.sin_addr) == 1) {
    address.v4.sin_family = AF_INET;
    address.v4.sin_port = htons(port);
  } else if (inet_pton(AF_INET6, ip.c_str(), &address.v6.sin6_addr) == 1) {
    address.v6.sin6_family = AF_INET6;
    address.v6.sin6_port = htons(port);
  } else {
    return fail(Code::invalid, quote(ip) + " is not an IP address");
  }
  return address;
}

std::string errno_text(int number) { return to_lower(std::generic_category().message(number)); }

Failure socket_failure(int number = errno) { return fail(Code::unavailable, errno_text(number)); }

void set_socket_option(int descriptor, int level, int name, int value) {
  setsockopt(descriptor, level, name, &value, sizeof value);
}

Io plain_outcome(ssize_t returned, Io::State blocked) {
  if (returned > 0) return {.bytes = static_cast<std::size_t>(returned)};
  if (returned == 0) return {.state = Io::State::closed, .error = closed_by_peer};
  if (errno == EAGAIN || errno == EINTR) return {.state = blocked};
  return {.state = Io::State::failed, .error = errno_text(errno)};
}

std::string explain_verification(long result) {
  const bool wrong_name =
      result == X509_V_ERR_HOSTNAME_MISMATCH || result == X509_V_ERR_IP_ADDRESS_MISMATCH;
  const bool wrong_time =
      result == X509_V_ERR_CERT_HAS_EXPIRED || result == X509_V_ERR_CERT_NOT_YET_VALID;
  return std::string("the peer's certificate is not trusted: ") +
         X509_verify_cert_error_string(result) +
         (wrong_name   ? "; use a name that it lists, or set the TLS server name"
          : wrong_time ? "; renew it, or check this machine's clock"
                       : "; check the certificate authority");
}

}  // namespace

bool is_ip_address(const std::string& host) { return socket_address(host, 0).has_value(); }

Socket::Socket(Socket&& other) noexcept { *this = std::move(other); }

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(layers_, other.layers_);
  return *this;
}

Socket::~Socket() {
  for (; !layers_.empty(); layers_.pop_back()) SSL_free(layers_.back());
  if (descriptor_ >= 0) close(descriptor_);
}

Result<Socket> Socket::connect(const std::string& ip, std::uint16_t port) {
  const SocketAddress address = KEELSON_TRY(socket_address(ip, port));
  Socket made(socket(address.any.sa_family, SOCK_STREAM | socket_flags, 0));
  if (made.descriptor_ < 0) return socket_failure();
  set_socket_option(made.descriptor_, IPPROTO_TCP, TCP_NODELAY, 1);
  if (::connect(made.descriptor_, &address.any, sizeof address) != 0 && errno != EINPROGRESS) {
    return socket_failure();
  }
  return made;
}

Result<Socket> Socket::connect_unix(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return socket_failure(ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  Socket made(socket(AF_UNIX, SOCK_STREAM | socket_flags, 0));
  if (made.descriptor_ < 0 ||
      ::connect(made.descriptor_, reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return socket_failure();
  }
  return made;
}

Result<> Socket::connect_result() const {
  int error = 0;
  socklen_t size = sizeof error;
  if (getsockopt(descriptor_, SOL_SOCKET, SO_ERROR, &error, &size) != 0) return socket_failure();
  if (error != 0) return socket_failure(error);
  return {};
}

Result<Socket> Socket::listen(const std::string& ip, std::uint16_t port) {
  const SocketAddress address = KEELSON_TRY(socket_address(ip, port));
  Socket made(socket(address.any.sa_family, SOCK_STREAM | socket_flags, 0));
  if (made.descriptor_ < 0) return socket_failure();
  set_socket_option(made.descriptor_, SOL_SOCKET, SO_REUSEADDR, 1);
  if (address.any.sa_family == AF_INET6) {
    set_socket_option(made.descriptor_, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  }
  if (bind(made.descriptor_, &address.any, sizeof address) != 0 ||
      ::listen(made.descriptor_, SOMAXCONN) != 0) {
    return socket_failure();
  }
  return made;
}

Result<Socket> Socket::accept() const {
  Socket made(accept4(descriptor_, nullptr, nullptr, socket_flags));
  if (made.descriptor_ < 0) return socket_failure();
  set_socket_option(made.descriptor_, IPPROTO_TCP, TCP_NODELAY, 1);
  return made;
}

std::uint16_t Socket::local_port() const {
  SocketAddress address{};
  socklen_t size = sizeof address;
  getsockname(descriptor_, &address.any, &size);
  return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

void Socket::keep_alive(std::chrono::milliseconds after, std::chrono::milliseconds timeout) const {
  constexpr int probes = 3;
  const auto seconds = [](std::chrono::milliseconds span) {
    return static_cast<int>(std::clamp<std::int64_t>(span.count() / 1000, 1, 32767));
  };
  set_socket_option(descriptor_, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_socket_option(descriptor_, IPPROTO_TCP, TCP_KEEPIDLE, seconds(after));
  set_socket_option(descriptor_, IPPROTO_TCP, TCP_KEEPINTVL, seconds(timeout / probes));
  set_socket_option(descriptor_, IPPROTO_TCP, TCP_KEEPCNT, probes);
}

Result<SSL*> Socket::add_layer(const TlsContext& context) {
  SSL* layer = SSL_new(context.get());
  BIO* below = layers_.empty() ? BIO_new_socket(descriptor_, BIO_NOCLOSE) : BIO_new(BIO_f_ssl());
  if (layer == nullptr || below == nullptr) {
    SSL_free(layer);
    BIO_free(below);
    return fail(Code::unknown, take_tls_error());
  }
  if (!layers_.empty()) BIO_set_ssl(below, layers_.back(), BIO_NOCLOSE);
  SSL_set_bio(layer, below, below);
  return layers_.emplace_back(layer);
}

Result<> Socket::begin_client_tls(const TlsContext& context, const std::string& name,
                                  bool offer_http2) {
  SSL* layer = KEELSON_TRY(add_layer(context));
  SSL_set_connect_state(layer);
  SSL_set_hostflags(layer,
                    X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS | X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  const bool named = is_ip_address(name)
                         ? X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(layer), name.c_str()) == 1
                         : SSL_set1_host(layer, name.c_str()) == 1 &&
                               SSL_set_tlsext_host_name(layer, name.c_str()) == 1;
  if (!named) return fail(Code::invalid, quote(name) + " can't be a TLS server name");
  const std::string_view protocols = offer_http2 ? "\x02h2\x08http/1.1" : "\x08http/1.1";
  SSL_set_alpn_protos(layer, reinterpret_cast<const unsigned char*>(protocols.data()),
                      static_cast<unsigned>(protocols.size()));
  return {};
}

Result<> Socket::begin_server_tls(const TlsContext& context) {
  SSL* layer = KEELSON_TRY(add_layer(context));
  SSL_set_accept_state(layer);
  return {};
}

Io Socket::handshake() {
  SSL* layer = layers_.back();
  ERR_clear_error();
  Io io = tls_outcome(SSL_do_handshake(layer), 0);
  const long verified = SSL_get_verify_result(layer);
  if (io.state == Io::State::failed && verified != X509_V_OK &&
      SSL_get_verify_mode(layer) != SSL_VERIFY_NONE) {
    io.error = explain_verification(verified);
  } else if (io.error == "wrong version number") {
    io.error = "the peer does not speak TLS; try http://";
  }
  return io;
}

bool Socket::agreed_on_http2() const {
  if (layers_.empty()) return false;
  const unsigned char* protocol = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(layers_.back(), &protocol, &size);
  return size == 2 && protocol[0] == 'h' && protocol[1] == '2';
}

Io Socket::tls_outcome(int returned, std::size_t bytes) {
  if (returned == 1) return {.bytes = bytes};
  const int number = errno;
  switch (SSL_get_error(layers_.back(), returned)) {
    case SSL_ERROR_WANT_READ:
      return {.state = Io::State::want_read};
    case SSL_ERROR_WANT_WRITE:
      return {.state = Io::State::want_write};
    case SSL_ERROR_ZERO_RETURN:
      return {.state = Io::State::closed, .error = closed_by_peer};
    case SSL_ERROR_SYSCALL:
      ERR_clear_error();
      return {.state = Io::State::failed,
              .error = number != 0 ? errno_text(number) : closed_by_peer};
    default:
      return {.state = Io::State::failed, .error = take_tls_error()};
  }
}

Io Socket::read(std::span<char> buffer) {
  if (layers_.empty()) {
    return plain_outcome(recv(descriptor_, buffer.data(), buffer.size(), 0), Io::State::want_read);
  }
  std::size_t bytes = 0;
  const int returned = SSL_read_ex(layers_.back(), buffer.data(), buffer.size(), &bytes);
  return tls_outcome(returned, bytes);
}

Io Socket::write(std::string_view bytes) {
  if (layers_.empty()) {
    return plain_outcome(send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL),
                         Io::State::want_write);
  }
  std::size_t written = 0;
  const int returned = SSL_write_ex(layers_.back(), bytes.data(), bytes.size(), &written);
  return tls_outcome(returned, written);
}

void Socket::finish_writing() {
  if (!layers_.empty()) SSL_shutdown(layers_.back());
  ERR_clear_error();
  shutdown(descriptor_, SHUT_WR);
}

}  // namespace keelson::net::detail
