#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include <keelson/core/backoff.h>

#include "link/connection.h"

namespace keelson::edge {

struct DiallerOptions {
  std::vector<Endpoint> hubs;  ///< At least one.
  TlsContext tls;
  Backoff backoff;
  Timing timing;
};

/// Keeps one connection up. A round tries each address of each hub, from a random hub on, and the
/// back-off comes between rounds. The hooks run on the loop's thread.
class Dialler {
 public:
  struct Hooks {
    std::function<std::shared_ptr<Receiver>(const Endpoint& hub, std::shared_ptr<Channel>)> opened;
    /// The connection was lost, or a whole round has failed.
    std::function<void(const Endpoint& hub, const Error& why)> down;
  };

  Dialler(Loop loop, DiallerOptions options, Hooks hooks);
  /// Ends the connection. No hook runs after it.
  ~Dialler();

  /// For later connections. Only on the loop's thread.
  void use(TlsContext tls) { options_.tls = std::move(tls); }

 private:
  void begin_round();
  void try_next();
  void resolved(Result<std::vector<Endpoint>> addresses);
  Result<> dial(const Endpoint& address);
  void ended(const Error& why);
  void note(const Error& why);
  void rest();

  Loop loop_;
  DiallerOptions options_;
  Hooks hooks_;
  std::shared_ptr<void> alive_ = std::make_shared<bool>();
  std::deque<Endpoint> hubs_left_;
  std::deque<Endpoint> addresses_left_;
  Endpoint hub_;
  std::optional<std::pair<Endpoint, Error>> problem_;  ///< The most telling of this round.
  std::shared_ptr<Connection> connection_;
  std::optional<Instant> opened_at_;
  int failures_ = 0;
};

}  // namespace keelson::edge
