#pragma once

#include <cstdint>

#include "model.h"

namespace keelson::rollout {

/// The share of its capacity that a group may lose, as an exact fraction.
struct Allowance {
  std::int64_t numerator = 0;
  std::int64_t denominator = 1;

  [[nodiscard]] double share() const {
    return static_cast<double>(numerator) / static_cast<double>(denominator);
  }
  [[nodiscard]] double floor() const { return 1 - share(); }
};

/// One shard's limits, in replicas. They are never both zero.
struct Budget {
  int unavailable = 0;
  int surge = 0;
};

Allowance allowance_of(const Group& group);
Budget budget_of(const Shard& shard, Allowance allowance);

/// How many of `size` replicas a canary of `percent` gets.
int canary_size(int size, int percent, Rounding rounding);

}  // namespace keelson::rollout
