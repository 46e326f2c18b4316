#pragma once

// Taking over what kube-sharding made. Only metadata changes, so nothing restarts.

#include <memory>
#include <vector>

#include <keelson/runtime/manager.h>

#include "pass.h"
#include "survey.h"

namespace keelson::rollout {

/// Labels the workers and pods of `pass.memory.spec` that kube-sharding made as ours, and starts
/// the ledger from its status. Call it once the templates are on record, and before the sets or the
/// status are rewritten. While it gives false, the pass must end: another one will follow.
Result<bool> take_over(Pass& pass, const std::vector<Holdings>& holdings, EventRecorder& events);

/// Takes kube-sharding's finalizers off, since nobody else will.
void add_finalizer_sweep(Manager& manager, const std::shared_ptr<const Feeds>& feeds);

}  // namespace keelson::rollout
