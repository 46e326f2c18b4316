#include <algorithm>
#include <cstdlib>
#include <set>

#include <gtest/gtest.h>

#include "world.h"

namespace keelson::rollout {
namespace {

// KEELSON_SEEDS=200000 makes a long run.
int seeds() {
  const char* text = std::getenv("KEELSON_SEEDS");
  return text != nullptr ? std::stoi(text) : 1500;
}

Amount random_amount(World& world) {
  if (world.chance(0.25)) return {0, world.chance(0.5)};
  if (world.chance(0.3)) return {world.pick(1, 3), false};
  return {world.chance(0.1) ? 100 : world.pick(1, 50), true};
}

World random_world(int seed) {
  World world(static_cast<std::uint64_t>(seed));
  std::vector<int> sizes(static_cast<std::size_t>(world.pick(1, 5)));
  for (int& size : sizes) size = world.pick(1, world.chance(0.3) ? 4 : 24);
  world.spec.rounding = world.chance(0.3) ? Rounding::floor : Rounding::ceil;
  world.spec.drain_order = static_cast<DrainOrder>(world.pick(0, 2));
  const Amount unavailable = random_amount(world);
  world.start(sizes, unavailable, random_amount(world));
  for (World::ShardState& shard : world.shards) {
    if (!world.chance(0.15)) continue;
    shard.max_unavailable = random_amount(world);
    shard.max_surge = random_amount(world);
  }
  return world;
}

// With disks and levels.
World stateful_world(int seed) {
  World world = random_world(seed);
  const bool levels = world.chance(0.4);
  for (World::ShardState& shard : world.shards) {
    shard.disks = world.chance(0.4);
    shard.level = levels ? world.pick(0, 2) : 0;
  }
  return world;
}

World::ShardState& any_shard(World& world) {
  return world
      .shards[static_cast<std::size_t>(world.pick(0, static_cast<int>(world.shards.size()) - 1))];
}

void edit_the_spec(World& world) {
  const int edit = world.pick(0, 9);
  if (edit <= 2) {
    const std::size_t build =
        world.new_build({.shape = world.chance(0.3) ? 1 : 0, .broken = world.chance(0.25)});
    const double reach = world.chance(0.6) ? 1 : 0.5;
    for (World::ShardState& shard : world.shards) {
      if (world.chance(reach)) shard.build = build;
    }
  } else if (edit == 3) {
    world.set_build(
        static_cast<std::size_t>(world.pick(0, static_cast<int>(world.builds.size()) - 1)));
  } else if (edit <= 5) {
    world.spec.latest_percent = world.chance(0.4) ? 100 : world.pick(0, 100);
  } else if (edit <= 7) {
    any_shard(world).size = world.pick(0, 24);
  } else if (edit == 8) {
    world.paused = !world.paused;
  } else if (world.shards.size() < 6) {
    World::ShardState added = any_shard(world);
    world.shards.push_back(
        {world.pick(1, 12), added.max_unavailable, added.max_surge, added.build});
  }
}

void break_a_pod(World& world) {
  std::vector<World::Pod>& pods = any_shard(world).pods;
  if (pods.empty()) return;
  World::Pod& pod =
      pods[static_cast<std::size_t>(world.pick(0, static_cast<int>(pods.size()) - 1))];
  const int fault = world.pick(0, 5);
  if (fault == 0) pod.stage = Stage::leaving;
  if (fault == 1 && pod.stage != Stage::leaving) pod.stage = Stage::finished;
  if (fault == 2) pod.unreachable = true;
  pod.running = pod.warm = false;
}

void evict_some(World& world, double chance) {
  for (World::ShardState& shard : world.shards) {
    for (World::Pod& pod : shard.pods) {
      if (world.chance(chance)) pod.doom = world.chance(0.25) ? Fate::release : Fate::back_up;
    }
  }
}

void live_through_trouble(World& world, double evictions = 0) {
  for (int round = 0; round < 60; ++round) {
    if (world.chance(0.15)) edit_the_spec(world);
    if (world.chance(0.2)) break_a_pod(world);
    if (evictions > 0 && world.chance(0.2)) evict_some(world, evictions);
    world.reconcile(world.chance(0.2) ? 0.5 : 1);
    world.tick(0.7);
  }
}

// The pods of dead nodes are evicted, and stay terminating for ever.
void evict_unreachable(World& world) {
  for (World::ShardState& shard : world.shards) {
    for (World::Pod& pod : shard.pods) {
      if (pod.unreachable) pod.stage = Stage::leaving;
    }
  }
}

bool is_complete(const World& world) {
  return std::ranges::all_of(world.shards, [](const World::ShardState& shard) {
    const auto good = std::ranges::count_if(
        shard.pods, [&](const World::Pod& pod) { return pod.ready() && pod.build == shard.build; });
    return good == shard.size &&
           std::ranges::count(shard.pods, false, &World::Pod::unreachable) == shard.size;
  });
}

// No evicted pod is left, no two share an ordinal, and the disks in use are the first N.
bool is_in_order(const World& world) {
  return std::ranges::all_of(world.shards, [](const World::ShardState& shard) {
    const bool stuck = std::ranges::any_of(shard.pods, &World::Pod::unreachable);
    std::set<int> ordinals;
    return std::ranges::all_of(shard.pods, [&](const World::Pod& pod) {
      return pod.unreachable || (pod.doom == Fate::stays && ordinals.insert(pod.ordinal).second &&
                                 (!shard.disks || stuck || pod.ordinal < shard.size));
    });
  });
}

// `rare` are seeds beyond a short run that have found a fault.
void expect_a_fix_to_complete(World (*make)(int), double evictions, std::vector<int> rare = {}) {
  std::vector<int> all = std::move(rare);
  for (int seed = 0; seed < seeds(); ++seed) all.push_back(seed);
  int cornered = 0;
  for (const int seed : all) {
    World world = make(seed);
    live_through_trouble(world, evictions);

    evict_unreachable(world);
    world.paused = false;
    world.spec.latest_percent = 100;
    world.set_build(world.new_build({.shape = world.pick(0, 1)}));
    const std::string before = world.describe();
    ASSERT_TRUE(world.settle()) << "seed " << seed << '\n' << world.describe();
    ASSERT_TRUE(world.violations.empty()) << "seed " << seed << ": " << world.violations.front();
    if (is_complete(world)) {
      ASSERT_TRUE(is_in_order(world)) << "seed " << seed << '\n' << world.describe();
      continue;
    }

    // Failures can leave several old versions interlocked so that every step would break the
    // floor. That must be rare, reported, and cured by what the report advises.
    ++cornered;
    ASSERT_GE(world.lineage.versions.size(), 3) << "seed " << seed << '\n' << before;
    ASSERT_TRUE(
        std::ranges::any_of(world.reconcile().shards,
                            [](const ShardOutlook& shard) { return shard.wait == Wait::no_way; }))
        << "seed " << seed << '\n'
        << world.describe();
    for (World::ShardState& shard : world.shards) shard.max_surge = {100, true};
    ASSERT_TRUE(world.settle() && is_complete(world)) << "seed " << seed << '\n'
                                                      << world.describe();
  }
  EXPECT_LE(cornered, seeds() / 500);
}

TEST(PlannerProperty, guarantees_hold_through_any_edits_and_failures_and_a_fix_completes) {
  expect_a_fix_to_complete(random_world, 0);
}

TEST(PlannerProperty, so_they_do_with_evictions_disks_and_levels) {
  expect_a_fix_to_complete(stateful_world, 0.1, {4591});
}

TEST(PlannerProperty, evicted_replicas_are_all_replaced_once_even_in_a_canary_or_a_pause) {
  for (int seed = 0; seed < seeds(); ++seed) {
    World world = stateful_world(seed + 4'000'000);
    world.spec.rounding = Rounding::ceil;
    world.spec.latest_percent = world.chance(0.5) ? 100 : world.pick(1, 99);
    const std::size_t build = world.new_build({.shape = world.pick(0, 1)});
    world.set_build(build);
    ASSERT_TRUE(world.settle()) << "seed " << seed << '\n' << world.describe();
    const auto surged = [](const World::ShardState& of) { return std::ssize(of.pods) > of.size; };
    if (std::ranges::any_of(world.shards, surged)) continue;
    const std::vector<World::ShardState> before = world.shards;

    world.paused = world.chance(0.3);
    evict_some(world, 0.3);
    const std::string start = world.describe();
    ASSERT_TRUE(world.settle()) << "seed " << seed << '\n' << start << world.describe();
    ASSERT_TRUE(world.violations.empty()) << "seed " << seed << ": " << world.violations.front();
    world.paused = false;
    // A canary's rounding can use up the whole budget, and then only a surge pod makes a way.
    for (World::ShardState& shard : world.shards) {
      if (shard.max_surge.value == 0) shard.max_surge = {1, false};
    }
    ASSERT_TRUE(world.settle() && is_in_order(world)) << "seed " << seed << '\n'
                                                      << start << world.describe();
    for (std::size_t index = 0; index < before.size(); ++index) {
      ASSERT_EQ(world.count(index, build),
                std::ranges::count(before[index].pods, build, &World::Pod::build))
          << "seed " << seed << '\n'
          << start << world.describe();
    }
  }
}

TEST(PlannerProperty, a_replacing_rollout_makes_one_pod_for_each_ordinal) {
  for (int seed = 0; seed < seeds(); ++seed) {
    World world = random_world(seed + 5'000'000);
    world.set_build(world.new_build({.shape = 1}));
    for (int round = 0; round < 40; ++round) {
      world.reconcile();
      world.tick(0.5);
    }
    ASSERT_TRUE(world.settle() && is_complete(world)) << "seed " << seed << world.describe();
    int replicas = 0;
    for (World::ShardState& shard : world.shards) {
      replicas += shard.size;
      shard.disks = true;
    }
    ASSERT_TRUE(is_in_order(world)) << "seed " << seed << '\n' << world.describe();
    ASSERT_EQ(world.created, replicas) << "seed " << seed << '\n' << world.describe();
  }
}

TEST(PlannerProperty, whatever_the_spec_the_planner_comes_to_rest) {
  for (int seed = 0; seed < seeds(); ++seed) {
    World world = random_world(seed + 1'000'000);
    live_through_trouble(world);
    ASSERT_TRUE(world.settle()) << "seed " << seed << '\n' << world.describe();
    ASSERT_TRUE(world.violations.empty()) << "seed " << seed << ": " << world.violations.front();
  }
}

TEST(PlannerProperty, an_image_change_restarts_each_pod_once_and_recreates_only_to_surge) {
  for (int seed = 0; seed < seeds(); ++seed) {
    World world = random_world(seed + 2'000'000);
    world.set_build(world.new_build({}));
    for (int round = 0; round < 40; ++round) {
      world.reconcile();
      world.tick(0.5);
    }
    ASSERT_TRUE(world.settle() && is_complete(world)) << "seed " << seed << world.describe();
    ASSERT_TRUE(world.violations.empty()) << "seed " << seed << ": " << world.violations.front();

    bool all_can_spare = world.spec.max_unavailable.value > 0;
    for (const World::ShardState& shard : world.shards) {
      for (const Amount amount : {shard.max_unavailable, world.spec.max_unavailable}) {
        all_can_spare = all_can_spare && amount.value * (amount.percent ? shard.size : 100) >= 100;
      }
      for (const World::Pod& pod : shard.pods) ASSERT_LE(pod.restarts, 1) << "seed " << seed;
    }
    ASSERT_TRUE(!all_can_spare || world.created == 0) << "seed " << seed << world.describe();
  }
}

TEST(PlannerProperty, a_canary_rounded_up_reaches_its_share_and_rolls_back) {
  for (int seed = 0; seed < seeds(); ++seed) {
    World world = random_world(seed + 3'000'000);
    world.spec.rounding = Rounding::ceil;
    world.spec.latest_percent = world.pick(1, 99);
    const std::size_t build = world.new_build({.shape = world.pick(0, 1)});
    world.set_build(build);
    ASSERT_TRUE(world.settle()) << "seed " << seed;
    for (std::size_t index = 0; index < world.shards.size(); ++index) {
      ASSERT_EQ(world.count(index, build),
                (world.shards[index].size * world.spec.latest_percent + 99) / 100)
          << "seed " << seed << '\n'
          << world.describe();
    }

    world.spec.latest_percent = 0;
    ASSERT_TRUE(world.settle()) << "seed " << seed;
    world.set_build(0);
    ASSERT_TRUE(is_complete(world)) << "seed " << seed << '\n' << world.describe();
    ASSERT_TRUE(world.violations.empty()) << "seed " << seed << ": " << world.violations.front();
  }
}

}  // namespace
}  // namespace keelson::rollout
