#pragma once

// The labels that say which object a series is about, as text.

#include <string>
#include <string_view>

#include "knowledge.h"
#include "series.h"

namespace keelson::rollout::telemetry {

/// `cluster`, `application`, `rollingset`, `group` and `role`. All are unknown if `set` is null.
std::string set_scope(const Feeds& feeds, const Document* set);
/// The same for the set that a worker or a pod is named after. No cache has the object itself when
/// it is created, and it may be gone from them by the time its deletion is answered.
std::string member_scope(const Feeds& feeds, std::string_view ns, std::string_view name);
/// The same for a group or a lone set. A group has no `rollingset`.
std::string root_scope(const Feeds& feeds, const Target& target);
/// `cluster`, `application` and `group`.
std::string short_group_scope(const Document* group);

/// Those of all that exists, and those that name nothing.
SeriesTable::Scopes live_scopes(const Feeds& feeds);

}  // namespace keelson::rollout::telemetry
