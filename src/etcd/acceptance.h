#pragma once

#include <string>

#include <keelson/client/client.h>

#include "spec.h"

/// Whether a new spec may take the place of the one in force.
namespace keelson::etcd {

/// Why a cluster that runs by `before` can't follow `after`, or nothing.
[[nodiscard]] std::string change_obstacle(const Spec& before, const Spec& after,
                                          const plan::Record& record);

/// Has the API server try a pod and a claim of `spec`, so that no member is stopped for one that
/// it would refuse. Gives its objection, or nothing.
[[nodiscard]] Result<std::string> dry_run_obstacle(const Client& client, const Spec& spec);

}  // namespace keelson::etcd
