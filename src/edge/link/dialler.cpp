#include "link/dialler.h"

#include <algorithm>
#include <random>

#include "link/poller.h"

namespace keelson::edge {
namespace {

/// A shorter connection counts as a failure, so that a hub that drops a node isn't hammered.
constexpr Duration steady_connection = std::chrono::seconds(10);

}  // namespace

Dialler::Dialler(Loop loop, DiallerOptions options, Hooks hooks)
    : loop_(std::move(loop)), options_(std::move(options)), hooks_(std::move(hooks)) {
  loop_.poller().post([this] { begin_round(); });
}

Dialler::~Dialler() {
  loop_.poller().run([&] {
    alive_.reset();
    if (connection_) connection_->end({Code::cancelled, "the agent is stopping"});
  });
}

void Dialler::begin_round() {
  hubs_left_.assign(options_.hubs.begin(), options_.hubs.end());
  std::ranges::shuffle(hubs_left_, std::random_device());
  addresses_left_.clear();
  problem_.reset();
  try_next();
}

void Dialler::try_next() {
  while (!addresses_left_.empty()) {
    const Endpoint address = std::move(addresses_left_.front());
    addresses_left_.pop_front();
    const Result<> started = dial(address);
    if (started) return;
    note(started.error());
  }
  if (hubs_left_.empty()) return rest();
  hub_ = std::move(hubs_left_.front());
  hubs_left_.pop_front();
  if (hub_.is_numeric()) return resolved(std::vector{hub_});
  Poller& poller = loop_.poller();
  poller.run_aside([this, &poller, hub = hub_, alive = std::weak_ptr(alive_)] {
    poller.post([this, alive, addresses = resolve(hub)] {
      if (!alive.expired()) resolved(addresses);
    });
  });
}

void Dialler::resolved(Result<std::vector<Endpoint>> addresses) {
  if (addresses) {
    addresses_left_.assign(addresses->begin(), addresses->end());
  } else {
    note(addresses.error());
  }
  try_next();
}

Result<> Dialler::dial(const Endpoint& address) {
  Descriptor socket = KEELSON_TRY(connect_to(address));
  TlsStream stream = KEELSON_TRY(
      TlsStream::over(std::move(socket), options_.tls, hub_.is_numeric() ? "" : hub_.host));
  const auto opened = [this](const std::shared_ptr<Connection>& connection) {
    opened_at_ = Instant::clock::now();
    return hooks_.opened(hub_, connection);
  };
  connection_ = std::make_shared<Connection>(
      loop_.poller(), std::move(stream), options_.timing,
      Connection::Hooks{opened, [this](const Error& why) { ended(why); }});
  connection_->start();
  return {};
}

void Dialler::ended(const Error& why) {
  connection_.reset();
  if (!alive_) return;
  if (!opened_at_) {
    note(why);
    return try_next();
  }
  if (Instant::clock::now() - *opened_at_ >= steady_connection) failures_ = 0;
  opened_at_.reset();
  problem_ = {hub_, why};
  rest();
}

void Dialler::note(const Error& why) {
  // A hub's refusal says more than another's absence.
  if (!problem_ || why.code != Code::unavailable) problem_ = {hub_, why};
}

void Dialler::rest() {
  hooks_.down(problem_->first, problem_->second);
  failures_ = std::min(failures_ + 1, 30);
  loop_.poller().at(Instant::clock::now() + options_.backoff.delay(failures_),
                    [this, alive = std::weak_ptr(alive_)] {
                      if (!alive.expired()) begin_round();
                    });
}

}  // namespace keelson::edge
