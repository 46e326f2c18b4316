#pragma once

// From the pods of a replica to what the planner reads of it.

#include <map>
#include <string>

#include "survey.h"

namespace keelson::rollout {

/// Reads the members of one shard, and adds their chores to it.
class ReplicaReader {
 public:
  ReplicaReader(ShardSurvey& shard, const Timing& timing, const Surroundings& around,
                Timers& timers);

  /// All but its form, its fate and its place among the ordinals.
  Replica read(Member& member);

 private:
  Replica read_part(Part& part, Member& member);
  Replica read_gang(Member& gang);
  void read_closed(const PodFacts& pod, bool applied, Replica& replica, Member& member);
  /// False if the pod lacks some of them.
  bool check_details(const Shared<PodFacts>& pod, const Json& gang_info);

  ShardSurvey& shard_;
  const Timing& timing_;
  const Surroundings& around_;
  Timers& timers_;
  const PodTemplate& newest_;
  std::string details_;         ///< Of `newest_`, as a pod's annotation has them.
  bool others_online_ = false;  ///< Some pod of an older template is published.
};

}  // namespace keelson::rollout
