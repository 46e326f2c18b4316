#pragma once

#include <vector>

#include <keelson/cache/list_watch.h>

#include "model.h"

// The server's own columns for any kind. A row travels as an Object that holds the metadata and the
// cells, so that a cache can follow rows as it does objects.
namespace keelson::cli {

/// `scope` has no name.
[[nodiscard]] ListWatch list_watch_rows(const Client& client, const Scope& scope);

[[nodiscard]] Result<Object> get_row(const Client& client, const Scope& scope);

[[nodiscard]] std::vector<Cell> cells_of_row(const Json& row);

}  // namespace keelson::cli
