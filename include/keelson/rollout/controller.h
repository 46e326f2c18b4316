#pragma once

#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/runtime/manager.h>

namespace keelson::rollout {

/// The CustomResourceDefinitions of the six kinds, as a manifest.
[[nodiscard]] std::string_view definitions();

/// Applies `definitions()`, waits until the server serves the kinds, and returns their names.
[[nodiscard]] Result<std::vector<std::string>> install(const Client& client,
                                                       std::stop_token stop = {});

/// Fails, and says what to do, unless the cluster serves the kinds.
[[nodiscard]] Result<> check_installed(const Client& client, std::stop_token stop = {});

/// Adds the controllers of those kinds to `manager`.
void add_controllers(Manager& manager);

}  // namespace keelson::rollout
