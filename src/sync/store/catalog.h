#pragma once

#include <keelson/sync/query.h>

#include "connection.h"

namespace keelson::sync::sql {

/// The row of `keelson_store`.
struct Head {
  Position position = 0;
  Position trimmed = 0;
  std::optional<std::int64_t> from;
  std::int64_t bytes = 0;
};

/// Fails if a later release has upgraded the store since it was opened.
Result<Head> read_head(Connection& connection);

Result<Catalog> read_catalog(Connection& connection);
Result<std::vector<Gap>> read_gaps(Connection& connection, const Filter& filter);

/// Fails if one of them is unknown.
Result<> check_clusters(Connection& connection, std::span<const std::string> clusters);

/// For `stored_kinds.discovery`.
std::string discovery_text(const Kind& kind);

}  // namespace keelson::sync::sql
