#pragma once

#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/rollout/kinds.h>

#include "plan/lineage.h"
#include "plan/model.h"
#include "pod_template.h"
#include "recovery_policy.h"

namespace keelson::rollout {

/// How a shard's pods are handled, whatever their version.
struct Conduct {
  bool online = true;
  bool graceful = true;  ///< Whether a pod leaves routing before it is changed.
  int level = 0;         ///< It publishes a version only as far as the lower levels have it.
  bool delete_scaled_claims = false;
  bool delete_claims_with_set = false;

  /// A shard's own `fields` come before those of its `root`.
  static Conduct of(const Json& fields, const Json& root);
};

struct ShardSpec {
  std::string key;  ///< A lone set's is its name.
  std::string set_name;
  std::optional<int> replicas;
  Amount max_unavailable;
  Amount max_surge;
  PodTemplate pod_template;
  Conduct conduct;
  Json fields;  ///< Its own spec, without the template.

  /// It has left the spec. Until it is deleted it is kept as it is, and counts for nothing.
  bool retiring = false;

  // For a group's shard: what its RollingSet gets.
  Json set_metadata;
  Json set_spec;     ///< All but `replicas`.
  std::string hash;  ///< Of both, and of `replicas`.

  /// It is retiring, or the spec can't be used. Its pods and claims then keep what they have.
  [[nodiscard]] bool is_only_on_record() const { return pod_template.written.is_null(); }
};

struct Timing {
  std::chrono::seconds min_ready{30};
  std::chrono::seconds drain_delay{3};
  std::chrono::seconds deadline{600};

  static Timing of(const Json& spec);
};

/// What a ShardGroup or a lone RollingSet asks for, with its defaults filled in.
struct Spec {
  std::vector<ShardSpec> shards;  ///< By key. Empty if there is an `error`.
  Amount max_unavailable{25, true};
  std::optional<int> latest_percent;
  Rounding rounding = Rounding::ceil;
  DrainOrder drain_order = DrainOrder::least_first;
  bool paused = false;
  Timing timing;
  RecoveryPolicy recovery;
  bool manages_drains = true;

  std::set<std::string> ignored;  ///< Fields that are set but have no effect.
  std::string error;              ///< What the schema couldn't catch, and its fix.

  static Spec of(const Target& target, const Json& spec);

  [[nodiscard]] Version version() const;
};

/// Takes those of `strategy.rollingUpdate` that are there and can be read.
void read_budgets(const Json& fields, ShardSpec& shard);

std::string set_name_of(const Target& target, std::string_view key);

/// What users see. A lone set's is the ID of its template.
std::string version_name(const Target& target, const Version& version);

Json version_json(const Version& version);
Version version_from(const Json& json);

/// A group's `shardTemplates`, plain or compressed.
Result<Json> shard_templates_of(const Json& group_spec);

}  // namespace keelson::rollout
