#pragma once

#include "render.h"

namespace keelson::scheduler::nomad {

/// The job for a new workload, with its record.
[[nodiscard]] Result<Json> new_job(const Workload& wanted, const Surroundings& around);

/// `live`, changed as `current` would have to be to become `wanted`. All else in it stays.
[[nodiscard]] Result<Json> edit_job(const Json& live, const Workload& current, Workload wanted,
                                    const Surroundings& around);

}  // namespace keelson::scheduler::nomad
