#pragma once

#include "agent/upstream.h"

namespace keelson::edge::agent {

/// The kubelet's Lease, which lives in memory. Each renewal becomes one Heartbeat, so the real one
/// is renewed only while the kubelet is alive.
class Lease {
 public:
  Lease(const std::string& node, const Upstream& upstream, const Clock& clock)
      : node_(node), upstream_(upstream), clock_(clock) {}

  [[nodiscard]] Result<> handle(const Exchange& exchange);
  [[nodiscard]] bool kubelet_alive() const { return clock_.now() < expires_; }

 private:
  const std::string& node_;
  const Upstream& upstream_;
  const Clock& clock_;
  std::string body_;
  std::uint64_t renewals_ = 0;
  Instant expires_ = Instant::min();
};

}  // namespace keelson::edge::agent
