#pragma once

#include <optional>
#include <vector>

#include "call.h"
#include "dialer.h"
#include "event_loop.h"
#include "socket.h"

namespace keelson::net::detail {

inline constexpr std::size_t max_response_header_bytes = std::size_t{64} << 10;

/// What a connection needs from its pool, which outlives it.
struct ConnectionContext {
  EventLoop& loop;
  const HttpClientOptions& options;
  const Route& route;
  /// There may be room for another call, or the connection has closed.
  Task changed;
  /// Takes back a call that the server did not process.
  std::function<void(const CallPtr&)> give_back;
  /// A call has timed out without a byte from the server.
  Task went_silent;
};

/// Moves bytes between a socket and the protocol that a subclass speaks. I/O thread only.
class Connection {
 public:
  Connection(ConnectionContext context, Socket socket);
  virtual ~Connection() = default;

  [[nodiscard]] bool closed() const { return !readiness_; }
  [[nodiscard]] bool has_room() const { return !closed() && !retired_ && can_start(); }

  /// Takes a call. Its bytes leave with the next `flush`.
  virtual void start(const CallPtr& call) = 0;
  virtual void cancel(Call& call) = 0;
  /// The reader of a streamed body has taken this many more bytes.
  virtual void consumed(Call& call, std::size_t bytes) = 0;
  /// Finds out now whether the server still hears it, if the protocol has a way.
  virtual void probe() {}

  void flush();
  /// Takes no more calls, and closes when the last has ended.
  void retire();

 protected:
  [[nodiscard]] virtual bool can_start() const = 0;
  [[nodiscard]] virtual bool idle() const = 0;
  [[nodiscard]] virtual bool wants_input() const { return true; }
  virtual void on_input(std::string_view bytes) = 0;
  virtual void on_end_of_input() {}
  /// Appends what there is to send.
  virtual void produce(std::string& output) = 0;
  /// Ends every call: the connection is gone.
  virtual void on_close(const Error& error) = 0;

  void read_soon();
  /// False if the call wants no more.
  bool deliver_body(const CallPtr& call, std::string_view bytes);
  /// To be called whenever a call has left.
  void call_left(Call& call);
  void close(const Error& error);
  [[nodiscard]] Error lost(const std::string& why) const;
  [[nodiscard]] bool output_pending() const { return !output_.empty(); }

  ConnectionContext context_;
  Deadline last_input_;

 private:
  void read();
  void watch_idleness();

  Socket socket_;
  std::optional<Readiness> readiness_;
  Timer read_timer_;
  Timer idle_timer_;
  std::string output_;
  std::size_t output_sent_ = 0;
  std::vector<CallPtr> to_wake_;
  Deadline last_wake_;
  bool burst_was_cut_ = false;  // The last read left bytes in the socket.
  Deadline last_call_;
  bool retired_ = false;
  bool write_failed_ = false;
};

std::unique_ptr<Connection> make_http1_connection(ConnectionContext context, Socket socket);
std::unique_ptr<Connection> make_http2_connection(ConnectionContext context, Socket socket);

}  // namespace keelson::net::detail
