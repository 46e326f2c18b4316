#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <keelson/sync/query.h>

// Reads objects without building a tree, and so without any limit on their numbers.
namespace keelson::sync::sql {

inline constexpr std::size_t max_object_bytes = std::size_t{64} << 20;

/// Labels and owner references, as JSON.
struct Tags {
  std::string labels = "{}";
  std::string owners = "[]";

  friend auto operator<=>(const Tags&, const Tags&) = default;
};

struct Metadata {
  Tags tags;
  std::optional<Time> created;
};

/// Fails unless the text is UTF-8 and has the outline of a JSON object.
Result<Metadata> read_metadata(std::string_view json);

bool fields_match(std::string_view json, std::span<const FieldTerm> terms);

/// Whether both databases take this as text: UTF-8 without the character 0.
bool is_storable(std::string_view text);
/// The text itself if it is, and otherwise with escapes.
std::string storable(std::string_view text);

}  // namespace keelson::sync::sql
