#include <cstdlib>

#include <keelson/core/environment.h>

namespace keelson {

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<std::string> user_state_folder() {
  if (std::string state = environment_variable("XDG_STATE_HOME"); state.starts_with('/')) {
    return state;
  }
  const std::string home = environment_variable("HOME");
  if (home.starts_with('/')) return home + "/.local/state";
  return std::nullopt;
}

}  // namespace keelson
