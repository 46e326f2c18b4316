#pragma once

#include <chrono>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include <keelson/client/client.h>

/// Installing CustomResourceDefinitions. A manifest is YAML or JSON that holds nothing else.
namespace keelson {

/// One entry for each served version of each definition.
[[nodiscard]] Result<std::vector<Resource>> defined_kinds(std::string_view manifest);

/// Applies the definitions, taking over the fields of other managers, waits until discovery lists
/// their kinds, and returns their names. A manifest with anything else in it is refused unapplied.
[[nodiscard]] Result<std::vector<std::string>> apply_definitions(
    const Client& client, std::string_view manifest, std::stop_token stop = {},
    Duration timeout = std::chrono::minutes(1));

/// Those of `kinds` that discovery doesn't list. It takes one request for each group version,
/// which any user may make.
[[nodiscard]] Result<std::vector<Resource>> unserved_kinds(const Client& client,
                                                           std::span<const Resource> kinds,
                                                           std::stop_token stop = {});

/// Fails with `Code::not_found` if there is such a kind. The message names it, and then `remedy`.
[[nodiscard]] Result<> check_served(const Client& client, std::span<const Resource> kinds,
                                    std::string_view remedy, std::stop_token stop = {});

}  // namespace keelson
