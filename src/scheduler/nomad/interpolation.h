#pragma once

#include <string>
#include <string_view>

#include <keelson/scheduler/pod_spec.h>

// Kubernetes expands `$(A)` and leaves `${A}` alone. Nomad does the opposite, and by one set of
// rules in a driver's configuration and another in the environment.
namespace keelson::scheduler::nomad {

/// A task's `Meta` needs this key, with `$` for its value, if `for_environment` used it.
inline constexpr std::string_view dollar_key = "keelson_dollar";

/// Stands, in plain text, for a value that only Nomad knows, such as `node.unique.name`.
[[nodiscard]] std::string placeholder(std::string_view name);
/// Adds a placeholder for each of Nomad's own variables that `text` refers to as `$(NAME)`.
void add_placeholders(std::string_view text, StringMap& variables);

/// Plain text with placeholders, as Nomad must be given it.
[[nodiscard]] std::string for_driver(std::string_view text);
[[nodiscard]] std::string for_environment(std::string_view text);

/// Nomad's text, as a manifest would say it.
[[nodiscard]] std::string from_driver(std::string_view text);
[[nodiscard]] std::string from_environment(std::string_view text);

/// Gives `rendered` back each `${NAME}` that `old` has and that nothing has resolved. Only the job
/// knows such a variable, which may come from a template, so a manifest's `$(NAME)` can't expand.
[[nodiscard]] std::string keep_references(std::string rendered, std::string_view old);

}  // namespace keelson::scheduler::nomad
