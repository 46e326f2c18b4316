// Times one decision of the rollout planner for a large group, in several states.

#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <map>
#include <random>

#include <fmt/format.h>

#include <keelson/core/text.h>

#include "rollout/plan/planner.h"

namespace keelson::bench {
namespace {

using rollout::Group;
using rollout::Replica;
using rollout::Stage;

struct Situation {
  std::string_view name;
  std::size_t versions = 1;
  bool in_place = true;
  int levels = 1;
  /// Changes a serving replica of the first version. `place` is its rank in its shard, in percent.
  std::function<void(Replica& replica, int place)> edit;
};

void take_down(Replica& replica, Stage stage, bool waited) {
  replica.stage = stage;
  replica.ready = replica.available = false;
  replica.stoppable = stage == Stage::starting || waited;
  replica.can_open = stage == Stage::draining || (stage == Stage::starting && waited);
}

void half_way(Replica& replica, int place) {
  if (place < 50) replica.form = 1;
  if (place >= 45 && place < 50) take_down(replica, Stage::starting, place % 2 == 0);
  if (place >= 50 && place < 55) take_down(replica, Stage::draining, place % 2 == 0);
}

std::vector<Situation> situations() {
  return {{.name = "Settled"},
          {.name = "A new version", .versions = 2},
          {.name = "Half way, in place", .versions = 2, .edit = half_way},
          {.name = "Half way, by replacement", .versions = 2, .in_place = false, .edit = half_way},
          {.name = "Half way, with three dependency levels",
           .versions = 2,
           .levels = 3,
           .edit = half_way},
          {.name = "A fifth version, with four in service",
           .versions = 5,
           .edit = [](Replica& replica,
                      int place) { replica.form = static_cast<std::size_t>(place / 25); }},
          {.name = "A new version, and a third of the pods failed",
           .versions = 2,
           .edit = [](Replica& replica, int place) {
             if (place % 3 == 0) take_down(replica, Stage::finished, true);
           }}};
}

Group group_in(const Situation& situation, int shards, int replicas) {
  std::mt19937 random(1);
  Group group{.versions = situation.versions,
              .latest = situation.versions - 1,
              .max_unavailable = {20, true}};
  for (int index = 0; index < shards; ++index) {
    rollout::Shard& shard = group.shards.emplace_back(
        rollout::Shard{.size = replicas, .max_unavailable = {20, true}, .max_surge = {10, true}});
    shard.level = index % situation.levels;
    for (std::size_t form = 0; form < situation.versions; ++form) {
      shard.forms.push_back({.shape = situation.in_place ? 0 : form, .calm_shape = form});
      shard.form_of.push_back(form);
    }
    for (int ordinal = 0; ordinal < replicas; ++ordinal) {
      Replica& replica = shard.replicas.emplace_back(Replica{.ready = true, .available = true});
      replica.ordinal = ordinal;
      if (situation.edit) situation.edit(replica, 100 * ordinal / replicas);
    }
    std::ranges::shuffle(shard.replicas, random);
  }
  return group;
}

/// In milliseconds, shortest first.
std::vector<double> time_rounds(int rounds, const std::function<void()>& work) {
  std::vector<double> times;
  for (int round = 0; round < rounds; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const auto took = std::chrono::steady_clock::now() - start;
    times.push_back(std::chrono::duration<double, std::milli>(took).count());
  }
  std::ranges::sort(times);
  return times;
}

void run_planner_benchmark(int shards, int replicas, int rounds) {
  std::cout << fmt::format("{} shards of {}, {} rounds.\n\n", shards, replicas, rounds)
            << "| State | Steps | Median | Slowest | Times a copy of the input |\n"
               "|---|---|---|---|---|\n";
  for (const Situation& situation : situations()) {
    const Group group = group_in(situation, shards, replicas);
    std::size_t steps = 0;
    const auto times = time_rounds(rounds, [&] { steps = rollout::plan(group).steps.size(); });
    Group copy;
    const auto floor = time_rounds(rounds, [&] { copy = Group(group); });
    const std::size_t middle = times.size() / 2;
    std::cout << fmt::format("| {} | {} | {:.1f} ms | {:.1f} ms | {:.0f} |\n", situation.name,
                             steps, times[middle], times.back(), times[middle] / floor[middle]);
  }
}

}  // namespace
}  // namespace keelson::bench

int main(int argc, char** argv) {
  std::map<std::string, std::int64_t> flags{
      {"--shards", 1000}, {"--replicas", 100}, {"--rounds", 21}};
  for (int i = 1; i < argc; i += 2) {
    const auto flag = flags.find(argv[i]);
    const std::int64_t value = i + 1 < argc ? keelson::parse_int(argv[i + 1]).value_or(0) : 0;
    if (flag == flags.end() || value < 1 || value > 4096) {
      std::cerr << "Usage: planner-benchmark [--shards 1000] [--replicas 100] [--rounds 21]\n"
                   "Each is from 1 to 4096.\n";
      return 2;
    }
    flag->second = value;
  }
  const auto value = [&](const char* name) { return static_cast<int>(flags.at(name)); };
  keelson::bench::run_planner_benchmark(value("--shards"), value("--replicas"), value("--rounds"));
  return 0;
}
