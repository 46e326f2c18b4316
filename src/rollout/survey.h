#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "facts.h"
#include "feed.h"
#include "ledger.h"
#include "plan/model.h"
#include "spec.h"
#include "timers.h"

namespace keelson::rollout {

/// The objects of one shard.
struct Holdings {
  Shared<Document> set;  ///< Null while it is missing or being deleted.
  std::vector<Shared<WorkerFacts>> workers;
  std::vector<Shared<PodFacts>> pods;
};

struct Surroundings {
  std::map<std::string, const PodTemplate*, std::less<>> templates;  ///< By ID.
  std::set<std::string, std::less<>> unreachable_nodes;
  std::set<std::string> fixed_pods;  ///< The UIDs of those that can't be updated in place.
};

/// The objects behind one of the planner's replicas.
struct Member {
  Shared<PodFacts> pod;        ///< Null if it is unborn.
  Shared<WorkerFacts> worker;  ///< Null if there is none yet, or no longer.
  std::string unborn_name;     ///< Its worker's, if it is unborn.
};

struct ShardSurvey {
  const ShardSpec* spec = nullptr;
  Shared<Document> set;
  int size = 0;                    ///< N by the spec, which a pause keeps from the planner.
  std::vector<std::string> forms;  ///< The ID of each of the planner's forms.
  std::vector<Member> members;     ///< One for each of its replicas.
  std::vector<Shared<WorkerFacts>> vacant;  ///< Workers whose pod is gone.
};

/// A group as the planner sees it, and the way back to its objects.
struct Survey {
  Group group;
  std::vector<ShardSurvey> shards;
  Ledger ledger;  ///< Up to date, with only the intents that are still open.
  /// Pods whose gate may yet be closed by a write that was announced earlier.
  std::vector<Shared<PodFacts>> in_doubt;
};

/// A shard's N: its set's, unless the group has changed its own number since it wrote that set.
int size_of(const ShardSpec& shard, const Document* set);

/// `holdings` has an entry for each shard of `spec`, which the result refers to.
Survey survey(const Spec& spec, const Ledger& stored, const std::vector<Holdings>& holdings,
              const Surroundings& around, Timers& timers);

}  // namespace keelson::rollout
