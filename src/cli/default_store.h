#pragma once

namespace keelson::cli {

/// What `sync` writes, and `query` and `serve` read, unless they are told otherwise.
inline constexpr const char* default_store_url = "sqlite:keelson.db";

}  // namespace keelson::cli
