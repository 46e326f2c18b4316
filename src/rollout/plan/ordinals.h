#pragma once

#include <cstddef>
#include <vector>

#include "model.h"

namespace keelson::rollout {

/// Who has which of a shard's ordinals. A pod keeps its own for life, so one that comes before the
/// pod that it replaces is born with that one's. With disks no two pods may share an ordinal, and
/// it gets a spare one beyond N.
class Ordinals {
 public:
  /// `shard` must outlive this. `size` is its N, whatever a pause keeps from the planner.
  Ordinals(const Shard& shard, int size);

  /// Sets `has_hole`, and each replica's `misplaced`.
  static void mark(Shard& shard, int size);

  // Each of these hands one out.

  int for_new(std::size_t form);
  int for_backup(std::size_t original);

 private:
  [[nodiscard]] int holders(int ordinal) const;
  [[nodiscard]] int lowest_free() const;
  int take(int ordinal);

  const Shard& shard_;
  int size_;
  std::vector<int> holders_;
  mutable int searched_ = 0;  ///< All below are taken.
};

}  // namespace keelson::rollout
