#pragma once

#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

#include "worker_plan.h"

namespace keelson::rollout::jobs {

/// What a lone worker's pods can't tell, least of all once they are gone. It lives in the worker's
/// status, and is written before anything is done about it.
struct WorkerRecord {
  static constexpr int format = 1;

  // Of the current pod, or else of the last.
  std::string pod;  ///< Its UID.
  std::string node;
  std::string work;  ///< See `work_of`.
  bool succeeded = false;
  Cause cause = Cause::none;

  std::string dismissed;     ///< The UID of the pod that it took over from.
  std::vector<Time> deaths;  ///< When each of the latest dead pods was given up.

  /// Fails on a format from a later release.
  static Result<WorkerRecord> of(const Json& status);
  [[nodiscard]] Json json() const;
};

}  // namespace keelson::rollout::jobs
