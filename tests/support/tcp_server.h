#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>

namespace keelson::test {

/// Calls `stream.read_some` until it has given `size` bytes, or ends.
template <class Stream>
std::string read_fully(Stream& stream, std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    const std::string more = stream.read_some(size - bytes.size());
    if (more.empty()) break;
    bytes += more;
  }
  return bytes;
}

/// A blocking TCP connection on loopback.
class Tcp {
 public:
  explicit Tcp(int descriptor) : descriptor_(descriptor) {}
  Tcp(const Tcp&) = delete;
  Tcp& operator=(const Tcp&) = delete;
  ~Tcp();

  /// If it fails, the result behaves as a closed connection.
  [[nodiscard]] static Tcp connect(std::uint16_t port);

  [[nodiscard]] int descriptor() const { return descriptor_; }
  /// What has arrived, up to `most` bytes. Empty at the end.
  [[nodiscard]] std::string read_some(std::size_t most = 65536) const;
  // These give less if the connection ends first.
  std::string read(std::size_t size) const;
  std::string read_through(std::string_view end) const;
  std::string read_all() const { return read(std::string::npos); }
  bool write(std::string_view bytes) const;
  /// Ends every read and write, on any thread.
  void cut() const;

 private:
  int descriptor_;
};

/// Runs a function for each connection to a free port of 127.0.0.1, on a thread of its own. The
/// second argument counts connections from 0. The destructor cuts them and waits.
class TcpServer {
 public:
  explicit TcpServer(std::function<void(const Tcp&, int)> serve);
  ~TcpServer();

  [[nodiscard]] std::uint16_t port() const { return port_; }
  [[nodiscard]] std::string url(const std::string& scheme = "http") const;
  /// How many it has accepted.
  [[nodiscard]] int connections() const { return accepted_; }
  /// Cuts all that are open.
  void cut();

 private:
  Tcp listener_;
  std::uint16_t port_ = 0;
  std::function<void(const Tcp&, int)> serve_;
  std::atomic<int> accepted_ = 0;
  std::mutex mutex_;
  std::list<Tcp> open_;
  std::list<std::thread> threads_;
  std::thread acceptor_;
};

/// Copies bytes both ways until either side ends. `pass` sees each piece first, and whether it
/// comes from `server`. It may wait or shorten the piece; false cuts the connection after it.
void relay(const Tcp& client, const Tcp& server,
           const std::function<bool(std::string&, bool)>& pass = {});

}  // namespace keelson::test
