#pragma once

#include <string>
#include <vector>

#include <keelson/client/config.h>

namespace keelson {

/// The contexts in the kubeconfig files that `Config::load` would read, sorted. Files that can't be
/// read add none. No credential plugin is run.
[[nodiscard]] std::vector<std::string> context_names(const ConfigOverrides& overrides = {});

}  // namespace keelson
