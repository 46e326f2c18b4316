#pragma once

#include <string>
#include <vector>

#include <keelson/core/time.h>
#include <keelson/scheduler/model.h>

#include "model.h"

namespace keelson::cli {

/// An object of any kind and its events, for a person. It is safe for a terminal, and has only the
/// sizes of a Secret's values.
[[nodiscard]] std::string format_description(const Item& item,
                                             const Result<std::vector<Item>>& events, Time now);

/// What each pod on a node asks for, and the totals.
[[nodiscard]] std::string format_node_usage(const Result<scheduler::NodeDetail>& detail);

}  // namespace keelson::cli
