#pragma once

#include <chrono>
#include <optional>
#include <vector>

#include "compose/render.h"

namespace keelson::scheduler::compose {

/// Makes the containers, waits for each init container and starts the others. If one can't start
/// they all stay, so that their logs can be read.
[[nodiscard]] Result<> start_pod(Engine& engine, const PodPlan& plan, const Call& call);

/// Stops them side by side, and removes their containers and whatever lasts only as long.
[[nodiscard]] Result<> remove_pods(Engine& engine, const std::vector<const PodGroup*>& pods,
                                   const Call& call,
                                   std::optional<std::chrono::seconds> grace = {});

/// The ID of the project's default network, which is made if it is missing.
[[nodiscard]] Result<std::string> provide_network(Engine& engine, const Inventory& inventory,
                                                  const Json& namespace_manifest, const Call& call);
[[nodiscard]] Json network_body(const Json& namespace_manifest);

/// As `docker compose down`: volumes that hold data stay.
[[nodiscard]] Result<> remove_project(Engine& engine, const Inventory& inventory, const Call& call);

}  // namespace keelson::scheduler::compose
