#pragma once

// A cluster in miniature for the planner: pods that start, fail and drain, and a judge of the
// guarantees that uses whole numbers and none of the planner's arithmetic.

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "rollout/plan/lineage.h"
#include "rollout/plan/model.h"

namespace keelson::rollout {

class World {
 public:
  /// A template. Those of one shape differ only in their image.
  struct Build {
    int shape = 0;
    bool broken = false;
  };

  struct Pod {
    int uid = 0;
    std::size_t build = 0;
    Stage stage = Stage::starting;
    bool running = false;
    bool warm = false;
    bool drained = false;
    bool unreachable = false;
    int restarts = 0;
    int ordinal = -1;
    Fate doom = Fate::stays;  ///< `back_up` or `release`, once it is evicted.
    int backs_up = 0;         ///< A UID.

    [[nodiscard]] bool ready() const { return stage == Stage::open && running && !unreachable; }
  };

  struct ShardState {
    int size = 0;
    Amount max_unavailable;
    Amount max_surge;
    std::size_t build = 0;
    bool counted = false;
    std::vector<Pod> pods;
    bool disks = false;
    int level = 0;
  };

  explicit World(std::uint64_t seed) : random_(seed) {}

  /// A settled group of these sizes, on build 0.
  void start(const std::vector<int>& sizes, Amount unavailable, Amount surge);
  std::size_t new_build(Build build);
  void set_build(std::size_t build);

  /// Plans, and applies each step with chance `landing`, in random order, judging each.
  Group observe();
  Plan reconcile(double landing = 1);
  /// Moves each pod one stage on, with chance `chance`.
  void tick(double chance = 1);
  /// Reconciles and ticks until nothing happens. False if that doesn't end.
  bool settle();

  int pick(int low, int high) { return std::uniform_int_distribution(low, high)(random_); }
  bool chance(double of) { return std::bernoulli_distribution(of)(random_); }
  [[nodiscard]] int count(std::size_t shard, std::size_t build) const;
  [[nodiscard]] std::string describe() const;

  std::vector<ShardState> shards;
  std::vector<Build> builds{Build{}};
  Group spec;  ///< All but its shards and versions.
  bool paused = false;
  Lineage lineage;
  std::vector<std::string> violations;
  int created = 0;

 private:
  void apply(const Step& step, int ordinal);
  static void pair_backups(const ShardState& state, Shard& shard);
  void judge_opening(std::size_t shard, const Pod& pod);
  void judge_loss(std::size_t shard, bool warm_only, const Pod& before, Pod& pod);
  void judge_gain(std::size_t shard, std::size_t build);
  void judge_surge(std::size_t shard);
  [[nodiscard]] std::size_t build_of(std::size_t version, std::size_t shard) const;
  [[nodiscard]] std::int64_t whole() const;
  [[nodiscard]] std::int64_t capacity(bool warm_only) const;
  [[nodiscard]] std::int64_t allowance() const;
  [[nodiscard]] int serving(std::size_t shard, bool warm_only) const;

  std::mt19937_64 random_;
  int last_uid_ = 1'000'000;
  bool merging_ = false;
};

}  // namespace keelson::rollout
