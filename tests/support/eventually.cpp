#include "support/eventually.h"

#include <algorithm>
#include <thread>

namespace keelson::test {
namespace {

/// Whether `condition` gave `wanted` within `timeout`.
bool poll_for(bool wanted, const std::function<bool()>& condition,
              std::chrono::milliseconds timeout) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (auto pause = 2ms; condition() != wanted; pause = std::min(pause * 2, 100ms)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

}  // namespace

testing::AssertionResult eventually(const std::function<bool()>& condition,
                                    std::chrono::milliseconds timeout) {
  if (poll_for(true, condition, timeout)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "still not so after " << timeout.count() << " ms";
}

testing::AssertionResult consistently(const std::function<bool()>& condition,
                                      std::chrono::milliseconds duration) {
  if (!poll_for(false, condition, duration)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "didn't stay so for " << duration.count() << " ms";
}

}  // namespace keelson::test
