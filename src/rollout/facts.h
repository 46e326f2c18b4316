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
  bool ours = false;  ///< Made or taken over by Keelson.
  // What a person or an eviction has asked for in its spec.
  bool reclaim = false;
  bool releasing = false;
  bool to_delete = false;
  bool reported = false;  ///< It has a status.
  int ordinal = -1;
  std::string template_id;  ///< Lags behind its pod's.
  std::string backs_up;     ///< The name of the pod that it was made to replace.

  static WorkerFacts of(const Object& object);
};

/// The state of the condition `keelson.dev/serving`.
enum class Gate : std::uint8_t {
  none,      ///< Never written.
  serving,   ///< Open.
  offline,   ///< Open in our books, but out of routing: `online: false`.
  draining,  ///< Closed.
  updating,  ///< Closed in our books, but in routing: `updatingGracefully: false`.
};

struct PodFacts : Stamp {
  std::string template_id;
  std::string worker;  ///< The name of its owner.
  std::string gang;    ///< What the pods of one gang have in common. Empty for any other.
  std::string part;
  int ordinal = -1;
  std::string node;
  std::string ip;
  std::uint64_t run = 0;  ///< Changes when any container restarts.

  Stage stage = Stage::starting;
  Gate gate = Gate::none;
  bool gated = true;   ///< Whether its spec has the gate. kube-sharding's pods don't.
  bool ready = false;  ///< The Ready condition, which lags behind the gate.
  bool containers_ready = false;
  bool running = false;    ///< All its containers are.
  bool disrupted = false;  ///< Kubernetes has evicted or preempted it.
  bool pinned = false;     ///< It tolerates a cordon.
  bool backup = false;     ///< By its label.
  bool foreseen = false;   ///< This is how it will be once a write that is under way has landed.
  Instant arrived;         ///< On the system's clock, if it came as an event.
  Time created;
  Time since;  ///< When it last became ready or unready, or was updated.
  int deletion_cost = 0;
  std::string details;  ///< Its `details_annotation`.
  std::string problem;  ///< Why it can't become ready, if it says.
  /// Set while it is starting or draining.
  std::shared_ptr<const Restart> restart;

  static PodFacts of(const core::v1::Pod& pod);

  /// Whether it counts as a ready replica.
  [[nodiscard]] bool serving() const {
    return stage == Stage::open && (gate == Gate::offline ? containers_ready : ready);
  }
  /// Whether a registry should list it.
  [[nodiscard]] bool routable() const {
    return ready && !terminating &&
           (gate == Gate::serving || gate == Gate::updating || (gate == Gate::none && !gated));
  }
  /// Whether its closed gate takes it out of Services, so that this can be waited for.
  [[nodiscard]] bool leaves_routing() const { return gated && gate != Gate::updating; }
  /// When a serving pod has been ready for `min_ready`.
  [[nodiscard]] Time available_at(std::chrono::seconds min_ready) const;
};

/// A PersistentVolumeClaim that was made from a template.
struct ClaimFacts : Stamp {
  int ordinal = -1;
  std::string set_uid;  ///< Of the RollingSet among its owners, if there is one.

  static ClaimFacts of(const Object& object);
};

/// A ControllerRevision: one template, the shards' payloads, or one entry of the history.
struct RevisionFacts : Stamp {
  std::optional<PodTemplate> pod_template;
  Json payloads;  ///< The `data` of a record of payloads.

  std::int64_t number = 0;  ///< From 1, in an entry of the history.
  Version shards;
  std::string cause;
  Time created;

  static RevisionFacts of(const apps::v1::ControllerRevision& revision);
};

/// Whether the control plane has lost touch with the node's kubelet.
bool is_unreachable(const core::v1::Node& node);
bool is_cordoned(const core::v1::Node& node);

}  // namespace keelson::rollout
