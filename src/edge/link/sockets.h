#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/descriptor.h>
#include <keelson/core/result.h>

/// TCP sockets that never block.
namespace keelson::edge {

struct Endpoint {
  std::string host;  ///< An IPv6 address has no brackets.
  std::uint16_t port = 0;

  /// Reads `host:port`, `[v6]:port`, or either without its port.
  [[nodiscard]] static Result<Endpoint> parse(std::string_view text, std::uint16_t default_port);
  [[nodiscard]] std::string text() const;
  [[nodiscard]] bool is_numeric() const;
};

/// What `errno` says.
[[nodiscard]] Failure system_failure(std::string_view operation);

/// Blocks, unless the host is an address already.
[[nodiscard]] Result<std::vector<Endpoint>> resolve(const Endpoint& name);

[[nodiscard]] Result<Descriptor> listen_on(const Endpoint& address);
/// Empty if nobody waits.
[[nodiscard]] Result<Descriptor> accept_from(const Descriptor& listening);
/// If it fails later, the first write tells.
[[nodiscard]] Result<Descriptor> connect_to(const Endpoint& address);

/// Whether the peer has closed its end, even if what it sent before is still unread.
[[nodiscard]] bool has_hung_up(const Descriptor& socket);

[[nodiscard]] Endpoint local_end(const Descriptor& socket);
[[nodiscard]] Endpoint remote_end(const Descriptor& socket);

}  // namespace keelson::edge
