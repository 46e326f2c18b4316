#pragma once

#include <memory>

#include <keelson/client/write_queue.h>

#include "data/prober.h"
#include "knowledge.h"
#include "metrics.h"
#include "publish/routing.h"

namespace keelson::rollout {

/// What the controllers of one process share.
struct Services {
  std::shared_ptr<const Feeds> feeds;
  Routing routing;
  std::shared_ptr<Prober> prober;
  std::shared_ptr<RolloutMetrics> metrics;
  std::shared_ptr<WriteQueue> steps;  ///< Carries the planner's writes.
};

}  // namespace keelson::rollout
