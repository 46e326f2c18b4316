#pragma once

#include <keelson/core/json.h>
#include <keelson/core/result.h>

namespace keelson {

/// The Status object with which an API server would report `error`, for programs that stand in for
/// one. Its `code` is the HTTP status to send. The error's own `status` and `reason` come first,
/// and otherwise they follow from its `code`.
[[nodiscard]] Json to_status(const Error& error);

}  // namespace keelson
