#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "budget.h"
#include "course.h"
#include "model.h"
#include "tally.h"

namespace keelson::rollout {

/// What all shards of a group spend from during one pass. The guarantees must hold whether or not
/// one counts a pod that is ready but not yet available, hence two tallies.
struct Supply {
  Allowance allowance;
  Tally ready;
  Tally available;
  Tally live;
};

/// Chooses one shard's steps. It remembers nothing between passes: a draining replica is simply
/// the first to be chosen again, and goes back into service if it isn't.
class ShardPlanner {
 public:
  ShardPlanner(const Group& group, std::size_t index, const Heading& heading, Supply& supply,
               std::vector<Step>& steps);

  /// At most `publishable` replicas of the wanted form go into service.
  void plan(int publishable);

  /// For a shard that has work left but no step of the kind that it prefers, while nothing is under
  /// way anywhere. It adds a replica, or else replaces one the other way round. False if it can't.
  bool surge_past_floor();

  /// In place of `plan`.
  std::vector<std::size_t> next_to_close(std::size_t most);

  /// Whether the shard has the replicas that it should.
  [[nodiscard]] bool arrived() const { return balanced() && !has_doomed(); }
  [[nodiscard]] bool short_of_replicas() const {
    return missing(wanted_) > 0 || missing(other_) > 0 || has_doomed();
  }
  /// Whether some replica has to go, whatever its version.
  [[nodiscard]] bool has_doomed() const { return !doomed_.empty(); }
  /// Whether some replica could serve, but for the levels below.
  [[nodiscard]] bool withholds() const { return withholds_; }
  /// Whether some replica is on its way in or out, or is not available.
  [[nodiscard]] bool busy() const { return busy_; }
  [[nodiscard]] int distance() const { return distance_; }
  /// The form that the shard is moving its replicas to.
  [[nodiscard]] std::size_t destination() const {
    return missing(wanted_) < 0 ? other_.form : wanted_.form;
  }

 private:
  /// The replicas on the wanted form, or all the rest.
  struct Side {
    std::size_t form = 0;  ///< What this side's new replicas get.
    int goal = 0;
    int live = 0;
    int live_on_form = 0;
  };

  /// The least goes first.
  struct Candidate {
    std::uint64_t rank = 0;
    int deletion_cost = 0;
    int minus_ordinal = 0;
    std::size_t from_end = 0;

    auto operator<=>(const Candidate&) const = default;
  };

  static int missing(const Side& side) { return side.goal - side.live; }
  [[nodiscard]] int live() const { return wanted_.live + other_.live; }
  [[nodiscard]] bool balanced() const { return missing(wanted_) == 0 && missing(other_) == 0; }
  Side& side_of(const Replica& replica) { return replica.form == wanted_.form ? wanted_ : other_; }
  Side& opposite(const Side& side) { return &side == &wanted_ ? other_ : wanted_; }
  [[nodiscard]] bool in_place(const Replica& replica, std::size_t form) const;
  [[nodiscard]] int room(const Side& side, bool in_step = true) const;
  [[nodiscard]] bool can_create(const Side& side) const;

  bool should_surge();
  std::vector<Candidate> candidates();
  void move_surplus();
  bool spare(const Replica& replica, std::size_t toward);
  void take(std::size_t index, Verb verb, std::size_t form);
  void fill();
  void add(Side& side);
  void count_in(Side& side);
  void count_out(const Replica& replica);
  void tend_the_rest(int publishable);

  // In replacements.cpp: replicas that go for other reasons than their version.
  void find_doomed();
  [[nodiscard]] bool goes_first(const Replica& replica) const;
  void remove_dropped();
  void replace_doomed(bool ready);
  bool back_up(std::size_t index);
  bool release(std::size_t index);

  const Shard& shard_;
  std::size_t index_;
  const Heading& heading_;
  Supply& supply_;
  std::vector<Step>& steps_;
  Budget budget_;

  Side wanted_;
  Side other_;
  int pods_ = 0;         ///< All that count against surge.
  int wanted_pods_ = 0;  ///< Those of them that count against a canary's share.
  int surge_ = 0;        ///< How much of the surge budget this pass means to use.
  int backups_ = 0;      ///< How many pods are there beside the one that they replace.
  int distance_ = 0;
  bool busy_ = false;
  bool withholds_ = false;
  std::vector<std::size_t> doomed_;
  std::vector<bool> taken_;
};

}  // namespace keelson::rollout
