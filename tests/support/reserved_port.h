#pragma once

#include <cerrno>
#include <cstdint>
#include <string>
#include <system_error>

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

namespace keelson::test {

/// A port of 127.0.0.1 for a server that must be told one, or must come back on the same one. While
/// this lives the kernel hands the port to nobody else, and refuses connections unless a server
/// listens. The server has to set SO_REUSEADDR, as ours, Go's and HAProxy do.
class ReservedPort {
 public:
  ReservedPort() {
    const int on = 1;
    sockaddr_in local{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    auto* const generic = reinterpret_cast<sockaddr*>(&local);
    socklen_t size = sizeof local;
    if (socket_ < 0 || ::setsockopt(socket_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        ::bind(socket_, generic, size) != 0 || ::getsockname(socket_, generic, &size) != 0) {
      const int error = errno;
      if (socket_ >= 0) ::close(socket_);
      throw std::system_error(error, std::generic_category(), "reserve a port");
    }
    number_ = ntohs(local.sin_port);
  }
  ReservedPort(const ReservedPort&) = delete;
  ReservedPort& operator=(const ReservedPort&) = delete;
  ~ReservedPort() { ::close(socket_); }

  [[nodiscard]] std::uint16_t number() const { return number_; }
  /// `127.0.0.1:PORT`
  [[nodiscard]] std::string address() const { return "127.0.0.1:" + std::to_string(number_); }

 private:
  int socket_ = ::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::uint16_t number_ = 0;
};

}  // namespace keelson::test
