#pragma once

#include <atomic>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include <keelson/client/client.h>
#include <keelson/core/clock.h>
#include <keelson/core/key.h>
#include <keelson/core/result.h>

namespace keelson {

/// The `Error::reason` of a lease that was held and then lost.
inline constexpr std::string_view reason_lease_lost = "LeaseLost";

/// The durations must satisfy `lease_duration > renew_deadline > 1.2 * retry_period > 0`.
struct LeaderElectionOptions {
  Key lease;             ///< Without a namespace, it is in the client's.
  std::string identity;  ///< Unique to this process. Empty: the host name and a random suffix.
  /// How long others wait for a lease that has stopped changing. Rounded up to seconds.
  Duration lease_duration = std::chrono::seconds(15);
  /// How long the leader goes on without a renewal.
  Duration renew_deadline = std::chrono::seconds(10);
  Duration retry_period = std::chrono::seconds(2);
};

/// Elects one process among those that name the same Lease, client-go's included. It has a
/// connection of its own, and times leases on the local monotonic clock, so clocks may disagree.
///
/// A lease is not a fence: a write that was sent in time can still arrive late. Make writes
/// conditional where that matters.
class LeaderElector {
 public:
  LeaderElector(const Client& client, LeaderElectionOptions options,
                Clock& clock = Clock::system());

  /// Waits to be elected, calls `lead` on this thread, and releases the lease when that returns.
  /// The token of `lead` fires with `stop`, and when the lease is lost, which is an error. So is a
  /// server that keeps refusing the Lease, as for want of permission. One call at a time.
  [[nodiscard]] Result<> run(const std::stop_token& stop,
                             const std::function<void(std::stop_token)>& lead);

  /// Thread-safe, and as cheap as reading the clock. It depends on no other thread, so it is right
  /// at once in a process that has just been thawed.
  [[nodiscard]] bool still_leader() const { return clock_.now() < leads_until_.load(); }

  [[nodiscard]] const std::string& identity() const { return options_.identity; }

 private:
  class Term;

  Client client_;
  LeaderElectionOptions options_;
  Clock& clock_;
  std::atomic<Instant> leads_until_{Instant::min()};
};

}  // namespace keelson
