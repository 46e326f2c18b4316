#include "course.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <utility>

namespace keelson::rollout {
namespace {

using Versions = std::vector<std::size_t>;

bool changes(const Shard& shard) {
  return shard.size > 0 && std::ranges::any_of(shard.form_of, [&](std::size_t form) {
           return form != shard.form_of[0];
         });
}

// How many replicas hold a place on each form.
class Places {
 public:
  explicit Places(const Group& group) : first_(group.shards.data()), tally_(group, holds_place) {}

  [[nodiscard]] int on(const Shard& shard, std::size_t form) const {
    return tally_.count(static_cast<std::size_t>(&shard - first_), form);
  }

 private:
  const Shard* first_;
  Tally tally_;
};

// Going back to the stable template is a rollback, which no canary share holds up.
int goal_of(const Group& group, const Shard& shard) {
  if (shard.form_of[group.latest] == shard.form_of[0]) return shard.size;
  return canary_size(shard.size, group.latest_percent, group.rounding);
}

// Most capacity first, then oldest first.
Versions by_strength(const Group& group, const Tally& ready) {
  Versions versions(group.versions);
  std::iota(versions.begin(), versions.end(), 0);
  std::ranges::stable_sort(versions, std::greater{},
                           [&](std::size_t version) { return ready.share(version); });
  return versions;
}

Versions in_drain_order(const Group& group, const Tally& ready, Versions strongest_first) {
  Versions versions = std::move(strongest_first);
  if (group.drain_order != DrainOrder::least_first) std::ranges::sort(versions);
  if (group.drain_order != DrainOrder::oldest_first) std::ranges::reverse(versions);
  // Whatever the order, what serves nothing goes first.
  std::ranges::stable_partition(versions, [&](std::size_t each) { return ready.share(each) == 0; });
  return versions;
}

// Pods that the version shares with the latest one don't decide this: the rollout brings them back.
bool lingers(const Group& group, const Tally& ready, std::size_t version) {
  for (std::size_t index = 0; index < group.shards.size(); ++index) {
    const Shard& shard = group.shards[index];
    const std::size_t form = shard.form_of[version];
    if (!shard.counted || shard.size == 0 || form == shard.form_of[group.latest]) continue;
    if (ready.count(index, form) == 0) return false;
  }
  return version != group.latest;
}

// Shards of unequal size lose up to one replica's worth of capacity to rounding on each version
// that serves. With more old versions than a shard has budget, every step can end up forbidden.
// Two versions always leave a way, so the old ones are then merged first.
std::optional<std::size_t> version_to_merge_into(const Group& group, const Tally& ready,
                                                 const Places& places, Allowance allowance,
                                                 Versions old) {
  std::erase_if(old, [&](std::size_t version) { return !lingers(group, ready, version); });
  if (old.size() < 2) return std::nullopt;

  int some_size = 0;
  bool uneven = false;
  bool tight = false;
  bool moving = false;
  for (const Shard& shard : group.shards) {
    if (!shard.counted || shard.paused || !changes(shard)) continue;
    std::set<std::size_t> old_forms;
    for (const std::size_t version : old) old_forms.insert(shard.form_of[version]);
    old_forms.erase(shard.form_of[group.latest]);
    const Budget budget = budget_of(shard, allowance);
    uneven = uneven || (some_size != 0 && some_size != shard.size);
    some_size = shard.size;
    tight = tight || std::cmp_less(budget.unavailable + budget.surge, old_forms.size());
    moving = moving || places.on(shard, shard.form_of[group.latest]) < goal_of(group, shard);
  }
  if (!uneven || !tight || !moving) return std::nullopt;
  // Nor may a version that has been taken back.
  std::erase_if(old, [&](std::size_t version) { return version > group.latest; });
  if (old.empty()) return std::nullopt;
  if (group.latest_percent == 100) return old.front();
  // An earlier canary must not spread just because a later one replaced it.
  if (std::ranges::min(old) == 0) return 0;
  return std::nullopt;
}

// How far each version has come in the shards that change, so that a replica which must be made
// outside the rollout's own steps goes where its shard lags.
class Spread {
 public:
  Spread(const Group& group, const Places& places) : places_(places), lowest_(group.versions) {
    for (const Shard& shard : group.shards) {
      if (!changes(shard)) continue;
      for (std::size_t version = 0; version < group.versions; ++version) {
        auto& [first, second] = lowest_[version];
        second = std::min(second, share_of(shard, version));
        if (second < first) std::swap(first, second);
      }
    }
  }

