#pragma once

#include "connection.h"

namespace keelson::sync::sql {

/// The number of `schema_steps`.
inline constexpr std::int64_t schema_version = 1;

/// The values of `stored_changes.type`, in the order of `Revision::Type`.
enum class ChangeType : std::int64_t { added, modified, deleted };

/// Step N turns version N into N + 1, and version 0 is an empty database. A released step never
/// changes.
std::vector<std::string> schema_steps(Dialect dialect);

/// Runs the steps that the database lacks, all in one transaction, as far as `access` allows.
Result<> prepare_schema(Connection& connection, Access access, std::span<const std::string> steps);

/// Fails unless this release can use a store of that version.
Result<> check_schema(std::int64_t found, std::int64_t known = schema_version);

std::string begin_writing(Dialect dialect);

}  // namespace keelson::sync::sql
