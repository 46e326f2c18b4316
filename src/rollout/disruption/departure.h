#pragma once

#include "facts.h"

namespace keelson::rollout::disruption {

/// The next step for a pod whose set is being deleted.
enum class Departure {
  close,        ///< Its gate.
  unpublish,    ///< Wait until it has left routing.
  drain,        ///< Delete it once it has been here for the drain delay.
  remove,       ///< Delete it now: no request can be under way.
  terminating,  ///< Wait until it has gone.
  abandon,      ///< Deleted, but no kubelet will confirm that.
};

Departure departure_of(const PodFacts& pod, bool routed, bool node_lost);

}  // namespace keelson::rollout::disruption
