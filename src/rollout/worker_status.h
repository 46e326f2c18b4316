#pragma once

// A WorkerNode's status, in kube-sharding's terms, as a function of its pod.

#include <optional>
#include <string_view>

#include "data/health.h"
#include "diagnosis.h"
#include "facts.h"

namespace keelson::rollout {

/// What is known of a pod beyond the pod itself.
struct WorkerOutlook {
  bool available = false;        ///< Ready for `minReadySeconds`, and published.
  std::optional<Health> health;  ///< If it has an HTTP checker.
  Json service_conditions;
  BadReason bad_reason = BadReason::none;
};

struct WorkerState {
  std::string_view reason;
  std::string_view step;  ///< kube-sharding's name for the last step passed.
  bool passing = false;   ///< It ends by itself, and soon.
};

WorkerState worker_state(const PodFacts& pod, const WorkerOutlook& outlook);

/// It has no field that changes with time alone.
Json worker_status(const Json& worker, const core::v1::Pod& pod, const PodFacts& facts,
                   const WorkerOutlook& outlook, Time now);

/// For a worker whose pod is gone and is not replaced.
Json lost_worker_status(const Json& worker, Time now);

}  // namespace keelson::rollout
