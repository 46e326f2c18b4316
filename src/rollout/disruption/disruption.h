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

/// Holds a group, a set, a job or a worker outside a set until its pods have drained and gone.
inline constexpr std::string_view drain_finalizer = "keelson.dev/drain";

/// Keeps a PodDisruptionBudget for each RollingSet.
void add_disruption_budgets(Manager& manager, std::shared_ptr<const Feeds> feeds);

/// Marks the workers that WorkerNodeEvictions name as `releasing`, and follows them out.
void add_evictions(Manager& manager, std::shared_ptr<const Feeds> feeds);

/// Adds `drain_finalizer` where it is missing, and takes down what is being deleted.
void add_teardown(Manager& manager, std::shared_ptr<const Feeds> feeds, const Routing& routing);

}  // namespace keelson::rollout
