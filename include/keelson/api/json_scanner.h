#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

// Not for users.
namespace keelson::detail {

/// Finds where a JSON value ends, in text that may come in parts. It checks nothing.
class JsonScanner {
 public:
  /// How much of `text` belongs to the value, if it ends there. The next call then starts another.
  std::optional<std::size_t> scan(std::string_view text);

 private:
  std::optional<std::size_t> scan_bytes(std::string_view text);
  std::optional<std::size_t> scan_block(const char* block);

  std::size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace keelson::detail
