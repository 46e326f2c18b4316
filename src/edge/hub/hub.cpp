#include "hub/hub.h"

#include <atomic>

#include <keelson/api/core/v1.h>
#include <keelson/core/log.h>

#include "hub/autonomy.h"
#include "hub/proof.h"
#include "hub/session.h"

namespace keelson::edge::hub {
namespace {

Error hub_is_blind() { return {Code::unavailable, "this hub has lost touch with the API server"}; }

}  // namespace

// Each part's threads use only the parts above it, but for the watches, whose feed goes first, and
// the facilities, which hold no state.
struct Hub::State {
  State(const Client& client, HubOptions chosen)
      : options(std::move(chosen)),
        instruments(Instruments::in(options.metrics)),
        watches({options.namespaces, options.cluster_network}),
        courier([this](const Id& id) { return watches.get(id); }, instruments, *options.clock),
        autonomy(client, watches, courier, instruments, *options.clock),
        examiner(client, watches, courier, *options.clock),
        facilities{client.with_timeout(longest_request_run),
                   *options.clock,
                   instruments,
                   watches,
                   courier,
                   examiner,
                   requests,
                   leases},
        requests({.threads = options.forwarders}),
        leases({.threads = options.forwarders / 2 + 1, .running = 1, .jobs = 2}) {}

  ~State() {
    prover = {};
    watches.stop_feeding();
  }

  void put(Kind kind, const Object& object) {
    if (!courier.put(kind, object)) return;
    if (kind == Kind::node) autonomy.review(object.name());
    if (kind == Kind::pod) {
      const core::v1::Pod pod(object);
      autonomy.review(pod.spec().node_name());
    }
  }

  void keep_lookout(const std::stop_token& stop) {
    Clock& clock = *options.clock;
    for (Instant last_seen = clock.now(); clock.sleep_for(std::chrono::seconds(1), stop);) {
      const std::optional<Error> trouble = watches.trouble();
      if (!trouble) last_seen = clock.now();
      const bool now_blind = trouble && clock.now() - last_seen >= options.blind_limit;
      if (!blind.exchange(now_blind) && now_blind) {
        log::error("sending all nodes away until the API server answers",
                   {{"reason", trouble->text()}});
      }
      if (now_blind) courier.close_all(hub_is_blind());
    }
  }

  const HubOptions options;
  const Instruments instruments;
  Watches watches;
  Courier courier;
  Autonomy autonomy;
  Examiner examiner;
  const Facilities facilities;
  FairPool requests;
  FairPool leases;
  std::atomic<bool> blind{false};
  std::jthread lookout;
  std::jthread prover;
};

Hub::Hub(const Client& client, HubOptions options)
    : state_(std::make_unique<State>(client, std::move(options))) {
  State* state = state_.get();
  state->courier.vouch(Instant::min());
  state->watches.start(
      client, {.put = [state](Kind kind, const Object& object) { state->put(kind, object); },
               .remove = [state](Kind kind,
                                 const Object& object) { state->courier.remove(kind, object); }});
  state->lookout = std::jthread([state](const std::stop_token& end) { state->keep_lookout(end); });
  state->prover = std::jthread([state, client](const std::stop_token& end) {
    keep_proving(client, state->watches, state->courier, *state->options.clock, end);
  });
}

Hub::Hub(Hub&&) noexcept = default;
Hub& Hub::operator=(Hub&&) noexcept = default;
Hub::~Hub() = default;

Result<> Hub::open(const std::stop_token& stop) const {
  KEELSON_TRY(state_->watches.wait_synced(stop));
  for (const std::string& node : state_->courier.open()) state_->examiner.examine(node);
  return {};
}

Result<std::shared_ptr<Receiver>> Hub::accept(const std::string& node,
                                              std::shared_ptr<Channel> channel) const {
  if (state_->blind) return fail(hub_is_blind());
  return open_session(state_->facilities, node, std::move(channel));
}

Result<> Hub::check() const {
  if (auto trouble = state_->watches.trouble()) return fail(std::move(*trouble));
  return {};
}

std::shared_ptr<void> Hub::keep_autonomy(
    Duration time, std::string ns, std::function<bool(const std::string&)> is_enrolled) const {
  state_->autonomy.start({time, std::move(ns), std::move(is_enrolled)});
  return {&state_->autonomy, [](Autonomy* autonomy) { autonomy->stop(); }};
}

}  // namespace keelson::edge::hub
