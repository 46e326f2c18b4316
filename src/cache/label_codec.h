#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include <keelson/api/object.h>

namespace keelson::detail {

/// Writes an object's labels in a form that is small and quick to search. Keys are long and few, so
/// it numbers the first `most_keys` that it sees and spells out only the rest. Equal labels always
/// give equal bytes. Not thread-safe.
class LabelCodec {
 public:
  static constexpr std::size_t most_keys = 1024;

  /// The view lasts until the next call.
  std::string_view encode(const Object& object);
  [[nodiscard]] std::optional<std::string_view> find(std::string_view encoded,
                                                     std::string_view key) const;

 private:
  std::deque<std::string> keys_;
  std::unordered_map<std::string_view, std::size_t> numbers_;
  std::string encoded_;
};

}  // namespace keelson::detail
