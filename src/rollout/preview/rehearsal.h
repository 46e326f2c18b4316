#pragma once

// The real survey and planner, with the cluster played by plain values: each step is done to the
// facts of the pods, as its write and the kubelet would do it.

#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "shard_report.h"
#include "situation.h"

namespace keelson::rollout::previewing {

enum class Origin { existing, leaving, created };

/// What became of one pod.
struct Biography {
  std::size_t shard = 0;
  std::string name;
  std::string part;
  int ordinal = -1;
  Origin origin = Origin::existing;
  bool removed = false;
  bool restarted = false;
  std::set<std::string> changes;
};

struct Rehearsal {
  std::map<std::string, Biography> pods;  ///< By UID.
  std::vector<ShardReport> shards;        ///< At the end.
  int steps = 0;
  double lowest_capacity = 1;
  double floor = 0;
};

/// Goes on until nothing more happens. Fails with `Code::limit_exceeded` if that takes too long.
Result<Rehearsal> rehearse(Situation situation, Time now, const std::stop_token& stop);

}  // namespace keelson::rollout::previewing
