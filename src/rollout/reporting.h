#pragma once

// When statuses are written. Counts change with every pod event, and are written at a bounded rate.

#include <keelson/runtime/events.h>

#include "pass.h"
#include "status.h"

namespace keelson::rollout {

/// Writes the root's status with the survey's ledger, if it is due or needed `at_once`, because of
/// the pod events that arrived at `causes`. False if no step may be taken on that ledger.
Result<bool> report_root(Pass& pass, const Findings& findings, bool at_once,
                         std::vector<Instant> causes, EventRecorder& events);

/// Writes the statuses of a group's sets that are due. False if some are left for another pass.
Result<bool> report_shards(Pass& pass, const Findings& findings);

}  // namespace keelson::rollout
