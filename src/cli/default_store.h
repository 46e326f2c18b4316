#pragma once

#include <cstdlib>
#include <string>

#include <keelson/core/result.h>
#include <keelson/core/text.h>

namespace keelson::cli {

inline constexpr const char* store_variable = "$KEELSON_STORE";

/// What `sync` writes, and `query` and `serve` read, unless they are told otherwise. The variable
/// stands for its value, since `--help` prints defaults and a URL may hold a password.
[[nodiscard]] inline std::string default_store() {
  return std::getenv(store_variable + 1) != nullptr ? store_variable : "sqlite:keelson.db";
}

/// The URL that a value of `--to` or `--from` means.
[[nodiscard]] inline Result<std::string> store_url(const std::string& flag) {
  if (flag != store_variable) return flag;
  const char* value = std::getenv(store_variable + 1);
  // It may come from a Secret that was made of a file.
  const std::string text = decode_text(value != nullptr ? value : "").value_or("");
  std::string url(trim(text));
  if (url.starts_with("sqlite:") || url.starts_with("postgres") || url.starts_with("bcs+")) {
    if (url.find('\n') == std::string::npos) return url;
  }
  return fail(Code::invalid,
              "KEELSON_STORE must be a store's URL and nothing else, such as "
              "postgres://USER:PASSWORD@HOST/DATABASE, without quotes. Correct it, or unset it");
}

}  // namespace keelson::cli
