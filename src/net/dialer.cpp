#include "dialer.h"

#include <array>

#include <arpa/inet.h>

#include <keelson/core/text.h>

#include "http1.h"

namespace keelson::net::detail {
namespace {

constexpr std::size_t max_proxy_reply = std::size_t{16} << 10;

std::size_t missing_from_http_head(std::string_view got) {
  return got.ends_with("\r\n\r\n") ? 0 : 1;
}

std::size_t missing_from_pair(std::string_view got) { return 2 - got.size(); }

// Version, result, a reserved byte, the type of an address, the address and a port.
std::size_t missing_from_socks_reply(std::string_view got) {
  if (got.size() < 5) return 5 - got.size();
  const std::size_t name_size = 1U + static_cast<unsigned char>(got[4]);
  return 6 + (got[3] == 1 ? 4 : got[3] == 4 ? 16 : name_size) - got.size();
}

std::string socks_string(std::string_view text) {
  return static_cast<char>(text.size()) + std::string(text);
}

std::string socks_address(const std::string& host) {
  std::array<char, 16> ip{};
  if (inet_pton(AF_INET, host.c_str(), ip.data()) == 1) return '\1' + std::string(ip.data(), 4);
  if (inet_pton(AF_INET6, host.c_str(), ip.data()) == 1) return '\4' + std::string(ip.data(), 16);
  return '\3' + socks_string(host);
}

}  // namespace

std::string Route::proxy_authorization() const {
  if (!proxy || proxy->user.empty()) return {};
  return "Basic " + base64_encode(proxy->user + ":" + proxy->password);
}

std::string Route::host() const {
  std::string text = origin.authority();
  if (origin.port == (origin.scheme == "https" ? 443 : 80)) text.erase(text.rfind(':'));
  return text;
}

Dialer::Dialer(EventLoop& loop, const HttpClientOptions& options, Route route, Done done)
    : loop_(loop),
      options_(options),
      route_(std::move(route)),
      done_(std::move(done)),
      deadline_(now() + options.connect_timeout),
      timer_(loop) {
  if (!route_.unix_socket.empty() || is_ip_address(first_hop().host)) {
    addresses_ = {first_hop().host};
    try_next_address({});
    return;
  }
  timer_.set(deadline_, [this] { give_up("looking up the name took too long"); });
  lookup_.emplace(loop, first_hop().host, [this](Result<std::vector<std::string>> found) {
    if (!found) return give_up("can't look up the name: " + found.error().message);
    addresses_.assign(found->rbegin(), found->rend());
    try_next_address("the name has no address");
  });
}

void Dialer::try_next_address(const std::string& last_error) {
  readiness_.reset();
  if (addresses_.empty()) return give_up(last_error);
  // One address that swallows packets must leave time for the others.
  const auto share = (deadline_ - now()) / std::min<std::int64_t>(std::ssize(addresses_), 4);
  auto socket = route_.unix_socket.empty() ? Socket::connect(addresses_.back(), first_hop().port)
                                           : Socket::connect_unix(route_.unix_socket);
  addresses_.pop_back();
  if (!socket) return try_next_address(socket.error().message);
  socket_ = *std::move(socket);
  timer_.set(now() + share, [this] { try_next_address("no answer in time"); });
  readiness_.emplace(loop_, socket_.descriptor());
  readiness_->when_writable([this] {
    if (auto result = socket_.connect_result(); !result) {
      return try_next_address(result.error().message);
    }
    connected();
  });
}

void Dialer::connected() {
  timer_.set(deadline_, [this] { give_up("the handshake took too long"); });
  socket_.keep_alive(options_.ping_after, options_.ping_timeout);
  if (!route_.proxy) return secure_origin();
  if (route_.proxy->scheme != "https") return open_tunnel();
  start_tls(route_.proxy->host, false, [this] { open_tunnel(); });
}

void Dialer::open_tunnel() {
  if (route_.forwarded()) return finish(std::move(socket_));
  if (route_.proxy->scheme == "socks5") return socks_greet();
  http_connect();
}

void Dialer::http_connect() {
  std::string request = "CONNECT " + route_.origin.authority() + " HTTP/1.1\r\n";
  append_header(request, "Host", route_.origin.authority());
  if (const std::string credentials = route_.proxy_authorization(); !credentials.empty()) {
    append_header(request, "Proxy-Authorization", credentials);
  }
  exchange(request + "\r\n", missing_from_http_head, [this] {
    const std::string line = reply_.substr(0, reply_.find('\r'));
    if (!line.starts_with("HTTP/1.") || line.size() < 12 || line[9] != '2') {
      return give_up("the proxy answered " + quote(line));
    }
    secure_origin();
  });
}

void Dialer::socks_greet() {
  const bool has_user = !route_.proxy->user.empty();
  exchange(has_user ? std::string{5, 2, 0, 2} : std::string{5, 1, 0}, missing_from_pair, [this] {
    if (reply_[0] != 5) return give_up("the proxy does not speak SOCKS 5");
    if (reply_[1] == 0) return socks_connect();
    if (reply_[1] == 2 && !route_.proxy->user.empty()) return socks_log_in();
    give_up("the proxy wants credentials; put user:password@ in its URL");
  });
}

void Dialer::socks_log_in() {
  const Url& proxy = *route_.proxy;
  if (proxy.user.size() > 255 || proxy.password.size() > 255) {
    return give_up("a SOCKS user or password can't exceed 255 bytes");
  }
  exchange('\1' + socks_string(proxy.user) + socks_string(proxy.password), missing_from_pair,
           [this] {
             if (reply_[1] != 0) return give_up("the proxy refused the user and password");
             socks_connect();
           });
}

void Dialer::socks_connect() {
  std::string request = std::string{5, 1, 0} + socks_address(route_.origin.host);
  request += {static_cast<char>(route_.origin.port >> 8), static_cast<char>(route_.origin.port)};
  exchange(std::move(request), missing_from_socks_reply, [this] {
    if (reply_[1] != 0)
      return give_up("the proxy answered SOCKS error " + std::to_string(reply_[1]));
    secure_origin();
  });
}

void Dialer::secure_origin() {
  if (route_.origin.scheme != "https") return finish(std::move(socket_));
  start_tls(route_.server_name.empty() ? route_.origin.host : route_.server_name, options_.http2,
            [this] { finish(std::move(socket_)); });
}

void Dialer::start_tls(const std::string& name, bool offer_http2, const Task& next) {
  if (auto begun = socket_.begin_client_tls(route_.tls, name, offer_http2); !begun) {
    return give_up(begun.error().message);
  }
  shake_hands(next);
}

void Dialer::shake_hands(const Task& next) {
  if (settled(socket_.handshake(), [this, next] { shake_hands(next); })) next();
}

void Dialer::exchange(std::string request, Missing missing, const Task& next) {
  request_ = std::move(request);
  reply_.clear();
  go_on_exchanging(missing, next);
}

void Dialer::go_on_exchanging(Missing missing, const Task& next) {
  const Task again = [this, missing, next] { go_on_exchanging(missing, next); };
  while (!request_.empty()) {
    const Io io = socket_.write(request_);
    if (!settled(io, again)) return;
    request_.erase(0, io.bytes);
  }
  while (const std::size_t wanted = missing(reply_)) {
    if (reply_.size() > max_proxy_reply) return give_up("the proxy's answer is too long");
    std::string part(wanted, '\0');
    const Io io = socket_.read(part);
    if (!settled(io, again)) return;
    reply_.append(part, 0, io.bytes);
  }
  next();
}

bool Dialer::settled(const Io& io, const Task& again) {
  if (io.state == Io::State::done) return true;
  if (io.state == Io::State::want_read) {
    readiness_->when_readable(again);
  } else if (io.state == Io::State::want_write) {
    readiness_->when_writable(again);
  } else {
    give_up(io.error);
  }
  return false;
}

void Dialer::give_up(const std::string& why) {
  const std::string through = route_.proxy ? " through " + route_.proxy->origin() : "";
  const std::string where =
      route_.unix_socket.empty() ? route_.origin.authority() : printable(route_.unix_socket);
  finish(fail(Code::unavailable, "can't connect to " + where + through + ": " + why));
}

void Dialer::finish(Result<Socket> result) {
  finished_ = true;
  timer_.cancel();
  lookup_.reset();
  readiness_.reset();
  done_(std::move(result));
}

}  // namespace keelson::net::detail
