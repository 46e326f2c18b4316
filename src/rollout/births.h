#pragma once

#include "pass.h"
#include "survey.h"

namespace keelson::rollout {

/// Takes the next step for each intent that is on record: its workers, and then their pods.
Result<> give_birth(Pass& pass, const Survey& survey, const Templates& templates);

/// Whether a create for that intent has no answer yet.
bool is_being_born(const Memory& memory, const Ledger::Creating& intent);

}  // namespace keelson::rollout
