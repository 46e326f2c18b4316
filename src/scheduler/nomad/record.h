#pragma once

#include <string>
#include <string_view>

#include <keelson/scheduler/adapter.h>

// What Nomad has no field for is kept as JSON under one key: in the `Meta` of a job or a namespace,
// or among the items of a variable.
namespace keelson::scheduler::nomad {

inline constexpr std::string_view backend_name = "nomad";
inline constexpr std::string_view record_key = "keelson.dev/record";
inline constexpr int record_format = 1;

/// Labels and annotations that are read off Nomad's own fields, and never stored.
inline constexpr std::string_view derived_prefix = "nomad.keelson.dev/";
[[nodiscard]] inline std::string derived(std::string_view name) {
  return std::string(derived_prefix).append(name);
}

[[nodiscard]] inline Failure refuse(Kind kind, std::string_view what, std::string_view why = {}) {
  return unsupported(backend_name, kind, what, why);
}

/// Null if `map` has none, or none that this build can read.
[[nodiscard]] Json read_record(const Json& map);
/// Fails if `map` has a record that a write would destroy.
[[nodiscard]] Result<> check_record(const Json& map);
/// An empty record takes the key out.
void write_record(Json& map, Json record);

/// Without the record.
[[nodiscard]] StringMap strings_of(const Json& map);
/// Without what is derived.
[[nodiscard]] Json object_of(const StringMap& strings);

}  // namespace keelson::scheduler::nomad
