#pragma once

#include <cstdlib>
#include <string>

#include <keelson/core/text.h>

namespace keelson::cli {

inline constexpr const char* store_variable = "$KEELSON_STORE";

/// What `sync` writes, and `query` and `serve` read, unless they are told otherwise. The variable
/// stands for its value, since `--help` prints defaults and a URL may hold a password.
[[nodiscard]] inline std::string default_store() {
  return std::getenv(store_variable + 1) != nullptr ? store_variable : "sqlite:keelson.db";
}

/// The URL that a value of `--to` or `--from` means.
[[nodiscard]] inline std::string store_url(const std::string& flag) {
  const char* value = flag == store_variable ? std::getenv(store_variable + 1) : nullptr;
  // A Secret that was made from a file ends in a newline.
  return value != nullptr ? std::string(trim(value)) : flag;
}

}  // namespace keelson::cli
