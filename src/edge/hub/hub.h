#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/core/clock.h>
#include <keelson/runtime/metrics.h>

#include "link/channel.h"

namespace keelson::edge::hub {

struct HubOptions {
  std::vector<std::string> namespaces;  ///< Whose pods it serves. Empty: all.
  bool cluster_network = true;          ///< Whether nodes may ask to serve kube-proxy and DNS.
  int forwarders = 32;                  ///< Requests of nodes that run at a time.
  /// Once it has been out of touch with the API server for this long, it sends its nodes away, so
  /// that they find another replica or know that they are offline.
  Duration blind_limit = std::chrono::minutes(1);
  Metrics metrics;
  Clock* clock = &Clock::system();
};

/// All of a hub but its port: it keeps connected nodes in step, and forwards their requests. It
/// stores nothing. Thread-safe.
class Hub {
 public:
  /// Starts to read the cluster. It accepts nodes meanwhile and renews their Leases, so that after
  /// a restart they don't back off ever longer.
  Hub(const Client& client, HubOptions options);

  Hub(Hub&&) noexcept;
  Hub& operator=(Hub&&) noexcept;
  /// Every Receiver must have been `closed`.
  ~Hub();

  /// Waits until it has read all, and begins to deliver. Call it once.
  [[nodiscard]] Result<> open(const std::stop_token& stop = {}) const;

  /// An `Accept`.
  [[nodiscard]] Result<std::shared_ptr<Receiver>> accept(const std::string& node,
                                                         std::shared_ptr<Channel> channel) const;

  /// Fails while what it knows may be out of date.
  [[nodiscard]] Result<> check() const;

  /// Keeps the pods of enrolled nodes from eviction for `time`, until the result is dropped, which
  /// must be before the hub is. Replicas take turns through a Lease in `ns`. Call it once.
  [[nodiscard]] std::shared_ptr<void> keep_autonomy(
      Duration time, std::string ns, std::function<bool(const std::string&)> is_enrolled) const;

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace keelson::edge::hub
