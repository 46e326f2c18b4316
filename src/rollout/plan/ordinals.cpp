#include "ordinals.h"

#include <optional>
#include <tuple>
#include <utility>

#include "course.h"

namespace keelson::rollout {

Ordinals::Ordinals(const Shard& shard, int size) : shard_(shard), size_(size) {
  for (const Replica& replica : shard.replicas) {
    if (replica.ordinal >= 0 && (shard.has_disks || holds_place(replica))) take(replica.ordinal);
  }
}

void Ordinals::mark(Shard& shard, int size) {
  const Ordinals ordinals(shard, size);
  shard.has_hole = ordinals.lowest_free() < size;
  for (Replica& replica : shard.replicas) {
    replica.misplaced =
        holds_place(replica) &&
        (shard.has_disks ? replica.ordinal >= size : ordinals.holders(replica.ordinal) > 1);
  }
}

int Ordinals::for_new(std::size_t form) {
  if (shard_.has_disks || lowest_free() < size_) return take(lowest_free());
  // The replica that the planner would take next. It then prefers the one that shares its ordinal.
  std::optional<std::tuple<bool, bool, int, int>> next;
  for (const Replica& replica : shard_.replicas) {
    if (!holds_place(replica) || replica.form == form || holders(replica.ordinal) != 1) continue;
    const std::tuple rank(replica.stage != Stage::draining, replica.ready, replica.deletion_cost,
                          -replica.ordinal);
    if (!next || rank < *next) next = rank;
  }
  return take(next ? -std::get<3>(*next) : lowest_free());
}

int Ordinals::for_backup(std::size_t original) {
  const int ordinal = shard_.replicas[original].ordinal;
  const bool moves =
      shard_.has_disks || ordinal < 0 || shard_.replicas[original].fate == Fate::stays;
  return moves ? take(lowest_free()) : ordinal;
}

int Ordinals::holders(int ordinal) const {
  return ordinal < 0 || std::cmp_greater_equal(ordinal, holders_.size())
             ? 0
             : holders_[static_cast<std::size_t>(ordinal)];
}

int Ordinals::lowest_free() const {
  while (holders(searched_) > 0) ++searched_;
  return searched_;
}

int Ordinals::take(int ordinal) {
  const auto place = static_cast<std::size_t>(ordinal);
  if (place >= holders_.size()) holders_.resize(place + 1);
  ++holders_[place];
  return ordinal;
}

}  // namespace keelson::rollout
