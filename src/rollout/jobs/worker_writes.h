#pragma once

#include <optional>

#include <keelson/client/write.h>

#include "worker_survey.h"

namespace keelson::rollout::jobs {

/// The next write that makes a worker ours, if a user or kube-sharding made it: first its pod, with
/// a record of what that runs, and then the worker itself.
Result<std::optional<Write>> enrolment(const Object& worker,
                                       const std::vector<core::v1::Pod>& pods);

/// The write of the survey's move, conditional on the state that it was decided from.
Write write_of(const WorkerSurvey& survey, const WorkerSpec& spec, Time now);

/// A dry run of the creation of its next pod.
Write trial_of(const WorkerSurvey& survey, const WorkerSpec& spec);

}  // namespace keelson::rollout::jobs
