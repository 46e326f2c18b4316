#pragma once

// The spec that the planner follows is not always the one that the user wrote. The ledger has what
// it takes to keep the shards of an earlier one running.

#include <vector>

#include "pass.h"
#include "spec.h"

namespace keelson::rollout {

/// For as long as the spec can't be used: the last one that could, paused. Updates that are under
/// way end in service, and lost replicas are replaced.
Spec last_usable_spec(Pass& pass);

/// The spec, followed by the shards that have left it but still have these sets.
Spec with_retiring_shards(Pass& pass, const std::vector<Shared<Document>>& sets);

}  // namespace keelson::rollout
