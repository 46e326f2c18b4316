#pragma once

// From the answers to a pod's checks to its health.

#include <cstddef>
#include <optional>

#include <keelson/core/time.h>

#include "check_plan.h"
#include "health.h"

namespace keelson::rollout {

inline constexpr std::size_t max_check_reply_bytes = std::size_t{1} << 20;
/// A reply may echo its whole payload, and there is one for each pod.
inline constexpr std::size_t max_kept_metas_bytes = 2048;

struct CheckReply {
  enum class Kind { success, failure, unreadable };

  Kind kind = Kind::failure;
  bool acknowledged = false;
  std::shared_ptr<const Json> metas;
  std::string problem;

  static CheckReply of(const CheckPlan& plan, int status, std::string_view body);
  static CheckReply of(const Error& error);
};

class Diagnosis {
 public:
  /// Takes in a reply, and says how long to wait until the next check.
  Duration note(CheckReply reply, const Checker& checker, Instant now, Duration period);
  /// The pod has been told something new, so its next answers are worth asking for soon.
  void hurry() { waits_ = 0; }

  [[nodiscard]] const Health& health() const { return health_; }
  [[nodiscard]] bool last_failed() const { return failures_ > 0; }

 private:
  void note_failure(const Checker& checker, Instant now, Duration period);

  Health health_;
  int failures_ = 0;  ///< In a row.
  int waits_ = 0;
  Instant since_;  ///< The first of those failures, or once it is lost, when it became so.
};

}  // namespace keelson::rollout
