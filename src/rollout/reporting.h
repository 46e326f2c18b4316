#pragma once

// When statuses are written. Counts change with every pod event, and are written at a bounded rate.

#include <keelson/runtime/events.h>

#include "pass.h"
#include "status.h"
#include "steps.h"

namespace keelson::rollout {

/// Writes the root's status with the survey's ledger, if it is due or `steps` need it. False if the
/// pass must stop here.
Result<bool> report_root(Pass& pass, const Findings& findings, const Steps& steps,
                         EventRecorder& events);

/// Writes the status of each of a group's sets that is due.
Result<> report_shards(Pass& pass, const Findings& findings);

}  // namespace keelson::rollout
