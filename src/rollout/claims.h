#pragma once

// Each replica's PersistentVolumeClaims. They belong to its ordinal, and outlive its pods.

#include "pass.h"
#include "survey.h"

namespace keelson::rollout {

/// Creates the claims that pods are about to need, and keeps their owners as the policy has it.
Result<> maintain_claims(Pass& pass, const Survey& survey, const Templates& templates);

/// Deletes the claims beyond N, where the policy says so. For a group that is complete.
Result<> delete_scaled_claims(Pass& pass, const Survey& survey);

}  // namespace keelson::rollout
