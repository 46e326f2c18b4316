#pragma once

// A lone worker and its pods as `decide` sees them, and the way back to the objects.

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "data/prober.h"
#include "knowledge.h"
#include "publish/routing.h"
#include "timers.h"
#include "worker_plan.h"
#include "worker_record.h"
#include "worker_spec.h"
#include "worker_status.h"

namespace keelson::rollout::jobs {

/// What is kept of one worker between passes. Losing it costs time, never safety.
struct WorkerMemory {
  std::string uid;
  std::int64_t generation = 0;  ///< That of `spec`.
  WorkerSpec spec;
  Timers timers;
  Checkups checkups;
  std::set<std::string> fixed_pods;  ///< The UIDs of those that can't be updated in place.
  std::string refusal;               ///< What the server said to the last move.
};

struct SurveyedPod {
  core::v1::Pod object;
  PodFacts facts;
  std::optional<PodTemplate> pod_template;  ///< None if it is unknown.
  WorkerOutlook outlook;
  std::string withdrawing_from;  ///< The slice that lists it, though it is offline.
};

struct WorkerSurvey {
  Object object;
  WorkerFacts facts;
  Json json;
  std::vector<SurveyedPod> pods;  ///< One for each of the situation's.
  WorkerRecord record;
  Situation situation;
  Decision decision;
};

/// The two names that its pods can have, so that no stale cache or crash ever gives it a third.
std::array<std::string, 2> pod_names(const Object& worker);

/// Also decides, and enters the decision in the record. `pods` are those that it controls.
Result<WorkerSurvey> survey_worker(const Object& worker, const std::vector<core::v1::Pod>& pods,
                                   const Feeds& feeds, const Routes& routes, WorkerMemory& memory);

/// The status that the worker should have.
Json lone_status(const WorkerSurvey& survey, const WorkerMemory& memory);

}  // namespace keelson::rollout::jobs
