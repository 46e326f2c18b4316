#pragma once

#include "pass.h"
#include "survey.h"

namespace keelson::rollout {

/// Creates the workers and pods that the survey's ledger announces, once that is written.
Result<> give_birth(Pass& pass, const Survey& survey, const Templates& templates);

}  // namespace keelson::rollout
