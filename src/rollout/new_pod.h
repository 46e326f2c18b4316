#pragma once

// What a new pod gets beyond its template.

#include <string>

#include <keelson/core/json.h>

#include "pod_template.h"

namespace keelson::rollout {

/// Which replica a worker and its pod stand for. For a worker without a set, only `worker` is
/// needed.
struct Identity {
  std::string ns;
  std::string group;
  std::string set;
  std::string shard;
  std::string worker;  ///< Without a gang's part.
  int ordinal = -1;
  std::string backs_up;  ///< The name of the pod that it is to replace.
  std::string avoid;     ///< A node to keep off, if there is another.
  Json details;          ///< By part. A pod that is no part is filed under the empty string.
};

/// The labels that a worker and its pod share. `part` is one of a template's `pods()`.
Json identity_labels(const Identity& identity, const PodTemplate& part);

/// The pod, without an owner.
Json new_pod(const Identity& identity, const PodTemplate& part, std::string_view worker_uid);

}  // namespace keelson::rollout
