#include "link/sockets.h"

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <keelson/core/text.h>
#include <keelson/net/http.h>

namespace keelson::edge {
namespace {

using AddressList = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

Result<AddressList> look_up_addresses(const Endpoint& name, int flags) {
  const addrinfo hints{.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status =
      ::getaddrinfo(name.host.c_str(), std::to_string(name.port).c_str(), &hints, &found);
  if (status == 0) return AddressList(found, ::freeaddrinfo);
  if (flags == AI_NUMERICHOST) return fail(Code::invalid, quote(name.host) + " is no IP address");
  return fail(Code::unavailable, "can't find " + quote(name.host) + ": " + ::gai_strerror(status));
}

Endpoint endpoint_at(const sockaddr* address, socklen_t size) {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(address, size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return {host.data(), static_cast<std::uint16_t>(parse_int(port.data()).value_or(0))};
}

Endpoint end_of_socket(const Descriptor& socket, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
  auto* const address = reinterpret_cast<sockaddr*>(&storage);
  return ask(socket.get(), address, &size) == 0 ? endpoint_at(address, size) : Endpoint{};
}

void enable_socket_option(const Descriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

/// Accepted sockets inherit the option.
Descriptor new_tcp_socket(const addrinfo& address) {
  Descriptor socket(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (socket) enable_socket_option(socket, IPPROTO_TCP, TCP_NODELAY);
  return socket;
}

}  // namespace

Result<Endpoint> Endpoint::parse(std::string_view text, std::uint16_t default_port) {
  const auto url = net::Url::parse("https://" + std::string(text));
  if (!url || text.find_first_of("/@?#") != text.npos) {
    return fail(Code::invalid, quote(text) + " is no address. Write HOST or HOST:PORT");
  }
  const bool has_port = text.find(':') != text.npos && !text.ends_with(']');
  return Endpoint{url->host, has_port ? url->port : default_port};
}

std::string Endpoint::text() const { return net::Url{.host = host, .port = port}.authority(); }

bool Endpoint::is_numeric() const { return look_up_addresses(*this, AI_NUMERICHOST).has_value(); }

Failure system_failure(std::string_view operation) {
  const int number = errno;
  std::string message = std::generic_category().message(number);
  if (number == EMFILE) message += ". Raise the limit on open files";
  return fail(Error{Code::unavailable, std::move(message), std::string(operation)});
}

Result<std::vector<Endpoint>> resolve(const Endpoint& name) {
  const AddressList found = KEELSON_TRY(look_up_addresses(name, 0));
  std::vector<Endpoint> addresses;
  for (const addrinfo* one = found.get(); one != nullptr; one = one->ai_next) {
    addresses.push_back(endpoint_at(one->ai_addr, one->ai_addrlen));
  }
  return addresses;
}

Result<Descriptor> listen_on(const Endpoint& address) {
  const std::string operation = "listen on " + address.text();
  const AddressList found = KEELSON_TRY(look_up_addresses(address, AI_NUMERICHOST));
  Descriptor socket = new_tcp_socket(*found);
  if (!socket) return system_failure(operation);
  enable_socket_option(socket, SOL_SOCKET, SO_REUSEADDR);
  if (::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(socket.get(), 65535) != 0) {
    return system_failure(operation);
  }
  return socket;
}

Result<Descriptor> accept_from(const Descriptor& listening) {
  Descriptor socket(::accept4(listening.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket || errno == EAGAIN || errno == ECONNABORTED || errno == EINTR) return socket;
  return system_failure("accept a connection");
}

Result<Descriptor> connect_to(const Endpoint& address) {
  const AddressList found = KEELSON_TRY(look_up_addresses(address, AI_NUMERICHOST));
  Descriptor socket = new_tcp_socket(*found);
  if (!socket ||
      (::connect(socket.get(), found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS)) {
    return system_failure({});
  }
  return socket;
}

bool has_hung_up(const Descriptor& socket) {
  pollfd state{.fd = socket.get(), .events = POLLRDHUP};
  return ::poll(&state, 1, 0) > 0;
}

Endpoint local_end(const Descriptor& socket) { return end_of_socket(socket, ::getsockname); }

Endpoint remote_end(const Descriptor& socket) { return end_of_socket(socket, ::getpeername); }

}  // namespace keelson::edge
