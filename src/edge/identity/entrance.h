#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stop_token>
#include <string>

#include <keelson/client/client.h>
#include <keelson/core/clock.h>

#include "identity/enrolment.h"
#include "link/channel.h"
#include "link/loop.h"

namespace keelson::edge {

struct EntranceOptions {
  std::string ns = default_edge_namespace;  ///< Where the authority and the enrolments are.
  std::string address = "0.0.0.0";          ///< An IP address.
  std::uint16_t port = default_hub_port;    ///< 0 picks a free one.
  std::size_t max_connections = 10000;
  Duration certificate_lifetime = default_certificate_life;
  Timing timing;
  Clock* clock = &Clock::system();  ///< For tokens and certificates.
};

struct EntranceCounts {
  std::size_t enrolled = 0;
  std::size_t connected = 0;
  std::uint64_t refused = 0;       ///< Connections, tokens and renewals.
  std::uint64_t certificates = 0;  ///< Issued.
  Traffic traffic;
};

/// A hub's port. It enrols nodes, renews their certificates, cuts off those that are revoked, and
/// publishes the state of each link for `keelson edge status`. Thread-safe.
class Entrance {
 public:
  /// Creates the authority if there is none, waits until the enrolments are read, and listens.
  [[nodiscard]] static Result<Entrance> open(const Client& client, EntranceOptions options,
                                             Accept accept, std::stop_token stop = {});

  Entrance(Entrance&&) noexcept;
  Entrance& operator=(Entrance&&) noexcept;
  /// Every Receiver has been `closed` when it returns.
  ~Entrance();

  [[nodiscard]] std::uint16_t port() const;
  [[nodiscard]] EntranceCounts counts() const;
  /// Whether `node` is enrolled and not revoked.
  [[nodiscard]] bool is_enrolled(const std::string& node) const;

 private:
  class State;
  explicit Entrance(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace keelson::edge
