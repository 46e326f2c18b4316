#pragma once

#include <span>
#include <vector>

#include "../batch.h"
#include "compose/rollout.h"

// What a project is to become through a write.
namespace keelson::scheduler::compose {

/// The form in which a manifest is stored and compared: with its defaults, and without status or
/// what the backend sets. It refuses the fields of a Service that Docker has no means for.
[[nodiscard]] Result<Json> canonical(Kind kind, const Json& manifest);

/// Reads a project. The Configs and Services of `batch` count as written already.
[[nodiscard]] Result<Site> survey_site(Engine& engine, const Node& node, const std::string& project,
                                       std::span<const Json> batch, const Call& call);

/// A workload or a lone pod whose containers must be replaced for another object's sake.
struct Dependent {
  Json manifest;
  Rollout rollout;
};

/// Those of a Config or Service as `site` now has it. What `batch` holds gets a write of its own.
[[nodiscard]] Result<std::vector<Dependent>> dependents_of(const Site& site, Kind kind,
                                                           const std::string& name,
                                                           std::span<const Json> batch);

/// Compose knows no kinds, so workloads and lone pods share one set of names.
[[nodiscard]] Result<> check_name_is_free(const Site& site, Kind kind, const std::string& name);

}  // namespace keelson::scheduler::compose
