#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <keelson/core/clock.h>
#include <keelson/core/json.h>
#include <keelson/net/http2_server.h>

#include "agent/store.h"
#include "link/channel.h"

namespace keelson::edge::agent {

/// Who is asking. kube-proxy and DNS see Services and what goes with them, and nothing else.
enum class Caller { kubelet, network };

struct AgentOptions {
  std::string node;
  bool cluster_network = false;   ///< Serve kube-proxy and DNS too.
  std::size_t max_events = 1000;  ///< In the backlog. Past it, the oldest go.
  Clock* clock = &Clock::system();
};

struct AgentStatus {
  bool connected = false;
  bool in_step = false;           ///< The hub has sent all of the difference on this connection.
  std::optional<Time> last_sync;  ///< Nothing: the store has never been complete.
  std::size_t objects = 0;
  std::size_t pods = 0;
  std::size_t watches = 0;
  Backlog backlog;
  // Since it was opened.
  std::uint64_t objects_received = 0;
  std::uint64_t writes_refused = 0;
  std::uint64_t events_dropped = 0;
  std::optional<Error> damage;  ///< The store has failed a check. Opening it again repairs that.
};

/// All that an edge node's agent decides, without a socket or a thread. It takes a hub's deliveries
/// into its store, answers local clients from there, and sends their writes on when it can.
/// Thread-safe. Copies share one agent, which lives as long as they and its receivers do.
class Agent {
 public:
  /// Reads and checks the whole store. Damage is `Code::malformed`.
  [[nodiscard]] static Result<Agent> open(std::shared_ptr<Store> store, AgentOptions options);

  /// Says Hello on a new link, which takes the place of any earlier one.
  [[nodiscard]] std::shared_ptr<Receiver> connect(std::shared_ptr<Channel> channel) const;

  /// Answers a request of the Kubernetes API, at once or later. `reply` must not call the agent.
  void handle(const net::ServerRequest& request, const std::shared_ptr<net::Reply>& reply,
              Caller caller = Caller::kubelet) const;

  /// Call it about once a second: it ends watches and calls that are due, and retries writes.
  void tick() const;

  [[nodiscard]] AgentStatus status() const;
  /// What it tells a hub that it holds.
  [[nodiscard]] std::vector<Holding> inventory() const;
  /// An object as a local client would get it.
  [[nodiscard]] Result<Json> find(const ObjectId& id) const;

 private:
  class State;
  explicit Agent(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace keelson::edge::agent
