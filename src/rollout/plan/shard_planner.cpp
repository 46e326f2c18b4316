#include "shard_planner.h"

#include <algorithm>
#include <cmath>
#include <functional>

namespace keelson::rollout {

ShardPlanner::ShardPlanner(const Group& group, std::size_t index, const Heading& heading,
                           Supply& supply, std::vector<Step>& steps)
    : shard_(group.shards[index]),
      index_(index),
      heading_(heading),
      supply_(supply),
      steps_(steps),
      budget_(budget_of(shard_, supply.allowance)),
      wanted_{.form = heading.wanted, .goal = heading.goal},
      other_{.form = heading.other, .goal = shard_.size - heading.goal},
      taken_(shard_.replicas.size()) {
  for (const Replica& replica : shard_.replicas) {
    const bool replaced = is_live(replica) && !holds_place(replica);
    if (!replica.unreachable) {
      ++pods_;
      backups_ += replaced ? 1 : 0;
      if (replica.form == wanted_.form && !replaced) ++wanted_pods_;
    }
    if (!holds_place(replica)) continue;
    Side& side = side_of(replica);
    ++side.live;
    if (replica.form == side.form) ++side.live_on_form;
  }
  const int on_wanted = supply.available.count(index, wanted_.form);
  const int on_other = supply.available.total(index) - on_wanted;
  distance_ = std::max(0, wanted_.goal - on_wanted) + std::max(0, other_.goal - on_other) +
              std::max(0, pods_ - backups_ - shard_.size);
  find_doomed();
  distance_ += static_cast<int>(doomed_.size());
}

void ShardPlanner::plan(int publishable) {
  const std::size_t before = steps_.size();
  if (!shard_.paused && should_surge()) surge_ = budget_.surge;
  remove_dropped();
  // One that serves has the first call on the budgets. Any other is best left to a rollout.
  replace_doomed(true);
  if (!shard_.paused) move_surplus();
  replace_doomed(false);
  fill();
  tend_the_rest(publishable);
  busy_ = busy_ || steps_.size() > before;
}

bool ShardPlanner::surge_past_floor() {
  if (busy_) return false;
  busy_ = std::ranges::any_of(doomed_, [&](std::size_t index) {
    return holds_place(shard_.replicas[index]) && (back_up(index) || release(index));
  });
  if (busy_ || shard_.paused) return busy_;
  Side& side = missing(wanted_) > 0 ? wanted_ : other_;
  if (missing(side) <= 0 || pods_ >= shard_.size + budget_.surge || !can_create(side)) return false;
  add(side);
  busy_ = true;
  return true;
}

bool ShardPlanner::in_place(const Replica& replica, std::size_t form) const {
  const Form& from = shard_.forms[replica.form];
  const Form& to = shard_.forms[form];
  return from.shape && from.shape == to.shape && !replica.fixed && !replica.unreachable &&
         replica.fate == Fate::stays && (!replica.gateless || from.calm_shape == to.calm_shape) &&
         has_pod(replica);
}

// How many more replicas may start toward this side. A version gets only a budget's worth beyond
// those that have proved themselves, here and in the weakest shard: that keeps shards in step, and
// stops a broken version even where the old replicas are unready and cost nothing to take.
int ShardPlanner::room(const Side& side, bool in_step) const {
  const int surge = std::max(surge_, std::clamp(live() - shard_.size, 0, budget_.surge));
  int limit = supply_.available.count(index_, side.form) + budget_.unavailable;
  if (in_step && shard_.counted) {
    const double reach = supply_.available.matched(index_, side.form) + supply_.allowance.share();
    limit = std::min(limit, static_cast<int>(std::ceil(shard_.size * (reach - share_tolerance))));
  }
  return std::min(missing(side), limit + surge - side.live_on_form);
}

bool ShardPlanner::can_create(const Side& side) const {
  if (!shard_.forms[side.form].shape) return false;
  if (&side == &other_) return other_.form != wanted_.form;
  return wanted_.goal == shard_.size || wanted_pods_ < wanted_.goal;
}

// An extra pod ends with an old one deleted, so an update in place does without if it can.
bool ShardPlanner::should_surge() {
  Side& from = missing(wanted_) < 0 ? wanted_ : other_;
  const Side& to = opposite(from);
  if (missing(from) >= 0 || missing(to) <= 0) return false;
  if (budget_.unavailable == 0) return true;
  return !shard_.has_disks && std::ranges::any_of(shard_.replicas, [&](const Replica& each) {
    // One that was closed to make room for the surge must still count, or it would be reopened.
    return (each.ready || each.stage == Stage::draining) && each.fate == Fate::stays &&
           &side_of(each) == &from && !in_place(each, to.form);
  });
}

// The replicas of a side that has too many, as a heap with those that are least missed on top.
std::vector<ShardPlanner::Candidate> ShardPlanner::candidates() {
  const Side& to = missing(wanted_) < 0 ? other_ : wanted_;
  const bool sheds = live() > shard_.size + (missing(to) > 0 ? surge_ : 0);
  std::vector<Candidate> found;
  for (std::size_t index = 0; index < shard_.replicas.size(); ++index) {
    const Replica& replica = shard_.replicas[index];
    if (!holds_place(replica) || taken_[index] || missing(side_of(replica)) >= 0) continue;
    // A misplaced replica is the first to be removed, and the last to be updated.
    const bool removed = sheds || !in_place(replica, to.form);
    std::uint64_t rank = 0;
    const auto then_by = [&rank](auto value) {
      rank = rank << 8U | static_cast<std::uint8_t>(value);
    };
    then_by(replica.stage != Stage::draining);
    then_by(replica.ready);
    then_by(replica.available);
    then_by(replica.stage);
    then_by(replica.fate == Fate::stays);
    then_by(heading_.drain_rank[replica.form]);
    then_by(replica.misplaced != removed);
    if (found.empty()) found.reserve(shard_.replicas.size());
    found.push_back(
        {rank, replica.deletion_cost, -replica.ordinal, shard_.replicas.size() - index});
  }
  std::ranges::make_heap(found, std::greater{});
  return found;
}

std::vector<std::size_t> ShardPlanner::next_to_close(std::size_t most) {
  std::vector<std::size_t> next;
  if (shard_.paused) return next;
  most = std::min(most, 2 * static_cast<std::size_t>(budget_.unavailable + budget_.surge));
  for (std::vector<Candidate> left = candidates(); !left.empty() && next.size() < most;
       left.pop_back()) {
    std::ranges::pop_heap(left, std::greater{});
    const std::size_t index = shard_.replicas.size() - left.back().from_end;
    const Replica& replica = shard_.replicas[index];
    if (missing(side_of(replica)) >= 0) continue;
    count_out(replica);
    if (replica.stage == Stage::open) next.push_back(index);
  }
  return next;
}

void ShardPlanner::move_surplus() {
  for (std::vector<Candidate> left = candidates(); !left.empty(); left.pop_back()) {
    std::ranges::pop_heap(left, std::greater{});
    const std::size_t index = shard_.replicas.size() - left.back().from_end;
    const Replica& replica = shard_.replicas[index];
    // The rest are available too.
    if (replica.available && supply_.available.total(index_) <= shard_.size - budget_.unavailable) {
      break;
    }
    Side& from = side_of(replica);
    Side& to = opposite(from);
    const bool kept = &from == &other_ && replica.form == other_.form &&
                      other_.live_on_form <= heading_.keep_on_other;
    if (missing(from) >= 0 || kept) continue;

    // Empty places are filled first, and use up room as well.
    const auto empty = [this](int surge) {
      return std::max(0, shard_.size + std::min(surge, budget_.surge - backups_) - live());
    };
    // What is left of an abandoned version need not wait for other shards, which may wait for it.
    const bool refilled = replica.form == from.form &&
                          (from.goal > 0 || supply_.ready.count(index_, replica.form) > 0);
    const bool abandoned =
        !replica.ready && !refilled && supply_.ready.matched(index_, replica.form) == 0;
    const int free = room(to, !abandoned);
    const bool movable = in_place(replica, to.form) && to.form != replica.form;
    const bool update = movable && free > empty(0) && can_create(to);
    const bool awaits_backup = replica.fate != Fate::stays && !goes_first(replica) &&
                               shard_.forms[replica.form].shape && replica.ready;
    const bool replace = !movable && !awaits_backup && free > empty(surge_) && can_create(to);
    const bool shed = live() > shard_.size + (missing(to) > 0 ? surge_ : 0);
    if (!(update || replace || shed) || !spare(replica, to.form)) continue;

    count_out(replica);
    if (update) count_in(to);
    take(index, update ? Verb::update : Verb::remove, update ? to.form : 0);
  }
}

// The one place where capacity is spent.
bool ShardPlanner::spare(const Replica& replica, std::size_t toward) {
  const auto allows = [&](const Tally& tally) {
    return tally.total(index_) > shard_.size - budget_.unavailable &&
           tally.can_spare(index_, replica.form, toward, supply_.allowance.floor(), supply_.live);
  };
  if (replica.ready && !allows(supply_.ready)) return false;
  if (replica.available && !allows(supply_.available)) return false;
  if (replica.ready) supply_.ready.remove(index_, replica.form);
  if (replica.available) supply_.available.remove(index_, replica.form);
  return true;
}

void ShardPlanner::take(std::size_t index, Verb verb, std::size_t form) {
  const Replica& replica = shard_.replicas[index];
  taken_[index] = true;
  if (replica.stage == Stage::open) {
    steps_.push_back({Verb::close, index_, index});
  } else if (replica.stoppable) {
    steps_.push_back({verb, index_, index, form});
  }
}

void ShardPlanner::fill() {
  // A pod that came before the old one is gone would have to start on a new disk.
  const int extra = shard_.has_disks ? std::min(budget_.surge, surge_ + backups_) : budget_.surge;
  while (live() < shard_.size + surge_ && pods_ < shard_.size + extra) {
    const bool gap = live() < shard_.size;
    // A gap that the new version has no room for goes to the version that is known to work.
    const bool fall_back = gap && heading_.other_is_older && room(wanted_) <= 0 &&
                           other_.live_on_form > 0 && supply_.ready.count(index_, other_.form) > 0;
    if (room(wanted_) > 0 && can_create(wanted_)) {
      add(wanted_);
      continue;
    }
    if ((room(other_) > 0 || (gap && missing(other_) > 0) || fall_back) && can_create(other_)) {
      add(other_);
      continue;
    }
    // If the older templates are lost, a replica past the canary's share is better than none.
    const bool only_choice = other_.form == wanted_.form && shard_.forms[wanted_.form].shape;
    if (!gap || !(only_choice || (missing(wanted_) > 0 && can_create(wanted_)))) return;
    add(wanted_);
  }
}

void ShardPlanner::add(Side& side) {
  steps_.push_back({.verb = Verb::create, .shard = index_, .form = side.form});
  count_in(side);
  ++pods_;
}

void ShardPlanner::count_in(Side& side) {
  ++side.live;
  ++side.live_on_form;
  if (&side == &wanted_) ++wanted_pods_;
}

void ShardPlanner::count_out(const Replica& replica) {
  Side& side = side_of(replica);
  --side.live;
  if (replica.form == side.form) --side.live_on_form;
}

void ShardPlanner::tend_the_rest(int publishable) {
  for (const Replica& replica : shard_.replicas) {
    if (replica.form == wanted_.form && replica.stage == Stage::open && holds_place(replica)) {
      --publishable;
    }
  }
  for (std::size_t index = 0; index < shard_.replicas.size(); ++index) {
    const Replica& replica = shard_.replicas[index];
    const bool is_new = replica.form == wanted_.form && replica.stage == Stage::starting;
    if (!taken_[index] && replica.can_open && is_new && publishable-- <= 0) {
      withholds_ = true;
      continue;
    }
    // A pod that is stuck terminating on a dead node is nothing to wait for.
    if (!replica.available && (is_live(replica) || !replica.unreachable)) busy_ = true;
    if (taken_[index]) continue;
    if (replica.stage == Stage::finished && replica.stoppable) {
      steps_.push_back({Verb::remove, index_, index});
    } else if (replica.can_open) {
      steps_.push_back({Verb::open, index_, index});
    } else if (replica.unfit && replica.stage == Stage::open && spare(replica, replica.form)) {
      // Within the budget, since it may be our own network that is at fault.
      steps_.push_back({Verb::close, index_, index});
    }
  }
}

}  // namespace keelson::rollout
