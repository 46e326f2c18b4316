#include "link/listener.h"

#include <keelson/core/log.h>

#include "link/poller.h"

namespace keelson::edge {

Listener::Listener(Loop loop, ListenerOptions options, Admit admit, Descriptor socket)
    : loop_(std::move(loop)),
      options_(std::move(options)),
      admit_(std::move(admit)),
      socket_(std::move(socket)),
      port_(local_end(socket_).port) {}

Result<std::unique_ptr<Listener>> Listener::open(Loop loop, ListenerOptions options, Admit admit) {
  Descriptor socket = KEELSON_TRY(listen_on(options.address));
  std::unique_ptr<Listener> listener(
      new Listener(std::move(loop), std::move(options), std::move(admit), std::move(socket)));
  Listener& self = *listener;
  Result<> watched;
  self.loop_.poller().run([&] {
    watched = self.loop_.poller().watch(self.socket_.get(), [&self] { self.accept(); });
    if (watched) self.resume();
  });
  KEELSON_TRY(watched);
  return listener;
}

Listener::~Listener() {
  loop_.poller().run([&] {
    while (!connections_.empty()) {
      connections_.begin()->second->end({Code::unavailable, "the hub is stopping"});
    }
    pause_.reset();
    loop_.poller().forget(socket_.get());
  });
}

void Listener::accept() {
  for (int count = 0; count < 32; ++count) {
    if (!make_room()) return pause();
    Result<Descriptor> socket = accept_from(socket_);
    if (!socket) {
      log::warn("can't take more nodes", {{"error", socket.error().text()}});
      return pause();
    }
    if (!*socket) return;
    // Handshakes with those who gave up in the queue would make the next ones give up too.
    if (!has_hung_up(*socket)) adopt(*std::move(socket));
  }
}

bool Listener::make_room() {
  if (greeting_since_.size() < options_.max_greetings) return true;
  const auto [oldest, since] = *greeting_since_.begin();
  if (Instant::clock::now() - since < options_.timing.greeting / 2) return false;
  connections_.at(oldest)->end({Code::too_many_requests, "the hub is busy"});
  return true;
}

void Listener::adopt(Descriptor socket) {
  Result<TlsStream> stream = TlsStream::over(std::move(socket), options_.tls);
  if (!stream) return;
  const std::uint64_t id = ++accepted_;
  const auto opened =
      [this, id](const std::shared_ptr<Connection>& peer) -> Result<std::shared_ptr<Receiver>> {
    if (!peer->subject()) return admit_(peer);
    if (connections_.size() - greeting_since_.size() >= options_.max_connections) {
      return fail(Code::too_many_requests, "the hub has its limit of " +
                                               std::to_string(options_.max_connections) + " nodes");
    }
    greeting_since_.erase(id);
    resume();
    return admit_(peer);
  };
  const auto ended = [this, id](const Error& why) {
    if (greeting_since_.erase(id) != 0) {
      // A load balancer's probes end so too, and are no news.
      const bool refused = why.code == Code::invalid || why.code == Code::unauthorized;
      (refused ? log::warn : log::debug)(
          "a greeting failed", {{"peer", connections_.at(id)->address()}, {"error", why.text()}});
    }
    connections_.erase(id);
    resume();
  };
  const auto connection = std::make_shared<Connection>(
      loop_.poller(), *std::move(stream), options_.timing, Connection::Hooks{opened, ended});
  connections_[id] = connection;
  greeting_since_[id] = Instant::clock::now();
  connection->start();
}

void Listener::pause() {
  loop_.poller().want(socket_.get(), false, false);
  pause_ = std::make_shared<bool>();
  loop_.poller().at(Instant::clock::now() + std::chrono::seconds(1),
                    [this, paused = std::weak_ptr(pause_)] {
                      if (!paused.expired()) resume();
                    });
}

void Listener::resume() {
  pause_.reset();
  loop_.poller().want(socket_.get(), true, false);
}

}  // namespace keelson::edge
