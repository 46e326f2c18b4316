#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "agent/holdings.h"

/// How objects and the store's standing are written as records.
namespace keelson::edge::agent {

inline constexpr const char* standing_key = "standing";
inline constexpr const char* object_prefix = "object/";

/// `object/RESOURCE/NAMESPACE/NAME`
[[nodiscard]] std::string object_key(const ObjectId& id);
[[nodiscard]] Result<ObjectId> id_in_key(std::string_view key);

/// The entry as a line of JSON, and then the body.
[[nodiscard]] std::string object_record(const Entry& entry, std::string_view body);
[[nodiscard]] Result<Entry> entry_in_record(std::string_view record);
[[nodiscard]] std::string body_in_record(std::string record);

struct StandingRecord {
  std::string node;
  std::size_t objects = 0;  ///< So that a lost record can't pass for a deleted pod.
  Standing standing;

  [[nodiscard]] static Result<StandingRecord> parse(std::string_view record);
  [[nodiscard]] std::string text() const;
};

}  // namespace keelson::edge::agent
