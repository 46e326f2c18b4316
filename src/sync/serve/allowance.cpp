#include "allowance.h"

#include <algorithm>
#include <string>
#include <utility>

namespace keelson::sync::serve {

Result<Allowance::Ticket> Allowance::admit(bool watch) {
  const auto refuse = [](int limit, const char* what) {
    return fail(Code::too_many_requests,
                "the limit of " + std::to_string(limit) + " " + what + " is reached; try again");
  };
  const std::lock_guard lock(mutex_);
  const Instant now = clock_.now();
  const std::chrono::duration<double> passed = now - std::exchange(refilled_, now);
  spent_ = std::max(0.0, spent_ - passed.count() * limits_.rate);
  if (spent_ + 1 > 3.0 * limits_.rate) return refuse(limits_.rate, "requests a second");
  int& running = watch ? watches_ : requests_;
  const int most = watch ? limits_.watches : limits_.requests;
  if (running >= most) return refuse(most, watch ? "watches" : "requests at once");
  ++spent_;
  ++running;
  return Ticket(&running, [this](int* count) {
    const std::lock_guard leaving(mutex_);
    --*count;
  });
}

}  // namespace keelson::sync::serve
