#pragma once

#include <memory>
#include <mutex>

#include <keelson/core/clock.h>
#include <keelson/core/result.h>

namespace keelson::sync::serve {

/// Each holds for one credential, or for everyone together where there are none.
struct Limits {
  int rate = 100;  ///< Requests a second, with bursts of three times as many.
  int requests = 16;
  int watches = 64;
  Duration search_time = std::chrono::seconds(30);
};

/// Counts what one credential is using. Thread-safe.
class Allowance {
 public:
  /// A request counts as running until the last copy goes, which must be before the Allowance does.
  using Ticket = std::shared_ptr<void>;

  Allowance(const Limits& limits, Clock& clock) : limits_(limits), clock_(clock) {}

  /// Never waits: past a limit it is `Code::too_many_requests`.
  [[nodiscard]] Result<Ticket> admit(bool watch);

 private:
  const Limits limits_;
  Clock& clock_;
  std::mutex mutex_;
  Instant refilled_ = clock_.now();
  double spent_ = 0;
  int requests_ = 0;
  int watches_ = 0;
};

}  // namespace keelson::sync::serve
