#pragma once

// Whether traffic can reach a pod, as far as EndpointSlices and ServicePublishers say.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/key.h>

namespace keelson {
class Manager;
}

namespace keelson::rollout {

struct Feeds;
struct PodFacts;

namespace publish {
struct Directory;
struct Snapshot;
}  // namespace publish

/// How routing lags behind a pod. In doubt, as after a restart, it is taken to lag.
struct Route {
  /// It should have left routing, but may still be listed: don't stop it yet. Never set for a pod
  /// that is `routable()`, which nobody has asked to leave.
  bool routed = false;
  /// It is `routable()`, but a publisher has yet to list it as ready: don't count on it yet.
  bool pending = false;
  /// What to wait for if either is set, such as `EndpointSlice web-x7k2p`.
  std::string holder;
};

/// The routing of one namespace. Take it after reading the pods, for one pass on one thread.
class Routes {
 public:
  /// Those of a namespace where nothing is routed.
  Routes() = default;
  explicit Routes(std::shared_ptr<const publish::Snapshot> snapshot)
      : snapshot_(std::move(snapshot)) {}

  [[nodiscard]] Route of(const PodFacts& pod) const { return snapshot_ ? look_up(pod) : Route(); }

  /// A slice that still lists an offline pod as ready. Unlike `Route::routed` it is never a guess,
  /// so a restart changes no status.
  [[nodiscard]] std::string withdrawing_from(const PodFacts& pod) const;

  /// A worker's `status.serviceConditions`: one for each publisher that selects its pod, or null.
  /// `before` is what it has now, whose transition times are kept.
  [[nodiscard]] Json service_conditions(const PodFacts& pod, const Json& before) const;

 private:
  [[nodiscard]] Route look_up(const PodFacts& pod) const;

  std::shared_ptr<const publish::Snapshot> snapshot_;
};

/// Cheap to copy and thread-safe. It must not be used once its manager is gone.
class Routing {
 public:
  /// Adds the ServicePublisher controller to `manager`.
  Routing(Manager& manager, std::shared_ptr<const Feeds> feeds);

  [[nodiscard]] Routes in(std::string_view ns) const;

  /// Calls `changed` with a pod's key after an answer about it has changed though the pod hasn't.
  /// Call it before the manager runs. `changed` runs on any thread, and should only enqueue.
  void on_change(std::function<void(const Key& pod)> changed) const;

 private:
  std::shared_ptr<publish::Directory> directory_;
};

}  // namespace keelson::rollout
