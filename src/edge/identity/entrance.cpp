#include "identity/entrance.h"

#include <algorithm>
#include <thread>
#include <unordered_map>

#include <keelson/cache/cache.h>
#include <keelson/core/log.h>

#include "identity/issuer.h"
#include "identity/record.h"
#include "identity/reporter.h"
#include "link/listener.h"
#include "link/poller.h"

namespace keelson::edge {

class Entrance::State {
 public:
  State(const Client& client, EntranceOptions options, Accept accept, const Authority& authority,
        Loop loop)
      : options_(std::move(options)),
        accept_(std::move(accept)),
        loop_(std::move(loop)),
        cache_(client, builtin("v1", "ConfigMap"),
               {.ns = options_.ns, .label_selector = record_selector}),
        records_(cache_.project([](const Object& object) {
          Result<Record> record = Record::read(object);
          if (!record) log::warn("ignored an enrolment", {{"error", record.error().text()}});
          return record.value_or(Record{.revoked = true});
        })),
        reporter_(client, options_.ns),
        issuer_(client, authority,
                {options_.ns, options_.certificate_lifetime, options_.clock,
                 [this](const Subject& subject) { return standing(subject).has_value(); }}) {}

  Result<> listen(TlsContext tls, const std::stop_token& stop) {
    KEELSON_TRY(cache_.wait_synced(stop));
    changes_ = cache_.subscribe(
        {.updated = [this](const Object& before, const Object& /*after*/) { review(before); },
         .deleted = [this](const Object& last) { review(last); }});
    listener_ = KEELSON_TRY(Listener::open(loop_,
                                           {.address = {options_.address, options_.port},
                                            .tls = std::move(tls),
                                            .max_connections = options_.max_connections,
                                            .timing = options_.timing},
                                           std::bind_front(&State::admit, this)));

    reviewer_ = std::jthread([this](const std::stop_token& ended) {
      while (Clock::system().sleep_for(std::chrono::seconds(1), ended)) {
        loop_.poller().run([&] {
          for (const auto& [node, visit] : visits_) visit->check_dates();
        });
      }
    });
    return {};
  }

  [[nodiscard]] std::uint16_t port() const { return listener_->port(); }

  [[nodiscard]] EntranceCounts counts() const {
    const auto all = records_.list();
    const auto enrolled = std::ranges::count_if(all, [](const auto& one) { return !one->revoked; });
    return {static_cast<std::size_t>(enrolled), connected_, refused_ + issuer_.refused(),
            issuer_.issued(), loop_.traffic()};
  }

  [[nodiscard]] std::shared_ptr<const Record> record_of(const std::string& node) const {
    return records_.get({options_.ns, Record::name_for(node)});
  }

 private:
  /// A peer without a certificate, who may offer one token.
  class Stranger final : public Receiver {
   public:
    Stranger(Issuer& issuer, std::shared_ptr<Connection> connection)
        : issuer_(issuer), connection_(std::move(connection)) {}

    void receive(Message message) override {
      auto* const wanted = std::get_if<CertificateWanted>(&message);
      if (wanted == nullptr || std::exchange(asked_, true)) {
        connection_->close({Code::unauthorized, "without a certificate, a node can only join"});
      } else if (!issuer_.submit(connection_, std::move(*wanted))) {
        connection_->close({Code::too_many_requests, "many nodes are joining. Try again"});
      }
    }
    void closed(const Error& /*why*/) override {}

   private:
    Issuer& issuer_;
    std::shared_ptr<Connection> connection_;
    bool asked_ = false;
  };

  /// A node's connection. It renews the certificate, and notes what passes on to the hub.
  class Visit final : public Receiver {
   public:
    Visit(State& state, std::shared_ptr<Connection> connection, std::shared_ptr<Receiver> hub)
        : state_(state), connection_(std::move(connection)), hub_(std::move(hub)) {
      state_.visits_[node()] = this;
      ++state_.connected_;
      report(true);
      check_dates();
    }

    void receive(Message message) override {
      if (auto* const wanted = std::get_if<CertificateWanted>(&message)) {
        // Only when invited, and small. If the queue is full, the next invitation serves.
        if (std::exchange(invited_, false) && wanted->public_key.size() < 1024) {
          std::ignore = state_.issuer_.submit(connection_, {.public_key = wanted->public_key});
        }
        return;
      }
      if (std::holds_alternative<Ack>(message)) {
        const Time now = Clock::system().wall();
        state_.reporter_.change(node(), [&](LinkState& link) { link.last_sync = now; });
      } else if (const auto* const backlog = std::get_if<Backlog>(&message)) {
        state_.reporter_.change(node(), [&](LinkState& link) { link.backlog = *backlog; });
      }
      hub_->receive(std::move(message));
    }

