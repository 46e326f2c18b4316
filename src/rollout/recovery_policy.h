#pragma once

#include <chrono>
#include <optional>

#include <keelson/core/json.h>

namespace keelson::rollout {

/// What is done about a worker that is broken or reclaimed.
struct RecoveryPolicy {
  enum class Strategy {
    back_up,         ///< The default: a backup first.
    direct_release,  ///< The old one goes first.
    rebuild_dead,    ///< The same if it is dead, and else a backup.
    not_recover,
  };

  Strategy strategy = Strategy::back_up;

  // How long a pod may take before it is broken.
  std::chrono::seconds to_schedule{300};
  std::chrono::seconds to_run{600};
  std::optional<std::chrono::seconds> to_be_ready;

  /// How long a dead worker is kept once its backup is available.
  std::chrono::seconds keep_dead{0};

  /// How many dead workers may be replaced in any `window`. None: any number.
  std::optional<int> quota = 5;
  std::chrono::seconds window{600};
  /// The number as written, which for gangs limits how many are replaced at once.
  std::optional<int> stated_quota;

  /// From the spec of a group, a set or a worker.
  static RecoveryPolicy of(const Json& spec);

  /// Whether a pod that someone deletes is a case for this policy, and not simply replaced.
  [[nodiscard]] bool covers_deletions() const {
    return stated_quota || strategy == Strategy::not_recover;
  }
};

/// A field in seconds, or nothing if it is absent or below `least`.
std::optional<std::chrono::seconds> seconds_of(const Json& field, int least);

}  // namespace keelson::rollout
