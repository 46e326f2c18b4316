#include "recovery_policy.h"

#include <algorithm>

namespace keelson::rollout {

std::optional<std::chrono::seconds> seconds_of(const Json& field, int least) {
  const std::int64_t given = field.int_or(-1);
  if (given < least) return std::nullopt;
  return std::chrono::seconds(std::min<std::int64_t>(given, 31'536'000));
}

RecoveryPolicy RecoveryPolicy::of(const Json& spec) {
  RecoveryPolicy policy;
  const Json& strategy = spec["recoverStrategy"];
  if (strategy == "directRelease") policy.strategy = Strategy::direct_release;
  if (strategy == "rebuildDead") policy.strategy = Strategy::rebuild_dead;
  if (strategy == "notRecover") policy.strategy = Strategy::not_recover;

  policy.to_schedule = seconds_of(spec["resourceMatchTimeout"], 1).value_or(policy.to_schedule);
  policy.to_run = seconds_of(spec["processMatchTimeout"], 1).value_or(policy.to_run);
  policy.to_be_ready = seconds_of(spec["workerReadyTimeout"], 1);
  policy.keep_dead = seconds_of(spec["delayDeleteBackupSeconds"], 0).value_or(policy.keep_dead);

  const Json& quota = spec["brokenRecoverQuotaConfig"];
  const auto window = seconds_of(quota["timeWindow"], 1);
  policy.window = window.value_or(policy.window);
  if (const std::int64_t count = quota["maxFailedCount"].int_or(-1); count >= 0) {
    const bool is_default = count == policy.quota;
    policy.quota = policy.stated_quota = static_cast<int>(std::min<std::int64_t>(count, 100'000));
    if (!window && !is_default && count > 0) policy.quota.reset();
  }
  return policy;
}

}  // namespace keelson::rollout
