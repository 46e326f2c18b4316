#pragma once

#include "compose/foreign.h"
#include "compose/render.h"

// A container can't be changed, only replaced. Its successor inherits what the model lacks.
namespace keelson::scheduler::compose {

/// For each of a pod's Compose services: `live`, the body that would make its container again, and
/// `before`, the body that its model came to.
[[nodiscard]] Result<Json> heritage_of(Engine& engine, const PodGroup& group,
                                       const Surroundings& around, const Call& call);

/// The body for a new container. `predecessor`, if there is one, passes on its anonymous volumes
/// and its name, as it would under Compose.
void inherit(ContainerPlan& plan, const Json& heritage, const PodGroup* predecessor);

/// Makes it one more container of Compose's, like `sibling`.
void disown(ContainerPlan& plan, const PodGroup& sibling);

}  // namespace keelson::scheduler::compose
