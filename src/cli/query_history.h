#pragma once

#include "../sync/serve/view.h"
#include "terminal.h"

namespace keelson::cli {

/// Prints changes, oldest first, as diffs with the gaps between them. `format` is `table`, `wide`
/// (added and deleted objects in full), `json` or `yaml`. Returns how many changes there were.
[[nodiscard]] Result<std::size_t> print_object_history(const Terminal& out,
                                                       const sync::serve::View& view,
                                                       sync::HistoryQuery query,
                                                       const std::string& image,
                                                       const std::string& format);

}  // namespace keelson::cli
