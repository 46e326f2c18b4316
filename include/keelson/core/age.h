#pragma once

#include <string>

#include <keelson/core/time.h>

namespace keelson {

/// As in kubectl's tables: `45s`, `3m20s`, `5h`, `12d`.
[[nodiscard]] std::string format_age(Duration age);

}  // namespace keelson
