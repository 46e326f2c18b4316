#pragma once

#include "model.h"

namespace keelson::rollout {

/// The steps that bring `group` closer to its spec, within the guarantees of docs/rollouts.md.
/// A pure function. A settled group gets none.
Plan plan(const Group& group);

/// For each shard, the open replicas that a rollout would take next if nothing went wrong: enough
/// for two turns of its budget, and no more than `most`.
std::vector<std::vector<std::size_t>> next_to_close(const Group& group, std::size_t most);

}  // namespace keelson::rollout
