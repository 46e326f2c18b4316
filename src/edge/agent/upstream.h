#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>

#include <keelson/core/clock.h>

#include "agent/exchange.h"
#include "link/channel.h"

namespace keelson::edge::agent {

/// The link, while there is one, and the calls to the API server that are made over it.
class Upstream {
 public:
  using Done = std::function<void(Response)>;

  static constexpr std::size_t window = 16;      ///< Sent and unanswered.
  static constexpr std::size_t max_calls = 512;  ///< With those that wait their turn.
  static constexpr Duration patience = std::chrono::seconds(45);

  explicit Upstream(const Clock& clock) : clock_(clock) {}

  /// Null: there is no link. Calls on the earlier one end.
  void use(std::shared_ptr<Channel> channel);
  [[nodiscard]] const std::shared_ptr<Channel>& channel() const { return channel_; }

  /// Does nothing without a link.
  void tell(const Message& message) const;

  /// `done` runs once: with 503 if there is no link, if it is lost, or after `timeout`.
  void call(Request request, Done done, Duration timeout = patience);
  void take(Response response);
  void tick();

 private:
  struct Call {
    Request request;  ///< Until it is sent.
    Done done;
    Instant deadline;
  };

  void send_waiting();

  const Clock& clock_;
  std::shared_ptr<Channel> channel_;
  std::map<std::uint64_t, Call> calls_;
  std::uint64_t last_id_ = 0;
  std::uint64_t last_sent_ = 0;
};

[[nodiscard]] inline bool succeeded(const Response& response) { return response.status / 100 == 2; }
/// Whether the same request may yet succeed.
[[nodiscard]] bool worth_retrying(const Response& response);

/// The request as a hub takes it.
[[nodiscard]] Request as_forwarded(const net::ServerRequest& request);
void relay(net::Reply& reply, Response response);
/// What a Status in the body says, for a log.
[[nodiscard]] std::string cause_of(const Response& response);

}  // namespace keelson::edge::agent
