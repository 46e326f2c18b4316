#pragma once

// What neither the schema nor a dry run can say about a spec.

#include <set>
#include <string>

#include <keelson/core/json.h>

#include "pod_template.h"

namespace keelson::rollout {

/// Fails, with the fix, if no replica of the set can be made from the template.
Result<> check_template(const PodTemplate& pod_template, const Json& selector,
                        const std::string& set_name);

/// Adds the fields of a group, a shard or a set that are in use but have no effect.
void note_ignored(const Json& fields, std::set<std::string>& ignored);

}  // namespace keelson::rollout
