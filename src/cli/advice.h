#pragma once

#include <string>
#include <string_view>

#include <keelson/client/config.h>
#include <keelson/core/result.h>

#include "terminal.h"

namespace keelson::cli {

/// What to do about a failure that any command can meet: a dead server, a refusal by RBAC, a wrong
/// name, a missing or closed file, a port in use. The library names the cause, but knows nothing of
/// flags and commands. Empty if there is nothing to add. `command` is like `keelson edge hub`.
[[nodiscard]] std::string advice_for(const Error& error, const ConfigOverrides& flags,
                                     std::string_view command = {});

/// Prints nothing if `advice` is empty.
void print_advice(const Terminal& err, std::string_view advice);

}  // namespace keelson::cli
