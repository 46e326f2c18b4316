#pragma once

#include "objects/blueprint.h"

/// What a cluster has beside its pods and Secrets, as whole objects to create or to apply.
namespace keelson::etcd::objects {

[[nodiscard]] Json client_service(const Blueprint& blueprint);
[[nodiscard]] Json headless_service(const Blueprint& blueprint);

/// Lets one of `voters` be evicted at a time.
[[nodiscard]] Json disruption_budget(const Blueprint& blueprint, int voters);

/// It has no owner, so it outlives the cluster.
[[nodiscard]] Json claim(const Blueprint& blueprint, int ordinal);

/// On the Services and the budget: a hash of all the rest. Apply one when it differs.
inline constexpr std::string_view applied_annotation = "etcd.keelson.dev/applied";

}  // namespace keelson::etcd::objects
