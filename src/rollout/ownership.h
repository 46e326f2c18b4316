#pragma once

// Which sets and workers are a root's, and keeping a group's sets as its spec has them.

#include <vector>

#include "pass.h"
#include "survey.h"

namespace keelson::rollout {

/// The set of each shard of `spec`, or null where it has none that is the root's.
std::vector<Shared<Document>> sets_of(Pass& pass, const Spec& spec);

/// The objects of each shard of `spec`, from `memos` where they haven't changed.
std::vector<Holdings> gather(Pass& pass, const Spec& spec,
                             const std::vector<Shared<Document>>& sets, Memos* memos = nullptr);

/// Creates, adopts and updates a group's sets.
Result<> maintain_sets(Pass& pass);

/// Takes back workers that a deletion with `--cascade=orphan` left. False if there were none.
Result<bool> adopt_workers(Pass& pass, const std::vector<Holdings>& holdings);

/// The sets of a group whose shards are no longer in its spec.
std::vector<Shared<Document>> removed_sets(Pass& pass);
Result<> delete_removed_sets(Pass& pass);

}  // namespace keelson::rollout
