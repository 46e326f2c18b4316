#include "diagnosis.h"

namespace keelson::rollout {

std::optional<Deadline> deadline_of(const PodFacts& pod, const RecoveryPolicy& policy,
                                    bool healthy) {
  if (pod.stage == Stage::leaving || pod.stage == Stage::finished) return std::nullopt;
  // A timestamp has lost its fraction of a second.
  constexpr std::chrono::seconds slack{1};
  if (pod.node.empty()) {
    return Deadline{BadReason::resource_not_match, pod.created + policy.to_schedule + slack,
                    "got no node within resourceMatchTimeout"};
  }
  const bool resized = !pod.restart || pod.restart->resize == Resize::done;
  const bool runs = pod.running && resized;
  // An open pod's `since` is when it became ready. Its time starts once its gate is closed.
  if (runs && pod.containers_ready && (healthy || pod.stage == Stage::open)) return std::nullopt;
  if (policy.to_be_ready && (runs || *policy.to_be_ready < policy.to_run)) {
    return Deadline{BadReason::not_ready, pod.since + *policy.to_be_ready + slack,
                    "was not ready within workerReadyTimeout"};
  }
  if (runs) return std::nullopt;
  return Deadline{BadReason::process_not_match, pod.since + policy.to_run + slack,
                  "did not run within processMatchTimeout"};
}

}  // namespace keelson::rollout
