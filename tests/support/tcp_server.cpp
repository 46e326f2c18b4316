#include "support/tcp_server.h"

#include <algorithm>
#include <csignal>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

namespace keelson::test {
namespace {

sockaddr_in loopback_address(std::uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

// Accepted connections inherit the option.
int undelayed_socket() {
  const int descriptor = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int on = 1;
  setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return descriptor;
}

}  // namespace

Tcp::~Tcp() {
  if (descriptor_ >= 0) close(descriptor_);
}

Tcp Tcp::connect(std::uint16_t port) {
  const int descriptor = undelayed_socket();
  const sockaddr_in address = loopback_address(port);
  if (::connect(descriptor, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
    return Tcp(descriptor);
  }
  close(descriptor);
  return Tcp(-1);
}

std::string Tcp::read_some(std::size_t most) const {
  std::string bytes(std::min<std::size_t>(most, 65536), '\0');
  bytes.resize(std::max<ssize_t>(recv(descriptor_, bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

std::string Tcp::read(std::size_t size) const { return read_fully(*this, size); }

std::string Tcp::read_through(std::string_view end) const {
  std::string bytes;
  while (!bytes.ends_with(end)) {
    const std::string more = read_some(1);
    if (more.empty()) break;
    bytes += more;
  }
  return bytes;
}

bool Tcp::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(descriptor_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent <= 0) return false;
    bytes.remove_prefix(sent);
  }
  return true;
}

void Tcp::cut() const { shutdown(descriptor_, SHUT_RDWR); }

TcpServer::TcpServer(std::function<void(const Tcp&, int)> serve)
    : listener_(undelayed_socket()), serve_(std::move(serve)) {
  sockaddr_in address = loopback_address(0);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (bind(listener_.descriptor(), generic, size) != 0 ||
      listen(listener_.descriptor(), SOMAXCONN) != 0 ||
      getsockname(listener_.descriptor(), generic, &size) != 0) {
    throw std::runtime_error("can't listen on loopback");
  }
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread([this] {
    // OpenSSL writes without MSG_NOSIGNAL. The threads below inherit the mask.
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, nullptr);
    // A thread keeps its stack until it is joined, and a bad day makes tens of thousands.
    const auto ended = std::make_shared<std::vector<std::thread::id>>();
    while (true) {
      const int accepted = accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
      if (accepted < 0) return;
      const std::lock_guard lock(mutex_);
      for (const std::thread::id id : std::exchange(*ended, {})) {
        const auto thread = std::ranges::find(threads_, id, &std::thread::get_id);
        thread->join();
        threads_.erase(thread);
      }
      threads_.emplace_back(
          [this, ended, peer = open_.emplace(open_.end(), accepted), n = accepted_++] {
            serve_(*peer, n);
            const std::lock_guard closing(mutex_);
            open_.erase(peer);
            ended->push_back(std::this_thread::get_id());
          });
    }
  });
}

TcpServer::~TcpServer() {
  listener_.cut();
  acceptor_.join();
  cut();
  for (std::thread& thread : threads_) thread.join();
}

std::string TcpServer::url(const std::string& scheme) const {
  return scheme + "://127.0.0.1:" + std::to_string(port_);
}

void TcpServer::cut() {
  const std::lock_guard lock(mutex_);
  for (const Tcp& peer : open_) peer.cut();
}

void relay(const Tcp& client, const Tcp& server,
           const std::function<bool(std::string&, bool)>& pass) {
  const auto copy = [&](const Tcp& from, const Tcp& to) {
    for (bool open = true; open;) {
      std::string piece = from.read_some();
      if (piece.empty()) break;
      open = !pass || pass(piece, &from == &server);
      if (!to.write(piece)) break;
    }
    client.cut();
    server.cut();
  };
  const std::jthread back([&] { copy(server, client); });
  copy(client, server);
}

}  // namespace keelson::test
