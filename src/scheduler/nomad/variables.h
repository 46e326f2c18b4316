#pragma once

#include <optional>
#include <string>

#include <keelson/scheduler/model.h>

// Between a Config and a Nomad variable.
namespace keelson::scheduler::nomad {

/// A path can't hold dots, so it has `~` for each. Nothing, if no variable can have this name.
[[nodiscard]] std::optional<std::string> variable_path(std::string name);

[[nodiscard]] Result<Json> items_of(const Config& config);
[[nodiscard]] Config config_of(const Json& variable);

}  // namespace keelson::scheduler::nomad
