#pragma once

// What Kubernetes can change in a running pod, and what such a change consists of.

#include <cstdint>

#include <keelson/core/json.h>

#include "pod_template.h"

namespace keelson::rollout {

/// Sets `shape` and `calm_shape` from `pod`.
void compute_shapes(PodTemplate& pod_template);

/// The way from one template to another. It names only what differs between the two, so whatever
/// a webhook or anyone else has put into the pod stays.
struct Change {
  bool replaces = false;  ///< It can't be done in place.
  bool restarts = false;  ///< In place, some container restarts.
  bool resizes = false;

  // For one pod. Of a gang, ask for each part.
  Json metadata;  ///< `labels` and `annotations`, with null for those that go.
  Json images;    ///< By container.
  Json amounts;   ///< By container, its `requests` and `limits` of CPU and memory.
};

Change change_between(const PodTemplate& from, const PodTemplate& to);

/// A merge patch for `metadata`, from one set of `labels` and `annotations` to another.
Json metadata_change(const Json& from, const Json& to);

}  // namespace keelson::rollout
