#pragma once

#include <keelson/sync/store.h>

namespace keelson::sync::sql {

/// The store for `sqlite:` and `postgres://`.
Result<std::unique_ptr<Store>> open_sql_store(const std::string& url, const StoreOptions& options);

}  // namespace keelson::sync::sql
