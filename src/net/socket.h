#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/result.h>

#include "tls_context.h"

struct ssl_st;

namespace keelson::net::detail {

/// The outcome of one step of I/O that never blocks.
struct Io {
  enum class State { done, want_read, want_write, closed, failed };

  State state = State::done;
  std::size_t bytes = 0;
  std::string error;  ///< Set if closed or failed.
};

bool is_ip_address(const std::string& host);

/// A non-blocking TCP socket under any number of layers of TLS: a tunnel through an `https://`
/// proxy has two. Reads are buffered, so wait for the descriptor only after `want_read`.
class Socket {
 public:
  Socket() = default;
  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  /// Starts to connect. Once it is writable, `connect_result` tells how that went.
  static Result<Socket> connect(const std::string& ip, std::uint16_t port);
  static Result<Socket> connect_unix(const std::string& path);
  [[nodiscard]] Result<> connect_result() const;

  static Result<Socket> listen(const std::string& ip, std::uint16_t port);
  [[nodiscard]] Result<Socket> accept() const;

  [[nodiscard]] int descriptor() const { return descriptor_; }
  [[nodiscard]] std::uint16_t local_port() const;
  void keep_alive(std::chrono::milliseconds after, std::chrono::milliseconds timeout) const;

  // After either, call `handshake` until it is done.
  Result<> begin_client_tls(const TlsContext& context, const std::string& name, bool offer_http2);
  Result<> begin_server_tls(const TlsContext& context);
  Io handshake();
  [[nodiscard]] bool agreed_on_http2() const;

  Io read(std::span<char> buffer);
  /// After a `want_`, the next call must offer the same bytes, perhaps with more after them.
  Io write(std::string_view bytes);
  /// Tells the peer that nothing more will be written.
  void finish_writing();

 private:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}
  Result<ssl_st*> add_layer(const TlsContext& context);
  Io tls_outcome(int returned, std::size_t bytes);

  int descriptor_ = -1;
  std::vector<ssl_st*> layers_;
};

}  // namespace keelson::net::detail
