#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "job.h"

namespace keelson::badday {

struct Slot {
  std::size_t fault = 0;  ///< Its index.
  Blow blow;
  Duration at{};  ///< Since the faults began, if every blow takes just its length.
  /// Earlier slots, by index. It starts no sooner than `rest` after these have really ended.
  std::vector<std::size_t> after;
  Duration rest{};
};

/// Rounds in which each fault strikes once, in a shuffled order, until `length` is filled. The
/// first round is always whole, and as tight as it can be. The same arguments give the same plan.
[[nodiscard]] std::vector<Slot> plan_faults(const std::vector<Fault>& faults, std::uint64_t seed,
                                            Duration length);

}  // namespace keelson::badday
