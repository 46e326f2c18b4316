#include "tally.h"

#include <algorithm>

namespace keelson::rollout {
namespace {

bool has_version(std::uint64_t versions, std::size_t version) {
  return ((versions >> version) & 1U) != 0;
}

}  // namespace

Tally::Tally(const Group& group, bool (*serves)(const Replica&)) : group_(group) {
  for (const Shard& shard : group.shards) {
    const std::size_t first = cells_.size();
    first_cell_.push_back(first);
    cells_.resize(first + shard.forms.size());
    for (std::size_t version = 0; version < group.versions; ++version) {
      cells_[first + shard.form_of[version]].versions |= std::uint64_t{1} << version;
    }
    int total = 0;
    for (const Replica& replica : shard.replicas) {
      if (!serves(replica)) continue;
      ++cells_[first + replica.form].count;
      ++total;
    }
    totals_.push_back(total);
    any_counted_ = any_counted_ || (shard.counted && shard.size > 0);
  }
  for (std::size_t shard = 0; shard < group.shards.size(); ++shard) {
    if (!bounds_capacity(shard)) continue;
    for (std::size_t form = 0; form < group.shards[shard].forms.size(); ++form) {
      tighten(bounds_, bound(shard, form, 0));
    }
  }
}

int Tally::count(std::size_t shard, std::size_t form) const { return cell(shard, form).count; }

double Tally::share(std::size_t version) const { return weakest(bounds_, version); }

double Tally::matched(std::size_t shard, std::size_t form) const {
  double sum = 0;
  for (std::size_t version = 0; version < group_.versions; ++version) {
    if (has_version(cell(shard, form).versions, version)) sum += share(version);
  }
  return sum;
}

double Tally::capacity() const { return std::min(1.0, sum_without_reuse(bounds_)); }

bool Tally::can_spare(std::size_t shard, std::size_t form, std::size_t toward, double floor,
                      const Tally& live) const {
  if (!bounds_capacity(shard)) return true;

  // While another shard holds the capacity down, this one could run ahead at no visible cost, and
  // the loss would show when the other came back. So it must be able to hold the floor alone.
  if (form != toward) {
    const double size = group_.shards[shard].size;
    const double rest = (total(shard) - count(shard, toward) - 1) / size;
    if (rest + matched(shard, toward) < floor - share_tolerance) return false;
  }

  // For the same reason, the replica must not be what its version lacks once the rest is up.
  const Bound lessened = bound(shard, form, 1);
  bool may_be_missed = false;
  double then_at_least = lessened.share;
  for (std::size_t version = 0; version < group_.versions; ++version) {
    if (!has_version(lessened.versions, version)) {
      then_at_least += share(version);
    } else if (lessened.share < live.share(version) - share_tolerance) {
      may_be_missed = true;
    }
  }
  if (may_be_missed && then_at_least < floor - share_tolerance) return false;

  std::vector<Bound> after = bounds_;
  tighten(after, lessened);
  const auto holds = [floor](double before, double then) {
    return then >= std::min(floor, before) - share_tolerance;
  };
  return holds(sum_of_weakest(bounds_), sum_of_weakest(after)) &&
         holds(sum_without_reuse(bounds_), sum_without_reuse(after));
}

void Tally::remove(std::size_t shard, std::size_t form) {
  --cells_[first_cell_[shard] + form].count;
  --totals_[shard];
  if (bounds_capacity(shard)) tighten(bounds_, bound(shard, form, 0));
}

const Tally::Cell& Tally::cell(std::size_t shard, std::size_t form) const {
  return cells_[first_cell_[shard] + form];
}

// Until some shard has been complete, all of them stand for the service.
bool Tally::bounds_capacity(std::size_t shard) const {
  return group_.shards[shard].size > 0 && (group_.shards[shard].counted || !any_counted_);
}

Tally::Bound Tally::bound(std::size_t shard, std::size_t form, int less) const {
  const Cell& of = cell(shard, form);
  const double size = group_.shards[shard].size;
  return {of.versions, std::min(1.0, (of.count - less) / size)};
}

void Tally::tighten(std::vector<Bound>& bounds, Bound bound) {
  const auto same = std::ranges::find(bounds, bound.versions, &Bound::versions);
  if (same == bounds.end()) {
    bounds.push_back(bound);
  } else {
    same->share = std::min(same->share, bound.share);
  }
}

double Tally::weakest(const std::vector<Bound>& bounds, std::size_t version) {
  double share = 1;
  for (const Bound& bound : bounds) {
    if (has_version(bound.versions, version)) share = std::min(share, bound.share);
  }
  return share;
}

// Capacity as it is promised to users.
double Tally::sum_of_weakest(const std::vector<Bound>& bounds) const {
  double sum = 0;
  for (std::size_t version = 0; version < group_.versions; ++version) {
    sum += weakest(bounds, version);
  }
  return sum;
}

// That sum counts a replica once for each version that it serves. This one counts it once.
double Tally::sum_without_reuse(std::vector<Bound> bounds) const {
  double sum = 0;
  for (std::size_t version = 0; version < group_.versions; ++version) {
    const double share = weakest(bounds, version);
    sum += share;
    for (Bound& bound : bounds) {
      if (has_version(bound.versions, version)) bound.share -= share;
    }
  }
  return sum;
}

}  // namespace keelson::rollout
