#pragma once

#include <memory>

#include <keelson/runtime/manager.h>

#include "knowledge.h"

namespace keelson::rollout {

class Prober;
class Routing;

/// Whether the WorkerNode belongs to no RollingSet, and never did.
bool is_lone_worker(const Object& worker);

/// The controllers of CarbonJobs and of lone workers.
void add_jobs(Manager& manager, const std::shared_ptr<const Feeds>& feeds, const Routing& routing,
              const std::shared_ptr<Prober>& prober);

}  // namespace keelson::rollout
