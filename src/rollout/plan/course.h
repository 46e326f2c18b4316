#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "budget.h"
#include "model.h"
#include "tally.h"

namespace keelson::rollout {

/// Where one shard is heading.
struct Heading {
  std::size_t wanted = 0;  ///< The form that `goal` replicas belong on.
  int goal = 0;
  /// The form for a replica that must not be on `wanted`. It is `wanted` if there is no other.
  std::size_t other = 0;
  /// Whether `other` came before `wanted`, and so is the safer of the two.
  bool other_is_older = false;
  int keep_on_other = 0;  ///< So many replicas of `other` stay, whatever else its side gives up.
  /// Forms with a lower rank give up their replicas first.
  std::vector<std::size_t> drain_rank;
};

/// Where a group is heading. It follows from the spec and the pods, and is never stored.
struct Course {
  std::vector<Heading> shards;
  std::optional<std::size_t> merging_into;
};

Course course_of(const Group& group, const Tally& ready, Allowance allowance);

inline bool is_live(const Replica& replica) {
  return replica.stage != Stage::leaving && replica.stage != Stage::finished;
}

/// Whether it has a pod that runs, or will.
inline bool has_pod(const Replica& replica) {
  return is_live(replica) && replica.stage != Stage::unborn && replica.stage != Stage::dead;
}

/// Whether the replica has one of its shard's N places.
inline bool holds_place(const Replica& replica) {
  return is_live(replica) && replica.fate != Fate::superseded && replica.fate != Fate::dropped;
}

/// `Shard::form_of.size()` if the form serves no version.
std::size_t first_version_of(const Shard& shard, std::size_t form);

}  // namespace keelson::rollout
