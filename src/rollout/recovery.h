#pragma once

// Which replicas have to go for other reasons than their version: they are broken, evicted, or on a
// cordoned node. The planner then decides when, within the budgets.

#include "survey.h"

namespace keelson::rollout {

/// Sets the fates of the survey's last shard, and enters in its ledger what they rest on.
void judge_fates(Survey& survey, const Spec& spec, const Ledger& stored, const Surroundings& around,
                 Timers& timers);

/// The node where the replica of this ordinal lately broke, or nothing.
std::string node_to_avoid(const Ledger& ledger, std::string_view shard, int ordinal, Time now);

}  // namespace keelson::rollout
