#pragma once

#include <keelson/sync/store.h>

#include "database.h"

namespace keelson::sync::sql {

/// One step of `Store::trim`.
Result<bool> trim_history(Database& database, const Retention& retention, Time now);

/// Deletes all that a kind has stored. The caller has locked the store.
Result<> delete_kind(Connection& connection, std::int64_t kind_id);

}  // namespace keelson::sync::sql