  [[nodiscard]] double lag(const Shard& shard, std::size_t version) const {
    const auto& [first, second] = lowest_[version];
    return share_of(shard, version) == first && second != none ? second - first : 0;
  }

 private:
  static constexpr double none = std::numeric_limits<double>::max();
  struct Lowest {
    double first = none;
    double second = none;
  };

  [[nodiscard]] double share_of(const Shard& shard, std::size_t version) const {
    return places_.on(shard, shard.form_of[version]) / static_cast<double>(shard.size);
  }

  const Places& places_;
  std::vector<Lowest> lowest_;
};

// A form that came after the wanted one has been taken back, and must not spread.
bool is_taken_back(const Shard& shard, std::size_t form, std::size_t wanted) {
  const std::size_t first = first_version_of(shard, form);
  return first < shard.form_of.size() && first > first_version_of(shard, wanted);
}

// Sets `heading.other` to the older form that misses a replica most, and gives by how much.
double choose_other(const Shard& shard, const Tally& ready, const Spread& spread,
                    const Versions& strongest_first, Heading& heading) {
  double greatest_lag = -1;
  for (const std::size_t version : strongest_first) {
    const std::size_t form = shard.form_of[version];
    if (shard.size == 0 || form == heading.wanted || !shard.forms[form].shape ||
        is_taken_back(shard, form, heading.wanted)) {
      continue;
    }
    // A version that serves nothing may be broken, whatever the other shards hold of it.
    const double lag = ready.share(version) > 0 ? spread.lag(shard, version) : 0;
    if (lag <= greatest_lag) continue;
    greatest_lag = lag;
    heading.other = form;
    heading.other_is_older = true;
  }
  return greatest_lag;
}

}  // namespace

std::size_t first_version_of(const Shard& shard, std::size_t form) {
  return static_cast<std::size_t>(std::ranges::find(shard.form_of, form) - shard.form_of.begin());
}

Course course_of(const Group& group, const Tally& ready, Allowance allowance) {
  const Versions strongest_first = by_strength(group, ready);
  const Versions drain_order = in_drain_order(group, ready, strongest_first);
  const Places places(group);
  const Spread spread(group, places);

  Course course;
  course.merging_into = version_to_merge_into(group, ready, places, allowance, strongest_first);
  for (const Shard& shard : group.shards) {
    const bool merges = course.merging_into && shard.counted && !shard.paused;
    const std::size_t wanted = merges ? *course.merging_into : group.latest;
    Heading heading{.wanted = shard.form_of[wanted],
                    .goal = merges ? shard.size : goal_of(group, shard),
                    .other = shard.form_of[wanted],
                    .drain_rank = std::vector<std::size_t>(shard.forms.size())};
    for (std::size_t rank = 0; rank < drain_order.size(); ++rank) {
      const std::size_t form = shard.form_of[drain_order[rank]];
      heading.drain_rank[form] = is_taken_back(shard, form, heading.wanted) ? 0 : rank + 1;
    }
    const double lag = choose_other(shard, ready, spread, strongest_first, heading);
    const int on_wanted = places.on(shard, heading.wanted);

    if (heading.other_is_older && shard.paused) {
      // A pause keeps the mix as it is: a lost replica returns on the version that misses it.
      heading.goal = std::min(heading.goal, on_wanted + (spread.lag(shard, wanted) > lag ? 1 : 0));
    } else if (heading.other_is_older && heading.goal < shard.size && on_wanted >= heading.goal &&
               std::ranges::any_of(
                   shard.replicas,
                   [&](const Replica& replica) {
                     return holds_place(replica) &&
                            is_taken_back(shard, replica.form, heading.wanted);
                   })) {
      // The canary has its share, so what is left of a later one goes to the version before both.
      std::swap(heading.wanted, heading.other);
      heading.keep_on_other = heading.goal;
      heading.goal = shard.size - heading.goal;
      heading.other_is_older = false;
    }
    course.shards.push_back(std::move(heading));
  }
  return course;
}

}  // namespace keelson::rollout
