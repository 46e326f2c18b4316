#include "relay.h"

#include <array>
#include <vector>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

namespace keelson::sandbox {
namespace {

/// One end of a relayed connection. Nothing is read from it until the other has taken all that
/// was read before, which bounds our memory.
struct RelayEnd {
  Descriptor socket;
  std::string unsent;  ///< Read from the other end.
};
using RelayedPair = std::array<RelayEnd, 2>;

sockaddr_in loopback_port(int port) {
  return {.sin_family = AF_INET,
          .sin_port = htons(static_cast<std::uint16_t>(port)),
          .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

void turn_on(const Descriptor& socket, int level, int option) {
  const int on = 1;
  ::setsockopt(socket.get(), level, option, &on, sizeof on);
}

pollfd interest_of(const RelayEnd& end, const RelayEnd& other) {
  const int events = (other.unsent.empty() ? POLLIN : 0) | (end.unsent.empty() ? 0 : POLLOUT);
  return {events != 0 ? end.socket.get() : -1, static_cast<short>(events)};
}

/// Returns whether the connection goes on.
bool pass_on(const RelayEnd& from, RelayEnd& to) {
  if (to.unsent.empty()) {
    std::array<char, 65536> buffer;
    const auto size = ::recv(from.socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (size <= 0) return size < 0 && errno == EAGAIN;
    to.unsent.assign(buffer.data(), size);
  }
  const auto sent =
      ::send(to.socket.get(), to.unsent.data(), to.unsent.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  if (sent < 0) return errno == EAGAIN;
  to.unsent.erase(0, sent);
  return true;
}

void admit_connection(const Descriptor& listener, int port, std::vector<RelayedPair>& pairs) {
  Descriptor outer(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!outer) return;
  Descriptor inner(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback_port(port);
  if (::connect(inner.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return;
  }
  turn_on(outer, IPPROTO_TCP, TCP_NODELAY);
  turn_on(inner, IPPROTO_TCP, TCP_NODELAY);
  pairs.push_back({{{std::move(outer)}, {std::move(inner)}}});
}

}  // namespace

Result<std::unique_ptr<Relay>> Relay::start(const RealNode& node, int port) {
  std::unique_ptr<Relay> relay(new Relay);
  relay->stopped_ = Descriptor(::eventfd(0, EFD_CLOEXEC));
  relay->listener_ = Descriptor(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int listener = relay->listener_.get();
  const sockaddr_in address = loopback_port(port);
  if (!relay->stopped_ ||
      ::bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener, SOMAXCONN) != 0) {
    return system_failure("listen on 127.0.0.1:" + std::to_string(port));
  }
  KEELSON_TRY(node.run([&] {
    relay->thread_ = std::thread(&Relay::serve, relay.get(), port);
    return Result<>();
  }));
  return relay;
}

Relay::~Relay() {
  if (!thread_.joinable()) return;
  ::eventfd_write(stopped_.get(), 1);
  thread_.join();
}

void Relay::serve(int port) const {
  std::vector<RelayedPair> pairs;
  for (;;) {
    std::vector<pollfd> waits{{stopped_.get(), POLLIN}, {listener_.get(), POLLIN}};
    for (const auto& [outer, inner] : pairs) {
      waits.insert(waits.end(), {interest_of(outer, inner), interest_of(inner, outer)});
    }
    if (::poll(waits.data(), waits.size(), -1) <= 0) continue;
    if (waits[0].revents != 0) return;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      auto& [outer, inner] = pairs[i];
      if ((waits[2 + 2 * i].revents | waits[3 + 2 * i].revents) == 0) continue;
      if (!pass_on(outer, inner) || !pass_on(inner, outer)) outer.socket = Descriptor();
    }
    std::erase_if(pairs, [](const RelayedPair& pair) { return !pair[0].socket; });
    if (waits[1].revents != 0) admit_connection(listener_, port, pairs);
  }
}

}  // namespace keelson::sandbox
