#include "identity/uplink.h"

#include <mutex>

#include <keelson/core/clock.h>
#include <keelson/core/log.h>

#include "link/dialler.h"

namespace keelson::edge {
namespace {

Result<TlsContext> tls_with(const Credentials& credentials) {
  return node_tls({.authority = credentials.authority, .identity = credentials.identity});
}

}  // namespace

class Uplink::State {
 public:
  State(UplinkOptions options, Connected connected)
      : options_(std::move(options)), connected_(std::move(connected)) {}

  Result<> start(Loop loop) {
    const Credentials& credentials = options_.credentials;
    DiallerOptions dialling{.backoff = options_.backoff, .timing = options_.timing};
    dialling.hubs = KEELSON_TRY(parse_hubs(credentials.hubs));
    dialling.tls = KEELSON_TRY(tls_with(credentials));
    const Time expiry = KEELSON_TRY(net::certificate_expiry(credentials.identity.certificate));
    const std::lock_guard lock(mutex_);  // Holds back the hooks until there is a dialler.
    status_ = {false, dialling.hubs[0].text(), Clock::system().wall(), "connecting", expiry};
    dialler_.emplace(
        std::move(loop), std::move(dialling),
        Dialler::Hooks{std::bind_front(&State::opened, this), std::bind_front(&State::down, this)});
    return {};
  }

  UplinkStatus status() const {
    const std::lock_guard lock(mutex_);
    return status_;
  }

 private:
  /// Takes the messages about certificates, and passes on the rest.
  class Renewer final : public Receiver {
   public:
    Renewer(State& state, std::shared_ptr<Channel> channel, std::shared_ptr<Receiver> agent)
        : state_(state), channel_(std::move(channel)), agent_(std::move(agent)) {}

    void receive(Message message) override {
      Result<> outcome;
      if (std::holds_alternative<RenewalDue>(message)) {
        outcome = ask();
      } else if (const auto* issued = std::get_if<CertificateIssued>(&message)) {
        outcome = state_.adopt({issued->certificate, std::exchange(next_key_, {})});
        if (outcome) channel_->close({Code::unavailable, "the node has a new certificate"});
      } else {
        agent_->receive(std::move(message));
      }
      if (!outcome) log::error("can't renew the certificate", {{"error", outcome.error().text()}});
    }

    void closed(const Error& why) override { agent_->closed(why); }

   private:
    Result<> ask() {
      const net::KeyPair keys = KEELSON_TRY(net::generate_key_pair());
      next_key_ = keys.private_key;
      channel_->send(CertificateWanted{.public_key = keys.public_key});
      return {};
    }

    State& state_;
    std::shared_ptr<Channel> channel_;
    std::shared_ptr<Receiver> agent_;
    std::string next_key_;
  };

  std::shared_ptr<Receiver> opened(const Endpoint& hub, const std::shared_ptr<Channel>& channel) {
    {
      const std::lock_guard lock(mutex_);
      status_ = {true, hub.text(), Clock::system().wall(), {}, status_.certificate_expiry};
    }
    log::info("the link is up", {{"hub", hub.text()}});
    return std::make_shared<Renewer>(*this, channel, connected_(channel));
  }

  void down(const Endpoint& hub, const Error& why) {
    const std::lock_guard lock(mutex_);
    if (std::exchange(status_.connected, false)) status_.since = Clock::system().wall();
    status_.hub = hub.text();
    // An outage may last for months, on a small disk.
    if (std::exchange(status_.problem, why.text()) == why.text()) return;
    log::warn("the link is down", {{"hub", status_.hub}, {"error", status_.problem}});
  }

  Result<> adopt(net::Identity identity) {
    Credentials next = options_.credentials;
    next.identity = std::move(identity);
    KEELSON_TRY(net::check_issued_by(next.identity, next.authority));
    const Time expiry = KEELSON_TRY(net::certificate_expiry(next.identity.certificate));
    TlsContext tls = KEELSON_TRY(tls_with(next));
    if (!options_.folder.empty()) {
      // Keeps an edit of the list of hubs, which the next start is to use.
      if (auto saved = load_credentials(options_.folder)) {
        if (saved->identity.certificate != options_.credentials.identity.certificate) {
          return fail(Code::conflict, "the node has joined again. Restart the agent");
        }
        next.hubs = std::move(saved->hubs);
      }
      KEELSON_TRY(save_credentials(options_.folder, next));
    }
    options_.credentials = std::move(next);
    const std::lock_guard lock(mutex_);
    dialler_->use(std::move(tls));
    status_.certificate_expiry = expiry;
    return {};
  }

  UplinkOptions options_;
  Connected connected_;
  mutable std::mutex mutex_;
  UplinkStatus status_;
  std::optional<Dialler> dialler_;
};

Result<Uplink> Uplink::start(Loop loop, UplinkOptions options, Connected connected) {
  auto state = std::make_unique<State>(std::move(options), std::move(connected));
  KEELSON_TRY(state->start(std::move(loop)));
  return Uplink(std::move(state));
}

Uplink::Uplink(std::unique_ptr<State> state) : state_(std::move(state)) {}
Uplink::Uplink(Uplink&&) noexcept = default;
Uplink& Uplink::operator=(Uplink&&) noexcept = default;
Uplink::~Uplink() = default;

UplinkStatus Uplink::status() const { return state_->status(); }

}  // namespace keelson::edge
