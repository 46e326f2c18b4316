#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "model.h"

namespace keelson::rollout {

/// Covers the rounding of a sum of shares, and is far below the smallest share of one replica.
inline constexpr double share_tolerance = 1e-13;

/// A group's serving replicas, and what its capacity would be without one of them. Questions
/// about one replica take time that does not depend on the size of the group.
class Tally {
 public:
  /// Counts the replicas for which `serves` is true.
  Tally(const Group& group, bool (*serves)(const Replica&));

  [[nodiscard]] int count(std::size_t shard, std::size_t form) const;
  [[nodiscard]] int total(std::size_t shard) const { return totals_[shard]; }

  /// The weakest counted shard's share of `version`.
  [[nodiscard]] double share(std::size_t version) const;

  /// How much of the service the whole group offers on the versions that this form serves.
  [[nodiscard]] double matched(std::size_t shard, std::size_t form) const;

  /// The share of all requests that can be served, at most 1.
  [[nodiscard]] double capacity() const;

  /// Whether losing one replica of `form` leaves the capacity at `floor` or above, or else as it
  /// is, also if unready pods come up meanwhile. `live` counts all that could, and `toward` is the
  /// form that the shard is moving to.
  [[nodiscard]] bool can_spare(std::size_t shard, std::size_t form, std::size_t toward,
                               double floor, const Tally& live) const;

  void remove(std::size_t shard, std::size_t form);

 private:
  /// The smallest share among all forms that serve exactly these versions.
  struct Bound {
    std::uint64_t versions = 0;
    double share = 0;
  };
  struct Cell {
    int count = 0;
    std::uint64_t versions = 0;
  };

  [[nodiscard]] const Cell& cell(std::size_t shard, std::size_t form) const;
  [[nodiscard]] bool bounds_capacity(std::size_t shard) const;
  [[nodiscard]] Bound bound(std::size_t shard, std::size_t form, int less) const;
  static void tighten(std::vector<Bound>& bounds, Bound bound);
  static double weakest(const std::vector<Bound>& bounds, std::size_t version);
  [[nodiscard]] double sum_of_weakest(const std::vector<Bound>& bounds) const;
  [[nodiscard]] double sum_without_reuse(std::vector<Bound> bounds) const;

  const Group& group_;
  std::vector<std::size_t> first_cell_;
  std::vector<Cell> cells_;
  std::vector<int> totals_;
  std::vector<Bound> bounds_;
  bool any_counted_ = false;
};

}  // namespace keelson::rollout
