#pragma once

#include <string>

#include <keelson/core/age.h>

#include "model.h"

namespace keelson::cli {

/// What is shown of an Event.
struct EventRow {
  Time last_seen;
  std::string age;  ///< `5s`, or `5s (x3 over 2m)`.
  std::string type;
  std::string reason;
  std::string object;
  std::string source;
  std::string message;

  [[nodiscard]] static Result<EventRow> of(const Json& event, Time now);
};

}  // namespace keelson::cli
