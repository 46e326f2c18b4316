#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <keelson/rollout/progress.h>

#include "terminal.h"

namespace keelson::cli {

/// A bar for each shard and one for the capacity, in lines that fit a window of that size.
[[nodiscard]] std::vector<std::string> draw_progress(const rollout::Progress& progress,
                                                     std::string_view title,
                                                     const Terminal& terminal, Terminal::Size size);

/// The same in one plain line, for a log.
[[nodiscard]] std::string summarise_progress(const rollout::Progress& progress);

}  // namespace keelson::cli
