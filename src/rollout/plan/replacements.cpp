// The part of ShardPlanner that replaces broken, evicted and drained replicas. Unless a rollout
// has room for it, a backup has the form of its original, and the swap changes no version's share.

#include <algorithm>

#include "shard_planner.h"

namespace keelson::rollout {

void ShardPlanner::find_doomed() {
  const std::vector<Replica>& replicas = shard_.replicas;
  for (std::size_t index = 0; index < replicas.size(); ++index) {
    if (is_live(replicas[index]) && replicas[index].fate != Fate::stays) doomed_.push_back(index);
  }
  // Failures in mid-rollout can leave ordinals out of order. That is mended last, one at a time.
  const bool renumbers = doomed_.empty() && shard_.has_hole && balanced() && !shard_.paused;
  for (std::size_t index = 0; renumbers && index < replicas.size(); ++index) {
    if (has_pod(replicas[index]) && replicas[index].misplaced) doomed_.push_back(index);
  }
  std::ranges::stable_sort(doomed_, {}, [&](std::size_t index) {
    return std::pair(replicas[index].stage != Stage::draining, replicas[index].ready);
  });
  if (renumbers && doomed_.size() > 1) doomed_.resize(1);
}

bool ShardPlanner::goes_first(const Replica& replica) const {
  if (replica.stage == Stage::draining && !replica.unfit) return true;
  const bool rather = replica.fate == Fate::release || shard_.has_disks || budget_.surge == 0;
  return rather && (!replica.ready || budget_.unavailable > 0);
}

void ShardPlanner::remove_dropped() {
  for (const std::size_t index : doomed_) {
    const Replica& replica = shard_.replicas[index];
    if (replica.fate == Fate::dropped && spare(replica, replica.form)) take(index, Verb::remove, 0);
  }
}

void ShardPlanner::replace_doomed(bool ready) {
  for (const std::size_t index : doomed_) {
    const Replica& replica = shard_.replicas[index];
    if (!holds_place(replica) || replica.ready != ready) continue;
    // A shard that is shrinking can do without it.
    const bool unwanted = !shard_.paused && missing(side_of(replica)) < 0;
    if (ready && unwanted && live() > shard_.size) continue;
    if (goes_first(replica) || (!back_up(index) && !replica.ready)) release(index);
  }
}

bool ShardPlanner::back_up(std::size_t index) {
  const Replica& replica = shard_.replicas[index];
  // Empty places come first.
  const int needed = pods_ + std::max(0, shard_.size - live());
  if (taken_[index] || !has_pod(replica) || needed >= shard_.size + budget_.surge) return false;
  Side& to = opposite(side_of(replica));
  const bool unwanted = !shard_.paused && missing(side_of(replica)) < 0;
  const bool in_step = supply_.ready.matched(index_, replica.form) > 0;
  const bool moves = unwanted && room(to, in_step) > 0 && can_create(to);
  // A shard that has too many would remove the backup first.
  if (!moves && (!shard_.forms[replica.form].shape || (unwanted && live() > shard_.size)))
    return false;
  if (moves) {
    count_out(replica);
    count_in(to);
  }
  steps_.push_back({Verb::back_up, index_, index, moves ? to.form : replica.form});
  taken_[index] = true;
  ++pods_;
  ++backups_;
  return true;
}

// Its place is filled once it has begun to terminate.
bool ShardPlanner::release(std::size_t index) {
  const Replica& replica = shard_.replicas[index];
  if (taken_[index] || !spare(replica, replica.form)) return false;
  take(index, Verb::remove, 0);
  return true;
}

}  // namespace keelson::rollout
