#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

namespace keelson::detail {

/// What one candidate knows of a Lease, and what it may write. It does no I/O.
class LeaseRecord {
 public:
  LeaseRecord(std::string name, std::string identity, Duration duration);

  /// Notes the Lease as the server gave it, or null for a missing one.
  void observe(Json lease, Instant now);

  [[nodiscard]] bool exists() const { return !lease_.is_null(); }
  /// The last that was seen, even if the Lease has been deleted since.
  [[nodiscard]] std::string_view holder() const { return spec_["holderIdentity"].string_or(); }
  [[nodiscard]] bool is_ours() const { return holder() == identity_; }
  /// When the holder's claim ends, unless it is renewed.
  [[nodiscard]] Instant runs_out() const;
  [[nodiscard]] bool may_claim(Instant now) const;

  /// The Lease to write in order to take or renew it, conditional on the one observed.
  [[nodiscard]] Json claimed(Time now) const;
  /// The same, to give it up.
  [[nodiscard]] Json released(Time now) const;

 private:
  std::string name_;
  std::string identity_;
  Duration duration_;
  Json lease_;
  Json spec_;
  Instant changed_at_;
};

}  // namespace keelson::detail
