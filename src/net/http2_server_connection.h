#pragma once

#include <map>
#include <memory>
#include <mutex>

#include <keelson/net/http2_server.h>

#include "event_loop.h"
#include "socket.h"

struct nghttp2_session;

namespace keelson::net::detail {

/// How replies, which may outlive their server, reach its thread.
class ServerMailbox {
 public:
  explicit ServerMailbox(EventLoop& loop) : loop_(&loop) {}

  void post(Task task) {
    const std::lock_guard lock(mutex_);
    if (loop_ != nullptr) loop_->post(std::move(task));
  }
  void close() {
    const std::lock_guard lock(mutex_);
    loop_ = nullptr;
  }

 private:
  std::mutex mutex_;
  EventLoop* loop_;
};

/// What the connections of one server share.
struct Http2Site {
  Http2ServerOptions options;
  Http2Server::Handler handler;
  EventLoop loop;
  std::shared_ptr<ServerMailbox> mailbox = std::make_shared<ServerMailbox>(loop);
};

/// One accepted connection. It lives and dies on the server's thread.
class Http2ServerConnection : public std::enable_shared_from_this<Http2ServerConnection> {
 public:
  /// `on_end` must put off destroying the connection until the current task has returned.
  Http2ServerConnection(Http2Site& site, Socket socket, Task on_end);
  ~Http2ServerConnection();

  void start();
  [[nodiscard]] bool admitted() const { return admitted_; }

 private:
  struct Stream;
  class StreamReply;
  struct Callbacks;

  void shake_hands();
  void refuse_http1();
  bool open_session();
  void read();
  void dispatch(const std::shared_ptr<Stream>& stream);
  void flush();
  /// Runs a step after what is already queued, unless the connection has gone by then.
  void later(void (Http2ServerConnection::*step)());
  void flush_soon();
  void wait(const Io& io, void (Http2ServerConnection::*step)());
  void end();

  Http2Site& site_;
  Socket socket_;
  Readiness readiness_;
  Timer greeting_;
  Task on_end_;
  nghttp2_session* session_ = nullptr;
  std::map<std::int32_t, std::shared_ptr<Stream>> streams_;
  std::string output_;
  std::size_t unsent_ = 0;
  bool admitted_ = false;
  bool flush_due_ = false;
};

}  // namespace keelson::net::detail
