#pragma once

#include <keelson/scheduler/model.h>

namespace keelson::scheduler {

/// The manifest, with null in place of each value that the model holds.
[[nodiscard]] Result<Json> leftovers(Kind kind, Json manifest);

}  // namespace keelson::scheduler
