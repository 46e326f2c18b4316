#pragma once

#include <vector>

#include "day.h"

namespace keelson::badday {

/// The faults that every job feels: those of the control plane, and of the way to it.
[[nodiscard]] std::vector<Fault> cluster_faults(Day& day);

}  // namespace keelson::badday
