#pragma once

// What takes pods away other than a rollout: evictions, node drains and deletion.

#include <memory>
#include <string_view>

namespace keelson {
class Manager;
}

namespace keelson::rollout {

struct Feeds;
class Routing;

/// Holds a group or a set until its pods have drained and gone.
inline constexpr std::string_view drain_finalizer = "keelson.dev/drain";

/// Keeps a PodDisruptionBudget for each RollingSet.
void add_disruption_budgets(Manager& manager, const std::shared_ptr<const Feeds>& feeds);

/// Marks the workers that WorkerNodeEvictions name as `releasing`, and follows them out.
void add_evictions(Manager& manager, const std::shared_ptr<const Feeds>& feeds);

/// Gives groups and sets `drain_finalizer`, and takes down those that are being deleted.
void add_teardown(Manager& manager, const std::shared_ptr<const Feeds>& feeds,
                  const Routing& routing);

}  // namespace keelson::rollout
