#pragma once

// What a CarbonJob's workers should be, and what its status is, from the objects alone.

#include <set>
#include <string>
#include <vector>

#include <keelson/client/write.h>
#include <keelson/core/time.h>

#include "facts.h"

namespace keelson::rollout::jobs {

inline constexpr std::size_t max_job_workers = 5000;

struct JobPlan {
  std::vector<Write> writes;  ///< Safe in any order, and if any of them fail.

  std::string error;  ///< Why the spec can't be followed. No worker is touched then.
  std::set<std::string> ignored;
  int target = 0;
  int total = 0;
  int succeeded = 0;
  int dead = 0;
  std::string problem;  ///< The first that a worker reports.
};

/// `workers` are those that it controls, and those with its label that nothing controls.
JobPlan plan_job(const Document& job, const std::vector<Document>& workers);

/// `refusal` is what the server said to one of the plan's writes, if it refused any.
Json job_status(const Document& job, const JobPlan& plan, std::string_view refusal, Time now);

}  // namespace keelson::rollout::jobs
