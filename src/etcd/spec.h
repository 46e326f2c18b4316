#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include <keelson/core/json.h>
#include <keelson/core/quantity.h>
#include <keelson/core/result.h>
#include <keelson/core/time.h>

#include "objects/blueprint.h"
#include "plan/planner.h"

namespace keelson::etcd {

enum class RebuildFrom { never, survivor, backup, survivor_or_backup };

/// An EtcdCluster that has been checked: its objects, and how many to keep and how.
struct Spec : objects::Blueprint {
  int size = 0;
  std::optional<int> learner;  ///< The ordinal that stays a learner.
  bool delete_volumes = false;
  Duration replace_after = std::chrono::minutes(10);  ///< Zero: never.
  RebuildFrom rebuild_from = RebuildFrom::never;
  Duration rebuild_after = std::chrono::minutes(1);
  std::int64_t defragment_above = 100 << 20;  ///< Free bytes in a database. Zero: never.
  std::int64_t quota_bytes = std::int64_t{2} << 30;
  Quantity storage;

  /// The `spec` and the annotations that all this was read from.
  Json source;
};

/// Reads a whole EtcdCluster. A failure names the field and the fix.
[[nodiscard]] Result<Spec> parse_spec(const Json& cluster);

/// The spec that the members run by: the last that the operator accepted, or else the object's.
[[nodiscard]] Result<Spec> spec_in_force(const Json& cluster);

[[nodiscard]] plan::Goal goal_of(const Spec& spec);

/// Members move to TLS one by one, so a member's scheme may not be the spec's.
[[nodiscard]] std::string peer_url_with(const Spec& spec, int ordinal, bool tls);

/// What a joining member must be told: `name=peer URL,...`.
[[nodiscard]] std::string initial_cluster_of(const Spec& spec, const plan::Record& record);

}  // namespace keelson::etcd
