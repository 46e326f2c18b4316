#pragma once

#include <cstddef>
#include <map>
#include <stop_token>
#include <string>

#include <keelson/core/result.h>
#include <keelson/core/time.h>

#include "scrape.h"

namespace keelson::bench {

struct RolloutSettings {
  int shards = 20;
  int replicas = 100;        ///< In each shard.
  int max_unavailable = 20;  ///< Percent, like `max_surge`.
  int max_surge = 10;
  int start_delay_ms = 1000;
  int settled_seconds = 15;
  int share = 100;  ///< The percentage of the replicas that get the new image.
  // These are 0 or 1.
  int replace = 0;    ///< The change is one that can't be made in place.
  int peer = 1;       ///< Deployments are measured too.
  int scheduler = 1;  ///< Without it, each shard's template names a node.

  [[nodiscard]] int rolled_in_shard() const { return (replicas * share + 99) / 100; }
};

/// What it took to bring every replica to one image.
struct PhaseCost {
  Duration time{};
  Duration controller_cpu{};
  Duration server_cpu{};                      ///< kube-apiserver and etcd.
  std::map<std::string, std::size_t> writes;  ///< The controller's, by `verb resource`.
  std::map<std::string, std::size_t> others_writes;
  std::size_t all_writes = 0;  ///< Everyone's.
  double resident = 0;         ///< The controller's memory at the end, in bytes.
  double peak = 0;             ///< The most since it started.
  Buckets reactions;           ///< Keelson's, in seconds.

  [[nodiscard]] std::size_t own_writes() const {
    std::size_t sum = 0;
    for (const auto& [kind, count] : writes) sum += count;
    return sum;
  }
};

struct RolloutTrial {
  PhaseCost create;
  PhaseCost roll;
  std::size_t settled_writes = 0;
  double lowest_capacity = 0;
  std::size_t violations = 0;
  std::size_t pods_recreated = 0;
};

enum class Roller { keelson, deployments };

/// Creates the shards on a new cluster, changes their image, and then leaves them alone.
[[nodiscard]] Result<RolloutTrial> run_rollout_trial(Roller roller, const RolloutSettings& settings,
                                                     const std::stop_token& stop);

}  // namespace keelson::bench
