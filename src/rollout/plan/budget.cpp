#include "budget.h"

#include <algorithm>

namespace keelson::rollout {
namespace {

int count_of(Amount amount, int size, Rounding rounding) {
  if (!amount.percent) return amount.value;
  const std::int64_t hundredths = std::int64_t{amount.value} * size;
  return static_cast<int>((hundredths + (rounding == Rounding::ceil ? 99 : 0)) / 100);
}

}  // namespace

Allowance allowance_of(const Group& group) {
  const Amount amount = group.max_unavailable;
  if (amount.percent) return {std::min(amount.value, 100), 100};

  const auto counts = [](const Shard& shard) { return shard.counted && shard.size > 0; };
  const bool any_counts = std::ranges::any_of(group.shards, counts);
  int smallest = 0;
  for (const Shard& shard : group.shards) {
    if (shard.size == 0 || (any_counts && !shard.counted)) continue;
    if (smallest == 0 || shard.size < smallest) smallest = shard.size;
  }
  if (smallest == 0) return {1, 1};
  return {std::min(amount.value, smallest), smallest};
}

Budget budget_of(const Shard& shard, Allowance allowance) {
  // A replica that is worth more than the group may lose can never be spared.
  const auto within_group =
      static_cast<int>(shard.size * allowance.numerator / allowance.denominator);
  Budget budget{
      .unavailable =
          std::min(count_of(shard.max_unavailable, shard.size, Rounding::floor), within_group),
      .surge = std::min(count_of(shard.max_surge, shard.size, Rounding::ceil), shard.size)};
  if (budget.unavailable == 0 && budget.surge == 0) budget.surge = 1;
  return budget;
}

int canary_size(int size, int percent, Rounding rounding) {
  return count_of({.value = percent, .percent = true}, size, rounding);
}

}  // namespace keelson::rollout
