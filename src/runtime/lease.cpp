#include "lease.h"

#include <utility>

namespace keelson::detail {

LeaseRecord::LeaseRecord(std::string name, std::string identity, Duration duration)
    : name_(std::move(name)), identity_(std::move(identity)), duration_(duration) {}

void LeaseRecord::observe(Json lease, Instant now) {
  lease_ = std::move(lease);
  // The holder of a deleted Lease goes on leading, so its claim stands until it runs out.
  if (!exists() || lease_.get("spec") == spec_) return;
  spec_ = lease_.get("spec");
  changed_at_ = now;
}

Instant LeaseRecord::runs_out() const {
  // The holder's own duration counts, and our own clock: its timestamps are only for people.
  return changed_at_ + std::chrono::seconds(spec_["leaseDurationSeconds"].int_or());
}

bool LeaseRecord::may_claim(Instant now) const {
  return holder().empty() || is_ours() || now >= runs_out();
}

Json LeaseRecord::claimed(Time now) const {
  Json lease = lease_;
  lease["metadata"]["name"] = name_;
  Json& spec = lease["spec"] = spec_;
  spec["holderIdentity"] = identity_;
  spec["leaseDurationSeconds"] = std::chrono::ceil<std::chrono::seconds>(duration_).count();
  spec["renewTime"] = format_micro_time(now);
  if (!is_ours()) {
    spec["acquireTime"] = format_micro_time(now);
    spec["leaseTransitions"] = spec_.is_null() ? 0 : spec_["leaseTransitions"].int_or() + 1;
  }
  return lease;
}

Json LeaseRecord::released(Time now) const {
  Json lease = lease_;
  lease["spec"]["holderIdentity"] = "";
  lease["spec"]["leaseDurationSeconds"] = 1;
  lease["spec"]["renewTime"] = format_micro_time(now);
  return lease;
}

}  // namespace keelson::detail
