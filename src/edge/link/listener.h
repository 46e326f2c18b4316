#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>

#include "link/connection.h"

namespace keelson::edge {

struct ListenerOptions {
  Endpoint address;
  TlsContext tls;
  std::size_t max_connections = 10000;
  /// Handshakes take far more memory than connections. Past this many, strangers included, new
  /// ones wait in the kernel, unless the oldest has used half of its time and makes way.
  std::size_t max_greetings = 512;
  Timing timing;
};

/// A hub's socket, and its connections.
class Listener {
 public:
  /// On the loop's thread. An error is told to the peer.
  using Admit = decltype(Connection::Hooks::opened);

  [[nodiscard]] static Result<std::unique_ptr<Listener>> open(Loop loop, ListenerOptions options,
                                                              Admit admit);
  /// Ends every connection.
  ~Listener();

  [[nodiscard]] std::uint16_t port() const { return port_; }

 private:
  Listener(Loop loop, ListenerOptions options, Admit admit, Descriptor socket);

  void accept();
  void adopt(Descriptor socket);
  bool make_room();
  void pause();
  void resume();

  Loop loop_;
  ListenerOptions options_;
  Admit admit_;
  Descriptor socket_;
  std::uint16_t port_;
  std::uint64_t accepted_ = 0;
  std::map<std::uint64_t, std::shared_ptr<Connection>> connections_;
  std::map<std::uint64_t, Instant> greeting_since_;
  std::shared_ptr<void> pause_;  ///< Its timer runs only while this lasts.
};

}  // namespace keelson::edge
