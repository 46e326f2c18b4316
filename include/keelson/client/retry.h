#pragma once

#include <chrono>
#include <functional>
#include <stop_token>
#include <string_view>
#include <type_traits>

#include <keelson/client/client.h>
#include <keelson/core/backoff.h>
#include <keelson/core/clock.h>

namespace keelson {

struct RetryOptions {
  int attempts = 10;
  Backoff backoff{.initial = std::chrono::milliseconds(10), .limit = std::chrono::seconds(1)};
  Clock* clock = nullptr;  ///< Null: the system's.
};

/// Calls `attempt` until its `Result` is anything but `Code::conflict`, and gives the last one.
/// Each attempt must read afresh from the server: a cache may give the same stale object again.
template <class Attempt>
[[nodiscard]] std::invoke_result_t<Attempt&> retry_on_conflict(Attempt attempt,
                                                               const RetryOptions& options = {},
                                                               std::stop_token stop = {}) {
  Clock& clock = options.clock != nullptr ? *options.clock : Clock::system();
  for (int tried = 1;; ++tried) {
    auto result = attempt();
    if (!failed_with(result, Code::conflict) || tried >= options.attempts) return result;
    if (!clock.sleep_for(options.backoff.delay(tried), stop)) {
      return fail(Code::cancelled, "cancelled");
    }
  }
}

/// Reads the latest object and writes an edited copy as `Api::update` does, again after each
/// conflict. So `edit` may run several times.
template <class T>
[[nodiscard]] Result<T> update_latest(const Api<T>& api, std::string_view name,
                                      const std::function<void(Json&)>& edit,
                                      const WriteOptions& options = {}, std::stop_token stop = {}) {
  const Api<T> whole(api.client().with_json(), api.resource(), api.ns());
  const auto attempt = [&]() -> Result<T> {
    const T read = KEELSON_TRY(whole.get(name, {}, stop));
    return api.update(read, edit, options, stop);
  };
  return retry_on_conflict(attempt, {}, stop);
}

}  // namespace keelson
