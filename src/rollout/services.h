#pragma once

#include <memory>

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
};

}  // namespace keelson::rollout
