#pragma once

#include <vector>

#include "compose/foreign.h"

// From what an engine holds to manifests.
namespace keelson::scheduler::compose {

/// From the answer to `/info`.
[[nodiscard]] Node node_of(const Json& system);

/// Its labels, annotations and spec: what it was, or might have been, made from.
[[nodiscard]] Result<Pod> source_of(const PodGroup& group, const Inspected* details);
/// `details` are of its first container.
[[nodiscard]] Result<Pod> pod_of(const PodGroup& group, const std::string& node,
                                 const Inspected* details);
[[nodiscard]] bool is_serving(const PodGroup& group);

/// The replica that stands for them all, since it is the latest.
[[nodiscard]] const PodGroup& newest_of(const std::vector<const PodGroup*>& pods);
/// Whether there are some, and Compose made them all.
[[nodiscard]] bool all_foreign(const std::vector<const PodGroup*>& pods);

/// The keys of all objects of a kind other than Node.
[[nodiscard]] std::set<Key> keys_of(const Inventory& inventory, Kind kind);
/// One of those. `details` are of the first container of the pod, or of the newest replica.
[[nodiscard]] Result<Json> manifest_of(const Inventory& inventory, Kind kind, const Key& key,
                                       const std::string& node, const Inspected* details = nullptr);

/// The same with all that the engine can tell, and with the version that a list gives.
[[nodiscard]] Result<Json> read_in_full(Engine& engine, const Inventory& inventory, Kind kind,
                                        const Key& key, const std::string& node, const Call& call);

}  // namespace keelson::scheduler::compose
