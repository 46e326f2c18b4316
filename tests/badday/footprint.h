#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "job.h"

namespace keelson::badday {

struct Footprint {
  std::int64_t memory = 0;  ///< Resident KiB that no file backs.
  std::int64_t descriptors = 0;
  std::int64_t threads = 0;
};

/// Nothing if the process has gone.
[[nodiscard]] std::optional<Footprint> footprint_of(int pid);

/// What one life of a process used early on, and what it used in the end.
struct Growth {
  Footprint early;  ///< The most in the first third, in which it has played every role.
  Footprint late;   ///< The most in the last third, less the highest tenth of the samples.
};

/// Of samples at even intervals. There must be three at least.
[[nodiscard]] Growth growth_of(const std::vector<Footprint>& samples);

/// Unless it is `strict`, only a runaway counts: a short life never gets past its warming up.
[[nodiscard]] Lines leaks_in(const Growth& growth, bool strict);

}  // namespace keelson::badday
