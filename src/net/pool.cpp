#include "pool.h"

#include <utility>

namespace keelson::net::detail {
namespace {

constexpr int max_resends = 10;

}  // namespace

Pool::Pool(EventLoop& loop, const HttpClientOptions& options, Route route, Task later,
           Task went_silent)
    : loop_(loop),
      options_(options),
      route_(std::move(route)),
      later_(std::move(later)),
      went_silent_(std::move(went_silent)),
      multiplexed_(options.http2 && route_.origin.scheme == "https") {}

void Pool::add(CallPtr call) {
  if (call->needs_http2) needs_http2_ = multiplexed_ = true;
  waiting_.push_back(std::move(call));
  schedule();
}

void Pool::schedule() {
  if (!std::exchange(scheduled_, true)) later_();
}

// Drops from the front what nobody waits for any more. A write must not leave after its deadline,
// however long this process was held up.
bool Pool::next_call_ready() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    Call& call = *waiting_.front();
    if (call.abandoned || now() >= call.request.deadline) {
      call.end(call.timed_out());
    } else if (now() >= call.request.start_by && !connections_.empty()) {
      call.end(fail(Error{.code = Code::unavailable,
                          .message = "no connection was free in time",
                          .reason = std::string(reason_unprocessed)}));
    } else {
      return true;
    }
  }
  return false;
}

void Pool::dispatch() {
  scheduled_ = false;
  std::erase_if(dialers_, [](const auto& dialer) { return dialer->finished(); });
  std::erase_if(connections_, [](const auto& connection) { return connection->closed(); });

  for (const auto& connection : connections_) {
    while (connection->has_room() && next_call_ready()) {
      const CallPtr call = std::move(waiting_.front());
      waiting_.pop_front();
      connection->start(call);
    }
    connection->flush();
  }

  while (next_call_ready() && dialers_.size() < (multiplexed_ ? 1 : waiting_.size()) &&
         dialers_.size() + connections_.size() < options_.max_connections) {
    dialers_.push_back(std::make_unique<Dialer>(
        loop_, options_, route_, [this](Result<Socket> socket) { dialed(std::move(socket)); }));
  }
}

void Pool::probe() {
  for (const auto& connection : connections_) connection->probe();
}

void Pool::dialed(Result<Socket> socket) {
  schedule();
  if (!socket) {
    socket.error().reason = reason_not_connected;
    // While other connections work, most of the queue can wait for them.
    while (next_call_ready()) {
      waiting_.front()->end(fail(socket.error()));
      waiting_.pop_front();
      if (!connections_.empty()) break;
    }
    return;
  }
  multiplexed_ = needs_http2_ || socket->agreed_on_http2();
  const auto make = multiplexed_ ? make_http2_connection : make_http1_connection;
  connections_.push_back(make({.loop = loop_,
                               .options = options_,
                               .route = route_,
                               .changed = [this] { schedule(); },
                               .give_back = [this](const CallPtr& call) { take_back(call); },
                               .went_silent = went_silent_},
                              *std::move(socket)));
}

void Pool::take_back(const CallPtr& call) {
  if (call->request.resend && ++call->resends <= max_resends) {
    waiting_.push_front(call);
    return schedule();
  }
  call->end(fail({.code = Code::unavailable,
                  .message = route_.origin.authority() + " turned the request away unprocessed",
                  .reason = std::string(reason_unprocessed)}));
}

void Pool::set_tls(TlsContext tls, std::string server_name) {
  route_.tls = std::move(tls);
  route_.server_name = std::move(server_name);
  dialers_.clear();
  for (const auto& connection : connections_) connection->retire();
  schedule();
}

}  // namespace keelson::net::detail
