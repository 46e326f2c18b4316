#include "agent/agent.h"

#include <mutex>
#include <utility>

#include <keelson/core/log.h>

#include "agent/local_api.h"
#include "agent/replay.h"

namespace keelson::edge::agent {
namespace {

/// How often a node that stays in step writes that down.
constexpr Duration sync_noted_every = std::chrono::minutes(10);

/// Remembers the first sign of damage, whoever meets it.
class WatchedStore final : public Store {
 public:
  explicit WatchedStore(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  Result<> scan(const std::string& prefix, const Visit& visit) override {
    return watched(store_->scan(prefix, visit));
  }
  Result<std::string> get(const std::string& key) override { return watched(store_->get(key)); }
  Result<> commit(std::span<const StoreWrite> writes, Durability durability) override {
    return watched(store_->commit(writes, durability));
  }

  [[nodiscard]] const std::optional<Error>& damage() const { return damage_; }

 private:
  template <class T>
  Result<T> watched(Result<T> result) {
    if (!damage_ && failed_with(result, Code::malformed)) damage_ = result.error();
    return result;
  }

  std::shared_ptr<Store> store_;
  std::optional<Error> damage_;
};

}  // namespace

class Agent::State {
 public:
  class Link;

  State(std::shared_ptr<Store> store, AgentOptions options)
      : options_(std::move(options)), store_(std::move(store)) {}

  Result<> load() {
    KEELSON_TRY(holdings_.load(options_.node, clock_.wall()));
    holdings_.observe(watches_);
    replay_.doubt_backlog();
    KEELSON_TRY(tokens_.load());
    return events_.load();
  }

  void connect(std::shared_ptr<Channel> channel) {
    const std::lock_guard lock(mutex_);
    drop_link({.code = Code::cancelled, .message = "the node has a newer link"});
    upstream_.use(std::move(channel));
    replay_.forget_failures();
    upstream_.tell(Hello{.held = held(), .cluster_network = options_.cluster_network});
    upstream_.tell(reported_ = backlog());
  }

  void receive(const std::shared_ptr<Channel>& from, Message message) {
    const std::lock_guard lock(mutex_);
    if (from != upstream_.channel()) return;
    if (auto* response = std::get_if<Response>(&message)) {
      upstream_.take(std::move(*response));
    } else if (const auto* delivery = std::get_if<Delivery>(&message)) {
      // No later one may be taken either: it might hold a pod that needs this one.
      if (const Result<> taken = take(*delivery); !taken) {
        log::error("a delivery could not be committed", {{"error", taken.error().text()}});
        drop_link(taken.error().during("commit a delivery"));
      }
    }
    send_due();
  }

  void closed(const std::shared_ptr<Channel>& from) {
    const std::lock_guard lock(mutex_);
    if (from == upstream_.channel()) forget_link();
  }

  void handle(const net::ServerRequest& request, const std::shared_ptr<net::Reply>& reply,
              Caller caller) {
    const std::lock_guard lock(mutex_);
    const LocalApi api{holdings_, watches_, upstream_, tokens_, events_, lease_};
    if (const Result<> done = api.handle(request, reply, caller); !done) {
      refuse(*reply, done.error());
    }
    send_due();
  }

  void tick() {
    const std::lock_guard lock(mutex_);
    upstream_.tick();
    tokens_.tick();
    watches_.tick();
    replay_.forget_old_writes();
    replay_.repeat_doubtful();
    if (const Backlog now = backlog(); now != reported_) upstream_.tell(reported_ = now);
    if (in_step_ && clock_.wall() - *holdings_.standing().synced > sync_noted_every) note_sync();
    send_due();
  }

  AgentStatus status() const {
    const std::lock_guard lock(mutex_);
    AgentStatus status{.connected = upstream_.channel() != nullptr,
                       .in_step = in_step_,
                       .last_sync = in_step_ ? clock_.wall() : holdings_.standing().synced,
                       .objects = holdings_.index().size(),
                       .watches = watches_.size(),
                       .backlog = backlog(),
                       .objects_received = objects_received_,
                       .writes_refused = replay_.refused(),
                       .events_dropped = events_.dropped(),
                       .damage = store_.damage()};
    for (const auto& [id, entry] : holdings_.of(pods)) status.pods += entry.hidden ? 0 : 1;
    return status;
  }

