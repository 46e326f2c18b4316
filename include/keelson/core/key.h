#pragma once

#include <compare>
#include <cstddef>
#include <iosfwd>
#include <string>
#include <string_view>

namespace keelson {

/// Names an object within its kind. `ns` is empty for a cluster-scoped one.
struct Key {
  std::string ns;
  std::string name;

  /// Reads `ns/name` or `name`.
  [[nodiscard]] static Key parse(std::string_view text);

  /// `ns/name`, or `name` alone.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::size_t hash() const noexcept;

  friend auto operator<=>(const Key&, const Key&) = default;
  friend std::ostream& operator<<(std::ostream& out, const Key& key);
};

}  // namespace keelson

template <>
struct std::hash<keelson::Key> {
  std::size_t operator()(const keelson::Key& key) const noexcept { return key.hash(); }
};
