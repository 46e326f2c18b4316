#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

namespace keelson {

/// An entry of `status.conditions`, in the standard shape.
struct Condition {
  std::string type;
  std::optional<bool> status;  ///< Nothing means `Unknown`.
  std::string reason;          ///< One CamelCase word.
  std::string message;         ///< Cut at 32 KiB, the most that the standard schema takes.
  std::int64_t observed_generation = 0;
};

// Each of these takes an object's whole `status`.

/// Adds or updates the condition of that type, and says whether that changed anything.
/// `lastTransitionTime` becomes `now` only when the status differs from before.
bool set_condition(Json& status, const Condition& condition, Time now);

/// Whether there was one.
bool remove_condition(Json& status, std::string_view type);

/// The entry within `status`, or null.
[[nodiscard]] const Json& find_condition(const Json& status, std::string_view type);

[[nodiscard]] bool condition_is_true(const Json& status, std::string_view type);

}  // namespace keelson
