#pragma once

#include "compose/engine.h"

namespace keelson::scheduler::compose {

/// `Adapter::write` and `Adapter::remove`, for all kinds but Node.
[[nodiscard]] Result<Written> write_object(Engine& engine, const Node& node, const Logger& logger,
                                           const Submission& submission, const Call& call);
[[nodiscard]] Result<> remove_object(Engine& engine, const Node& node, const Removal& removal,
                                     const Call& call);

}  // namespace keelson::scheduler::compose
