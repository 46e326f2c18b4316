#pragma once

#include <optional>
#include <string>

/// Thread-safe for as long as nothing changes the process's environment.
namespace keelson {

/// Empty if it isn't set.
[[nodiscard]] std::string environment_variable(const char* name);

/// Where the user's programs keep their state: `$XDG_STATE_HOME`, or else `$HOME/.local/state`. A
/// relative path counts as unset.
[[nodiscard]] std::optional<std::string> user_state_folder();

}  // namespace keelson
