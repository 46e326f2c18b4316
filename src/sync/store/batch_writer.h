#pragma once

#include <keelson/sync/store.h>

#include "texts.h"

namespace keelson::sync::sql {

/// Does the work of `Store::check`.
Result<> check_change(const Change& change);

/// Does the work of `Store::apply`, in a transaction whose claim has been checked. `now` is in
/// microseconds.
Result<std::size_t> write_batch(Connection& connection, Texts& texts, std::int64_t kind_id,
                                const Batch& batch, std::int64_t now);

}  // namespace keelson::sync::sql