    void closed(const Error& why) override {
      state_.visits_.erase(node());
      --state_.connected_;
      report(false);
      log::debug("a node has left", {{"node", node()}, {"why", why.text()}});
      hub_->closed(why);
    }

    void check_dates() {
      const Subject& subject = *connection_->subject();
      const Time now = state_.options_.clock->wall();
      if (now >= subject.not_after) return check_record();
      if (!is_renewal_due(subject, now) || now < next_invitation_) return;
      const Duration life = subject.not_after - subject.not_before;
      next_invitation_ = now + std::min<Duration>(std::chrono::minutes(10), life / 20);
      invited_ = true;
      connection_->send(RenewalDue{});
    }

    void check_record() {
      const Result<> good = state_.standing(*connection_->subject());
      if (good) return;
      log::info("cut off a node", {{"node", node()}, {"why", good.error().text()}});
      connection_->close(good.error());
    }

    [[nodiscard]] Connection& connection() const { return *connection_; }

   private:
    [[nodiscard]] const std::string& node() const { return connection_->subject()->node; }

    void report(bool connected) {
      state_.reporter_.change(node(), [&](LinkState& link) {
        link.connected = connected;
        link.since = Clock::system().wall();
      });
    }

    State& state_;
    std::shared_ptr<Connection> connection_;
    std::shared_ptr<Receiver> hub_;
    Time next_invitation_;
    bool invited_ = false;
  };

  [[nodiscard]] Result<> standing(const Subject& subject) const {
    return check_standing(record_of(subject.node).get(), subject, options_.clock->wall());
  }

  Result<std::shared_ptr<Receiver>> admit(const std::shared_ptr<Connection>& connection) {
    if (!connection->subject()) return std::make_shared<Stranger>(issuer_, connection);
    const std::string& node = connection->subject()->node;
    if (const Result<> good = standing(*connection->subject()); !good) {
      ++refused_;
      log::warn("refused a node",
                {{"node", node}, {"peer", connection->address()}, {"why", good.error().text()}});
      return fail(good.error());
    }
    // After a power cut or a new address, the old connection only looks alive.
    if (const auto older = visits_.find(node); older != visits_.end()) {
      older->second->connection().end(
          {Code::conflict, "another connection has come with this node's certificate"});
    }
    auto hub = KEELSON_TRY(accept_(node, connection));
    return std::make_shared<Visit>(*this, connection, std::move(hub));
  }

  void review(const Object& config_map) {
    const std::string node = Record::read(config_map).value_or(Record()).node;
    loop_.poller().run([&] {
      if (const auto found = visits_.find(node); found != visits_.end()) {
        found->second->check_record();
      } else if (!record_of(node)) {
        reporter_.forget(node);
      }
    });
  }

  const EntranceOptions options_;
  Accept accept_;
  Loop loop_;
  Cache<> cache_;
  Projection<Record> records_;
  Reporter reporter_;
  Issuer issuer_;
  std::unordered_map<std::string, Visit*> visits_;  ///< For the loop's thread.
  std::atomic<std::size_t> connected_ = 0;
  std::atomic<std::uint64_t> refused_ = 0;
  std::unique_ptr<Listener> listener_;
  Subscription changes_;
  std::jthread reviewer_;
};

Result<Entrance> Entrance::open(const Client& client, EntranceOptions options, Accept accept,
                                std::stop_token stop) {
  if (options.certificate_lifetime < std::chrono::minutes(1) ||
      options.certificate_lifetime > 10 * default_certificate_life) {
    return fail(Code::invalid, "a certificate must last between 1m and 87600h");
  }
  const Authority authority = KEELSON_TRY(Authority::obtain(client, options.ns, stop));
  const net::Identity identity = KEELSON_TRY(authority.issue_for_hub());
  TlsContext tls =
      KEELSON_TRY(hub_tls({.authority = authority.certificate(), .identity = identity}));
  Loop loop = KEELSON_TRY(Loop::start());
  auto state = std::make_unique<State>(client, std::move(options), std::move(accept), authority,
                                       std::move(loop));
  KEELSON_TRY(state->listen(std::move(tls), stop));
  return Entrance(std::move(state));
}

Entrance::Entrance(std::unique_ptr<State> state) : state_(std::move(state)) {}
Entrance::Entrance(Entrance&&) noexcept = default;
Entrance& Entrance::operator=(Entrance&&) noexcept = default;
Entrance::~Entrance() = default;

std::uint16_t Entrance::port() const { return state_->port(); }

EntranceCounts Entrance::counts() const { return state_->counts(); }

bool Entrance::is_enrolled(const std::string& node) const {
  const auto record = state_->record_of(node);
  return record && !record->revoked;
}

}  // namespace keelson::edge
