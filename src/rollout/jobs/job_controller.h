#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include <keelson/runtime/manager.h>

#include "job_plan.h"

namespace keelson::rollout::jobs {

/// Keeps a CarbonJob's workers as it lists them. It needs no finalizer: the garbage collector
/// deletes them, and each drains itself. Thread-safe for different keys.
class JobController {
 public:
  JobController(Manager& manager, Cache<Object>& workers);

  Result<Next> reconcile(const Key& key, const std::stop_token& stop);

 private:
  Result<std::vector<Document>> read_workers(const Object& job, const std::stop_token& stop);
  Result<> send(const Object& job, const JobPlan& plan, const std::stop_token& stop);
  Result<> report(const Object& job, const JobPlan& plan, std::string_view refusal,
                  const std::stop_token& stop);

  Manager& manager_;
  Cache<Object>& jobs_;
  Cache<Object>& workers_;
  Index by_job_;
  EventRecorder& events_;
};

}  // namespace keelson::rollout::jobs