  std::vector<Holding> inventory() const {
    const std::lock_guard lock(mutex_);
    return held();
  }

  Result<Json> find(const ObjectId& id) const {
    const std::lock_guard lock(mutex_);
    return holdings_.visible(id) != nullptr ? holdings_.object(id) : no_such(id);
  }

 private:
  Result<> take(const Delivery& delivery) {
    Transaction transaction(holdings_);
    KEELSON_TRY(
        take_delivery(transaction, delivery, {replay_.recent_writes(), lease_.kubelet_alive()}));
    if (delivery.in_step) transaction.mark_synced(clock_.wall(), options_.cluster_network);
    KEELSON_TRY(transaction.commit(Durability::at_once));
    upstream_.tell(Ack{delivery.sequence});
    objects_received_ += delivery.puts.size();
    in_step_ = in_step_ || delivery.in_step;
    return tokens_.sweep();
  }

  // The difference comes first, since it may withdraw what the backlog is about.
  void send_due() {
    if (!in_step_) return;
    replay_.send_due();
    events_.send_due();
  }

  void note_sync() {
    Transaction transaction(holdings_);
    transaction.mark_synced(clock_.wall(), options_.cluster_network);
    std::ignore = transaction.commit(Durability::eventually);  // It only informs.
  }

  void drop_link(Error why) {
    if (upstream_.channel()) upstream_.channel()->close(std::move(why));
    forget_link();
  }

  void forget_link() {
    if (std::exchange(in_step_, false)) note_sync();
    upstream_.use(nullptr);
  }

  [[nodiscard]] std::vector<Holding> held() const {
    std::vector<Holding> all;
    for (const auto& [id, entry] : holdings_.index()) {
      if (!entry.unsent.creation) all.push_back({id, entry.digest});
    }
    return all;
  }

  [[nodiscard]] Backlog backlog() const {
    Backlog counts{.events = events_.size()};
    for (const ObjectId& id : holdings_.with_unsent()) {
      const Unsent& unsent = holdings_.entry(id)->unsent;
      if (unsent.creation || !unsent.touched.empty()) ++counts.statuses;
      if (unsent.deletion) ++counts.deletions;
    }
    return counts;
  }

  mutable std::mutex mutex_;
  const AgentOptions options_;
  const Clock& clock_ = *options_.clock;
  WatchedStore store_;
  Holdings holdings_{store_};
  Watches watches_{holdings_, clock_};
  Upstream upstream_{clock_};
  Replay replay_{holdings_, upstream_, clock_};
  Tokens tokens_{store_, holdings_, upstream_, clock_};
  EventBacklog events_{store_, upstream_, clock_, options_.max_events};
  Lease lease_{options_.node, upstream_, clock_};
  bool in_step_ = false;
  Backlog reported_;
  std::uint64_t objects_received_ = 0;
};

class Agent::State::Link final : public Receiver {
 public:
  Link(std::shared_ptr<State> agent, std::shared_ptr<Channel> channel)
      : agent_(std::move(agent)), channel_(std::move(channel)) {}

  void receive(Message message) override { agent_->receive(channel_, std::move(message)); }
  void closed(const Error& /*why*/) override { agent_->closed(channel_); }

 private:
  std::shared_ptr<State> agent_;
  std::shared_ptr<Channel> channel_;
};

Result<Agent> Agent::open(std::shared_ptr<Store> store, AgentOptions options) {
  auto state = std::make_shared<State>(std::move(store), std::move(options));
  KEELSON_TRY(state->load());
  return Agent(std::move(state));
}

std::shared_ptr<Receiver> Agent::connect(std::shared_ptr<Channel> channel) const {
  state_->connect(channel);
  return std::make_shared<State::Link>(state_, std::move(channel));
}

void Agent::handle(const net::ServerRequest& request, const std::shared_ptr<net::Reply>& reply,
                   Caller caller) const {
  state_->handle(request, reply, caller);
}

void Agent::tick() const { state_->tick(); }
AgentStatus Agent::status() const { return state_->status(); }
std::vector<Holding> Agent::inventory() const { return state_->inventory(); }
Result<Json> Agent::find(const ObjectId& id) const { return state_->find(id); }

}  // namespace keelson::edge::agent
