#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include <keelson/core/json.h>

#include "facts.h"
#include "records.h"
#include "shard_report.h"
#include "spec.h"
#include "survey.h"

namespace keelson::rollout {

/// All that one pass has found out about a root.
struct Findings {
  const Target& target;
  const Spec& spec;
  const Survey& survey;
  const Plan& plan;
  std::vector<ShardReport> shards;  ///< Those that are retiring come last.
  std::optional<Obstacle> obstacle;
  bool paused = false;             ///< By the user, and not because of that.
  bool overdue = false;            ///< It has come no closer to its end for too long.
  std::string refused;             ///< What the server said to a write.
  std::size_t removed_shards = 0;  ///< Those that still have a set.
  Time now;

  [[nodiscard]] std::span<const ShardReport> current_shards() const;
  [[nodiscard]] bool invalid() const { return obstacle && obstacle->invalid; }
};

/// The status of a group or a lone set, without its ledger. It has no field that changes with time
/// alone, so a settled root's is the same in every pass.
Json root_status(const Document& root, const Findings& findings);

/// The status of a group's shard.
Json shard_status(const Findings& findings, std::size_t index);

/// Whether the two differ in a way that someone may be waiting for, rather than in counts.
bool differs_in_substance(const Json& before, const Json& after);

}  // namespace keelson::rollout
