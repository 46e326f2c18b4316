#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "connection.h"

namespace keelson::net::detail {

/// The connections of one lane to one origin, and the calls that wait for them. I/O thread only.
class Pool {
 public:
  /// `later` must arrange a call of `dispatch` from the top of the event loop. Connections and
  /// dialers are destroyed only there, never under their own feet. `went_silent` is the
  /// connections'.
  Pool(EventLoop& loop, const HttpClientOptions& options, Route route, Task later,
       Task went_silent);

  void add(CallPtr call);
  void dispatch();
  void probe();
  /// Uses new connections, made with these settings, from now on.
  void set_tls(TlsContext tls, std::string server_name);

  [[nodiscard]] bool empty() const {
    return waiting_.empty() && connections_.empty() && dialers_.empty();
  }

 private:
  void schedule();
  bool next_call_ready();
  void dialed(Result<Socket> socket);
  void take_back(const CallPtr& call);

  EventLoop& loop_;
  const HttpClientOptions& options_;
  Route route_;
  Task later_;
  Task went_silent_;
  std::deque<CallPtr> waiting_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::vector<std::unique_ptr<Dialer>> dialers_;
  bool multiplexed_;  // As far as we know.
  bool needs_http2_ = false;
  bool scheduled_ = false;
};

}  // namespace keelson::net::detail
