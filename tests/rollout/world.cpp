#include "world.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <sstream>
#include <utility>

#include "rollout/plan/ordinals.h"
#include "rollout/plan/planner.h"

namespace keelson::rollout {
namespace {

int round_down(Amount amount, int size) {
  return amount.percent ? amount.value * size / 100 : amount.value;
}
int round_up(Amount amount, int size) {
  return amount.percent ? (amount.value * size + 99) / 100 : amount.value;
}

}  // namespace

void World::start(const std::vector<int>& sizes, Amount unavailable, Amount surge) {
  spec.max_unavailable = unavailable;
  for (const int size : sizes) {
    shards.push_back({.size = size, .max_unavailable = unavailable, .max_surge = surge});
  }
  settle();
  created = 0;
}

std::size_t World::new_build(Build build) {
  builds.push_back(build);
  return builds.size() - 1;
}

void World::set_build(std::size_t build) {
  for (ShardState& shard : shards) shard.build = build;
}

int World::count(std::size_t shard, std::size_t build) const {
  return static_cast<int>(std::ranges::count(shards[shard].pods, build, &Pod::build));
}

std::size_t World::build_of(std::size_t version, std::size_t shard) const {
  return std::stoul(lineage.versions[version].at(std::to_string(shard)));
}

Group World::observe() {
  Version wanted;
  Census census;
  for (std::size_t index = 0; index < shards.size(); ++index) {
    const std::string key = std::to_string(index);
    wanted[key] = std::to_string(shards[index].build);
    for (const Pod& pod : shards[index].pods) {
      if (pod.stage != Stage::leaving) ++census[key][std::to_string(pod.build)];
    }
  }
  lineage = advance(lineage, wanted, census, paused || spec.latest_percent < 100);

  Group group = spec;
  group.versions = lineage.versions.size();
  group.latest = lineage.latest;
  for (std::size_t index = 0; index < shards.size(); ++index) {
    ShardState& state = shards[index];
    state.counted = state.counted || (state.size > 0 && serving(index, false) >= state.size);
    Shard shard{state.size, state.max_unavailable, state.max_surge, state.counted, paused};
    for (const Build& build : builds) shard.forms.push_back({build.shape});
    for (std::size_t version = 0; version < group.versions; ++version) {
      shard.form_of.push_back(build_of(version, index));
    }
    for (const Pod& pod : state.pods) {
      const bool closed = pod.stage == Stage::starting || pod.stage == Stage::draining;
      shard.replicas.push_back(
          {.form = pod.build,
           .stage = pod.stage,
           .ready = pod.ready(),
           .available = pod.ready() && pod.warm,
           .stoppable = pod.stage == Stage::draining ? pod.drained : pod.stage != Stage::open,
           .can_open = closed && pod.running && !pod.unreachable,
           .unreachable = pod.unreachable,
           .fate = pod.stage == Stage::leaving ? Fate::stays : pod.doom,
           .ordinal = pod.ordinal});
    }
    shard.level = state.level;
    shard.has_disks = state.disks;
    pair_backups(state, shard);
    Ordinals::mark(shard, state.size);
    group.shards.push_back(std::move(shard));
  }
  return group;
}

void World::pair_backups(const ShardState& state, Shard& shard) {
  for (std::size_t index = 0; index < state.pods.size(); ++index) {
    const Pod& pod = state.pods[index];
    const auto found = std::ranges::find(state.pods, pod.backs_up, &Pod::uid);
    if (found == state.pods.end() || found->stage > Stage::draining ||
        pod.stage > Stage::draining) {
      continue;
    }
    Replica& backup = shard.replicas[index];
    Replica& original = shard.replicas[static_cast<std::size_t>(found - state.pods.begin())];
    if (pod.doom != Fate::stays && original.ready) {
      backup.fate = Fate::dropped;
    } else {
      original.fate =
          backup.available || pod.doom != Fate::stays ? Fate::dropped : Fate::superseded;
    }
  }
}

Plan World::reconcile(double landing) {
  const Group group = observe();
  Plan result = plan(group);
  merging_ = result.merging_into.has_value();
  std::map<std::size_t, Ordinals> ordinals;
  std::vector<std::pair<Step, int>> steps;
  for (const Step& step : result.steps) {
    Ordinals& of =
        ordinals.try_emplace(step.shard, group.shards[step.shard], shards[step.shard].size)
            .first->second;
    int ordinal = -1;
    if (step.verb == Verb::create) ordinal = of.for_new(step.form);
    if (step.verb == Verb::back_up) ordinal = of.for_backup(step.replica);
    steps.emplace_back(step, ordinal);
  }
  std::ranges::shuffle(steps, random_);
  for (const auto& [step, ordinal] : steps) {
    if (chance(landing)) apply(step, ordinal);
  }
  return result;
}

void World::apply(const Step& step, int ordinal) {
  std::vector<Pod>& pods = shards[step.shard].pods;
  if (step.verb == Verb::create || step.verb == Verb::back_up) {
    if (shards[step.shard].disks && std::ranges::count(pods, ordinal, &Pod::ordinal) > 0) {
      violations.push_back("two pods share a disk\n" + describe());
    }
    ++created;
    const int original = step.verb == Verb::back_up ? pods[step.replica].uid : 0;
    pods.push_back(
        {.uid = ++last_uid_, .build = step.form, .ordinal = ordinal, .backs_up = original});
    judge_surge(step.shard);
    if (step.verb == Verb::create || pods[step.replica].build != step.form)
      judge_gain(step.shard, step.form);
    return;
  }
  Pod& pod = pods[step.replica];
  const Pod before = pod;
  if (step.verb == Verb::close) {
    pod.stage = Stage::draining;
    pod.drained = false;
    for (const bool warm_only : {false, true}) judge_loss(step.shard, warm_only, before, pod);
  } else if (step.verb == Verb::open) {
    pod.stage = Stage::open;
    pod.warm = false;
    if (before.stage == Stage::starting) judge_opening(step.shard, pod);
  } else if (pod.stage == Stage::open || (pod.stage == Stage::draining && !pod.drained)) {
    violations.emplace_back("a pod was stopped before it had drained");
  } else if (step.verb == Verb::remove) {
    pod.stage = Stage::leaving;
  } else {
    if (builds[pod.build].shape != builds[step.form].shape) {
      violations.emplace_back("more than images was changed in place");
    }
    pod = {.uid = pod.uid,
           .build = step.form,
           .restarts = pod.restarts + 1,
           .ordinal = pod.ordinal,
           .doom = pod.doom,
           .backs_up = pod.backs_up};
    judge_gain(step.shard, step.form);
  }
}

void World::judge_loss(std::size_t shard, bool warm_only, const Pod& before, Pod& pod) {
  const Pod after = std::exchange(pod, before);
  const int serving_before = serving(shard, warm_only);
  const std::int64_t capacity_before = capacity(warm_only);
  pod = after;

  const ShardState& state = shards[shard];
  const int least = state.size - round_down(state.max_unavailable, state.size);
  if (serving(shard, warm_only) < std::min(least, serving_before)) {
    violations.push_back("guarantee 1 in shard " + std::to_string(shard) + "\n" + describe());
  }
  if (capacity(warm_only) < std::min(whole() - allowance(), capacity_before)) {
    violations.push_back("guarantee 2 in shard " + std::to_string(shard) + "\n" + describe());
  }
  const bool replaced = pod.doom != Fate::stays || pod.backs_up != 0 ||
                        std::ranges::count(state.pods, pod.uid, &Pod::backs_up) > 0;
  if (paused && !replaced) violations.emplace_back("a paused group closed a gate");
}

void World::judge_opening(std::size_t shard, const Pod& pod) {
  const ShardState& state = shards[shard];
  if (pod.build != state.build || merging_ || paused || spec.latest_percent < 100) return;
  for (const ShardState& lower : shards) {
    const bool moves_along =
        lower.level < state.level && lower.size > 0 && lower.build == pod.build;
    if (moves_along && lineage.versions.size() == 2 && build_of(0, shard) != pod.build &&
        std::ranges::none_of(lower.pods,
                             [&](const Pod& of) {  // Its gate may have closed in this very pass.
                               return of.build == pod.build &&
                                      (of.ready() || of.stage == Stage::draining);
                             })) {
      violations.push_back("a version was published before the level below had it\n" + describe());
    }
  }
}

void World::judge_surge(std::size_t shard) {
  const ShardState& state = shards[shard];
  const bool too_small =
      round_down(state.max_unavailable, state.size) == 0 || state.size * allowance() < whole();
  const int surge = std::max(round_up(state.max_surge, state.size), too_small ? 1 : 0);
  if (std::ranges::count(state.pods, false, &Pod::unreachable) > state.size + surge) {
    violations.push_back("surge in shard " + std::to_string(shard) + "\n" + describe());
  }
}

void World::judge_gain(std::size_t shard, std::size_t build) {
  const ShardState& state = shards[shard];
  const auto first_version = [&](std::size_t of) {
    std::size_t version = 0;
    while (version < lineage.versions.size() && build_of(version, shard) != of) ++version;
    return version;
  };
  // A merge moves whole versions, including a shard's part of one that has since been reverted.
  if (!merging_ && first_version(build) > first_version(state.build)) {
    violations.push_back("a version that was taken back spread\n" + describe());
  }

  if (build != state.build || build == build_of(0, shard)) return;
  const Amount share{spec.latest_percent, true};
  const int most =
      spec.rounding == Rounding::ceil ? round_up(share, state.size) : round_down(share, state.size);
  const auto canaries = std::ranges::count_if(state.pods, [&](const Pod& pod) {
    const bool has_backup = std::ranges::count(state.pods, pod.uid, &Pod::backs_up) > 0;
    return pod.build == build && !pod.unreachable && !has_backup &&
           (pod.backs_up == 0 || pod.doom == Fate::stays);
  });
  if (most < state.size && canaries > most) {
    violations.push_back("canary in shard " + std::to_string(shard) + "\n" + describe());
  }
}

int World::serving(std::size_t shard, bool warm_only) const {
  return static_cast<int>(std::ranges::count_if(
      shards[shard].pods, [&](const Pod& pod) { return pod.ready() && (pod.warm || !warm_only); }));
}

// The number that stands for 100%, chosen so that every share is a whole number.
std::int64_t World::whole() const {
  std::int64_t unit = 100;
  for (const ShardState& shard : shards) unit = std::lcm(unit, std::max(shard.size, 1));
  return unit;
}

std::int64_t World::allowance() const {
  if (spec.max_unavailable.percent) return whole() / 100 * spec.max_unavailable.value;
  const bool any_counted = std::ranges::any_of(
      shards, [](const ShardState& shard) { return shard.counted && shard.size > 0; });
  std::int64_t most = 0;
  for (const ShardState& shard : shards) {
    if (shard.size == 0 || (any_counted && !shard.counted)) continue;
    most = std::max(most, whole() / shard.size * spec.max_unavailable.value);
  }
  return most;
}

std::int64_t World::capacity(bool warm_only) const {
  const std::int64_t unit = whole();
  std::int64_t sum = 0;
  for (std::size_t version = 0; version < lineage.versions.size(); ++version) {
    std::int64_t weakest = unit;
    for (std::size_t index = 0; index < shards.size(); ++index) {
      const ShardState& shard = shards[index];
      if (!shard.counted || shard.size == 0) continue;
      const std::size_t build = build_of(version, index);
      const auto ready = std::ranges::count_if(shard.pods, [&](const Pod& pod) {
        return pod.build == build && pod.ready() && (pod.warm || !warm_only);
      });
      weakest = std::min(weakest, unit / shard.size * ready);
    }
    sum += weakest;
  }
  return sum;
}

void World::tick(double of) {
  for (ShardState& shard : shards) {
    std::erase_if(shard.pods, [&](const Pod& pod) {
      return pod.stage == Stage::leaving && !pod.unreachable && chance(of);
    });
    for (Pod& pod : shard.pods) {
      if (!chance(of)) continue;
      pod.drained = pod.stage == Stage::draining;
      pod.warm = pod.ready();
      pod.running = !builds[pod.build].broken;
    }
  }
}

bool World::settle() {
  for (int round = 0, idle = 0; round < 3000; ++round) {
    idle = reconcile().steps.empty() ? idle + 1 : 0;
    if (idle == 4) return true;
    tick();
  }
  return false;
}

std::string World::describe() const {
  const auto amount = [](Amount of) { return std::to_string(of.value) + (of.percent ? "%" : ""); };
  std::ostringstream out;
  out << "unavailable " << amount(spec.max_unavailable) << ", latest " << spec.latest_percent
      << "% of version " << lineage.latest << '\n';
  for (std::size_t index = 0; index < shards.size(); ++index) {
    const ShardState& shard = shards[index];
    out << "N=" << shard.size << " U=" << amount(shard.max_unavailable)
        << " S=" << amount(shard.max_surge) << (shard.counted ? "" : " new")
        << (shard.disks ? " disks" : "") << " level " << shard.level << " builds";
    for (std::size_t version = 0; version < lineage.versions.size(); ++version) {
      out << ' ' << build_of(version, index);
    }
    out << ':';
    for (const Pod& pod : shard.pods) {
      out << ' ' << pod.build << (pod.ready() ? '+' : "usodfl"[static_cast<int>(pod.stage)]) << '#'
          << pod.ordinal << (pod.doom == Fate::stays ? "" : "!") << (pod.unreachable ? "?" : "");
      const auto original = std::ranges::find(shard.pods, pod.backs_up, &Pod::uid);
      if (original != shard.pods.end()) out << "for" << original->ordinal;
    }
    out << '\n';
  }
  return out.str();
}

}  // namespace keelson::rollout
