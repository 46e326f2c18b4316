#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>

#include "support/tcp_server.h"

namespace keelson::test {

/// Stands between a client and a server on loopback, and breaks the network on request. TLS passes
/// through, so use the same credentials with `url()` as the server. Thread-safe.
class FaultProxy {
 public:
  /// `upstream` is like `https://127.0.0.1:6443`.
  explicit FaultProxy(const std::string& upstream);
  ~FaultProxy();

  [[nodiscard]] std::string url() const { return server_.url(scheme_); }
  /// How many connections it has accepted.
  [[nodiscard]] int connections() const { return server_.connections(); }
  /// How many bytes it has passed from the server to clients.
  [[nodiscard]] std::size_t bytes_down() const;

  /// Closes the open connections, and drops what a stall held. New ones work.
  void cut();
  /// Cuts one connection, once this many more bytes have come from the server.
  void cut_after(std::size_t bytes);
  /// Cuts the open connections, and each new one at once.
  void refuse();
  /// Passes nothing and closes nothing, on new connections too.
  void stall();
  /// The same for only the connections that are open now, as when a NAT forgets them.
  void stall_open();
  /// Requests still reach the server, but nothing comes back.
  void stall_responses();
  /// Holds back each piece, in either direction, for this long.
  void delay(std::chrono::milliseconds time);
  /// Ends every fault. What a stall held is delivered.
  void heal();

 private:
  struct Faults {
    bool refuse = false;
    int stall_requests_below = 0;  // By the number of the connection.
    int stall_responses_below = 0;
    std::chrono::milliseconds delay{0};
    std::optional<std::size_t> cut_after;
  };

  void serve(const Tcp& client, int number);
  bool pass(int number, std::string& piece, bool from_server);
  void change(const std::function<void()>& edit);

  std::string scheme_;
  std::uint16_t upstream_port_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  Faults faults_;
  int cut_below_ = 0;
  std::size_t bytes_down_ = 0;
  TcpServer server_;
};

}  // namespace keelson::test
