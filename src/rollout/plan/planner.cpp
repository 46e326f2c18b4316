#include "planner.h"

#include <algorithm>

#include "course.h"
#include "dependencies.h"
#include "shard_planner.h"

namespace keelson::rollout {
namespace {

// For each version, the shard that has the smallest share of it available.
std::vector<std::size_t> weakest_shards(const Group& group, const Tally& available) {
  std::vector<std::size_t> weakest(group.versions);
  for (std::size_t version = 0; version < group.versions; ++version) {
    double lowest = 2;
    for (std::size_t index = 0; index < group.shards.size(); ++index) {
      const Shard& shard = group.shards[index];
      if (!shard.counted || shard.size == 0) continue;
      const double share =
          available.count(index, shard.form_of[version]) / static_cast<double>(shard.size);
      if (share >= lowest) continue;
      lowest = share;
      weakest[version] = index;
    }
  }
  return weakest;
}

std::size_t version_served(const Group& group, std::size_t index, std::size_t form) {
  const Shard& shard = group.shards[index];
  return shard.form_of[group.latest] == form ? group.latest : first_version_of(shard, form);
}

Supply supply_of(const Group& group) {
  return {allowance_of(group), Tally(group, [](const Replica& each) { return each.ready; }),
          Tally(group, [](const Replica& each) { return each.available; }), Tally(group, is_live)};
}

}  // namespace

std::vector<std::vector<std::size_t>> next_to_close(const Group& group, std::size_t most) {
  Supply supply = supply_of(group);
  const Course course = course_of(group, supply.ready, supply.allowance);
  std::vector<Step> unused;
  std::vector<std::vector<std::size_t>> next;
  next.reserve(group.shards.size());
  for (std::size_t index = 0; index < group.shards.size(); ++index) {
    next.push_back(
        ShardPlanner(group, index, course.shards[index], supply, unused).next_to_close(most));
  }
  return next;
}

Plan plan(const Group& group) {
  Supply supply = supply_of(group);
  const Course course = course_of(group, supply.ready, supply.allowance);
  const std::vector<std::size_t> weakest = weakest_shards(group, supply.available);
  const std::vector<Backing> backing = backing_of(group, course, supply.available);

  Plan result{.capacity = supply.available.capacity(),
              .floor = supply.allowance.floor(),
              .merging_into = course.merging_into};
  std::vector<ShardPlanner> shards;
  shards.reserve(group.shards.size());
  for (std::size_t index = 0; index < group.shards.size(); ++index) {
    shards.emplace_back(group, index, course.shards[index], supply, result.steps)
        .plan(backing[index].replicas);
  }
  const auto awaited_by = [&](std::size_t index) {
    return weakest[version_served(group, index, shards[index].destination())];
  };

  // Everything is up, so only rounding can be in the way. An extra pod in the shard that the
  // others wait for frees them all; any other shard surges only if that one can't.
  const auto first_busy = [&] {
    std::size_t index = 0;
    while (index < shards.size() && (group.shards[index].paused || !shards[index].busy())) ++index;
    return index;
  };
  for (const bool awaited_only : {true, false}) {
    if (first_busy() < shards.size()) break;
    for (std::size_t index = 0; index < shards.size(); ++index) {
      if (!awaited_only || awaited_by(index) == index) shards[index].surge_past_floor();
    }
  }

  const std::size_t busy = first_busy();
  for (std::size_t index = 0; index < shards.size(); ++index) {
    const ShardPlanner& shard = shards[index];
    const Heading& heading = course.shards[index];
    const bool forward = heading.wanted == group.shards[index].form_of[group.latest];
    ShardOutlook outlook{.goal = forward ? heading.goal : group.shards[index].size - heading.goal,
                         .distance = shard.distance()};
    if (shard.busy()) {
      outlook.wait = Wait::own_pods;
    } else if (shard.withholds()) {
      outlook.wait = Wait::dependency;
      outlook.awaited = backing[index].weakest;
    } else if (shard.arrived()) {
      outlook.wait = Wait::nothing;
    } else if (group.shards[index].paused && !shard.has_doomed()) {
      outlook.wait = Wait::paused;
    } else if (busy < shards.size()) {
      outlook.wait = Wait::other_shard;
      outlook.awaited = shards[awaited_by(index)].busy() ? awaited_by(index) : busy;
    } else {
      outlook.wait = shard.short_of_replicas() ? Wait::no_way : Wait::surge_held;
    }
    result.shards.push_back(outlook);
  }
  return result;
}

}  // namespace keelson::rollout
