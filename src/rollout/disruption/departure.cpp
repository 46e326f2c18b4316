#include "departure.h"

namespace keelson::rollout::disruption {

Departure departure_of(const PodFacts& pod, bool routed, bool node_lost) {
  if (pod.terminating) return node_lost ? Departure::abandon : Departure::terminating;
  if (node_lost || pod.stage == Stage::finished || (pod.gated && pod.gate == Gate::none)) {
    return Departure::remove;
  }
  if (pod.gate != Gate::draining && pod.gate != Gate::offline) return Departure::close;
  return routed || (pod.gated && pod.ready) ? Departure::unpublish : Departure::drain;
}

}  // namespace keelson::rollout::disruption
