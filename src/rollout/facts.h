#pragma once

// What the controllers keep of each object, computed once for each event.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <keelson/api/apps/v1.h>
#include <keelson/api/core/v1.h>
#include <keelson/core/json.h>
#include <keelson/runtime/owners.h>

#include "plan/lineage.h"
#include "plan/model.h"
#include "pod_template.h"
#include "restart.h"

namespace keelson::rollout {

/// Resource versions of one kind are ordered, as Kubernetes has always done and promises from 1.35.
std::uint64_t version_number(std::string_view resource_version);

struct Stamp {
  Key key;
  std::string uid;
  std::uint64_t version = 0;  ///< The resource version.
  std::string owner_uid;      ///< Empty if it has no controller.
  bool terminating = false;
  /// What it is looked up by: its set for a pod or a worker, its group for a set, and its owner
  /// for a revision.
  std::string family;
};

/// The `family` of what carries `name` in its set or group label.
std::string family_of(std::string_view ns, std::string_view name);

// The `family` of an object.
std::string set_family(const Object& pod_or_worker);
std::string group_family(const Object& set);
std::string owner_family(const Object& revision);

/// A ShardGroup or a RollingSet.
struct Document : Stamp {
  std::int64_t generation = 0;
  std::optional<Owner> owner;
  Json json;  ///< Without managed fields.

  static Document of(const Object& object);

  [[nodiscard]] const Json& spec() const { return json["spec"]; }
  [[nodiscard]] const Json& status() const { return json["status"]; }
  [[nodiscard]] std::string_view annotation(std::string_view name) const {
    return json["metadata"]["annotations"][name].string_or();
  }
};

struct WorkerFacts : Stamp {
  bool ours = false;  ///< Made by Keelson, and not by kube-sharding.

  static WorkerFacts of(const Object& object);
};

struct PodFacts : Stamp {
  std::string template_id;
  Stage stage = Stage::starting;
  std::string node;
  bool ready = false;  ///< The Ready condition, which lags behind the gate.
  bool containers_ready = false;
  Time created;
  Time since;  ///< When it last became ready or unready, or was updated.
  int deletion_cost = 0;
  std::string problem;  ///< Why it can't become ready, if it says.
  /// Set while the gate is closed.
  std::shared_ptr<const Restart> restart;

  static PodFacts of(const core::v1::Pod& pod);

  [[nodiscard]] bool serving() const { return stage == Stage::open && ready; }
  /// When a serving pod has been ready for `min_ready`.
  [[nodiscard]] Time available_at(std::chrono::seconds min_ready) const;
};

/// A ControllerRevision: one template, or one entry of the history.
struct RevisionFacts : Stamp {
  std::optional<PodTemplate> pod_template;

  std::int64_t number = 0;  ///< From 1, in an entry of the history.
  Version shards;
  std::string cause;
  Time created;

  static RevisionFacts of(const apps::v1::ControllerRevision& revision);
};

/// Whether the control plane has lost touch with the node's kubelet.
bool is_unreachable(const core::v1::Node& node);

}  // namespace keelson::rollout
