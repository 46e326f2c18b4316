#pragma once

// What kube-sharding's workers and pods amount to in our terms. Its versions are only ever compared
// with each other.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/core/json.h>

#include "pod_template.h"

namespace keelson::rollout::takeover {

inline constexpr std::string_view their_finalizer = "smoothDeletion";
inline constexpr std::string_view their_pod_finalizer = "protection-delete.pod.c2/service";
inline constexpr std::string_view their_publisher_finalizer = "carbon.taobao.com/service-finalizer";

/// The ID of no template, for a pod that can only be replaced.
inline constexpr std::string_view unknown_template = "unknown";

/// A worker with its pod, which is null if it has none.
struct Holding {
  Json worker;
  Json pod;
};

enum class Fate {
  stays,
  replaced,  ///< It leaves once another is ready.
  released,
};

/// One replica: a single worker, or a gang's.
struct Heir {
  std::vector<const Holding*> members;
  Fate fate = Fate::stays;
  int ordinal = -1;
  std::string template_id;  ///< Empty if it has no pod.
  /// Set if that ID was worked out just now, and is not the wanted template's.
  std::optional<PodTemplate> older;
  Json payload;  ///< That goes with `older`. Workers have no health checker of their own.
};

/// Gives the same answer for a replica however far an earlier takeover got, provided that pods are
/// labelled before workers, and workers that leave before those that stay. `synonym` is a template
/// that is known to be kube-sharding's copy of `wanted`, or null.
std::vector<Heir> heirs_of(const std::vector<Holding>& holdings, const PodTemplate& wanted,
                           const Json& synonym);

/// The `template`, `signature` and payload that the pod runs, which an update in flight keeps from
/// being its worker's. Null if that is unknown. One of `peers` may still have the earlier plan.
Json running_plan(const Holding& holding, const std::vector<Holding>& peers);

bool is_ours(const Json& worker);
/// Empty unless it is in a gang.
std::string_view part_of(const Json& worker);

}  // namespace keelson::rollout::takeover
