#pragma once

#include <string_view>

#include <keelson/core/json.h>

namespace keelson::rollout::takeover {

/// kube-sharding copies templates through Go's types, which add empty fields, drop zeros and
/// rewrite quantities. Gives `copy` as `original` would spell it: equal to `original` if the two
/// mean the same, and otherwise different only where they don't.
Json respelled(const Json& copy, const Json& original);

/// One spelling for a template, or a part of one, and for its copy. Hashes of it are stored, so it
/// must never change.
Json plainly_spelled(const Json& value, std::string_view field = {});

}  // namespace keelson::rollout::takeover
