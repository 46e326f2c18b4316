#include "dependencies.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace keelson::rollout {

namespace {

// What some shards together offer of each version.
class Footing {
 public:
  explicit Footing(std::size_t versions) : weakest_(versions) {}

  void add(const Shard& shard, std::size_t index, const Heading& heading, const Tally& available) {
    if (shard.size == 0 || (shard.paused && !shard.counted)) return;
    settled_ = settled_ && available.total(index) >= shard.size &&
               available.count(index, heading.wanted) >= heading.goal;
    for (std::size_t version = 0; version < weakest_.size(); ++version) {
      const double share =
          available.count(index, shard.form_of[version]) / static_cast<double>(shard.size);
      if (share < weakest_[version].share) weakest_[version] = {share, index};
    }
  }

  [[nodiscard]] Backing backing(const Shard& shard, std::size_t form) const {
    Backing found;
    double share = 0;
    for (std::size_t version = 0; version < weakest_.size(); ++version) {
      if (shard.form_of[version] != form) continue;
      share += weakest_[version].share;
      found.weakest = weakest_[version].shard;
    }
    // Shards that have all their canaries hold nobody up, however their shares were rounded.
    if (share < 1 && !(settled_ && share > 0)) {
      found.replicas = static_cast<int>(std::ceil(shard.size * (share - share_tolerance)));
    }
    return found;
  }

 private:
  struct Weakest {
    double share = 1;
    std::size_t shard = 0;
  };

  std::vector<Weakest> weakest_;
  bool settled_ = true;
};

}  // namespace

std::vector<Backing> backing_of(const Group& group, const Course& course, const Tally& available) {
  std::vector<std::size_t> by_level(group.shards.size());
  std::iota(by_level.begin(), by_level.end(), 0);
  std::ranges::stable_sort(by_level, {}, [&](std::size_t of) { return group.shards[of].level; });

  std::vector<Backing> backing(group.shards.size());
  Footing below(group.versions);
  std::size_t added = 0;
  for (const std::size_t index : by_level) {
    const Shard& shard = group.shards[index];
    for (; group.shards[by_level[added]].level < shard.level; ++added) {
      const std::size_t lower = by_level[added];
      below.add(group.shards[lower], lower, course.shards[lower], available);
    }
    backing[index] = below.backing(shard, course.shards[index].wanted);
  }
  return backing;
}

}  // namespace keelson::rollout
