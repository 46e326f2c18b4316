#pragma once

#include "model.h"

namespace keelson::rollout {

/// The steps that bring `group` closer to its spec, within the guarantees of docs/rollouts.md.
/// A pure function. A settled group gets none.
Plan plan(const Group& group);

}  // namespace keelson::rollout
