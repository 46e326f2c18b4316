#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "course.h"
#include "model.h"
#include "tally.h"

namespace keelson::rollout {

/// How far the levels below a shard serve the version that it is heading for.
struct Backing {
  int replicas = std::numeric_limits<int>::max();  ///< So many of its own may be published.
  std::size_t weakest = 0;                         ///< The shard that limits it.
};

/// One for each shard.
std::vector<Backing> backing_of(const Group& group, const Course& course, const Tally& available);

}  // namespace keelson::rollout
