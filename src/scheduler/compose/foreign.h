#pragma once

#include <vector>

#include "compose/inventory.h"

// What Compose made, in the model's terms.
namespace keelson::scheduler::compose {

struct Inspected {
  Json container;
  Json config;  ///< The container's `Config`, less what it has only from its image.
};

[[nodiscard]] Result<Inspected> inspect_container(Engine& engine, const Json& id, const Call& call);

/// Its labels, annotations and spec. Without `details` that is just the image and the ports.
[[nodiscard]] Pod foreign_pod(const PodGroup& group, const Inspected* details);

/// The name and the ports by which a Compose service is reached.
[[nodiscard]] Service implied_service(const std::vector<const PodGroup*>& pods);

}  // namespace keelson::scheduler::compose
