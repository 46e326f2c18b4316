#pragma once

#include <chrono>
#include <memory>
#include <stop_token>
#include <string_view>

#include <keelson/core/result.h>
#include <keelson/core/time.h>

namespace keelson {
class Client;
}

namespace keelson::sandbox {

/// Annotations that make a simulated pod or node misbehave. Durations are written `1.5s`.
namespace annotations {

/// On a pod: how long a container takes to start, in place of `NodeOptions::start_delay`.
inline constexpr std::string_view start_delay = "sandbox.keelson.dev/start-delay";
/// On a pod: how long a container takes to stop, at most the grace period. The default is 0.
inline constexpr std::string_view stop_delay = "sandbox.keelson.dev/stop-delay";
/// On a pod: how long before the node notices a changed image. The default is 0.
inline constexpr std::string_view sync_delay = "sandbox.keelson.dev/sync-delay";

/// On a pod: how long a resize is in progress, unless it restarts the container. The default is
/// the start delay.
inline constexpr std::string_view resize_delay = "sandbox.keelson.dev/resize-delay";
/// On a pod, `Infeasible` or `Deferred`: a resize stays pending for that reason, until this goes.
inline constexpr std::string_view resize = "sandbox.keelson.dev/resize";
/// On a new pod, `true`: its address is 127.18.x.y or 127.19.x.y, where a test's own server can
/// answer for it. The API server admits no such address to an EndpointSlice.
inline constexpr std::string_view loopback = "sandbox.keelson.dev/loopback";

// On a pod. The value is `true` for all its containers, or images with commas between for only the
// containers that run one of them.

/// It runs, but its readiness probe fails.
inline constexpr std::string_view never_ready = "sandbox.keelson.dev/never-ready";
/// It crashes and is restarted, unless its last run ended in a crash already.
inline constexpr std::string_view crash_once = "sandbox.keelson.dev/crash-once";
/// It crashes whenever it starts, with a growing back-off.
inline constexpr std::string_view crash_loop = "sandbox.keelson.dev/crash-loop";
/// Once it runs, the node evicts the pod, which is then `Failed` for good.
inline constexpr std::string_view failed = "sandbox.keelson.dev/failed";
/// Its image can't be pulled.
inline constexpr std::string_view pull_error = "sandbox.keelson.dev/pull-error";

/// On a pod: images with commas between, which are tags of one image. They share an image ID, and
/// the status names the first whichever is running.
inline constexpr std::string_view same_image = "sandbox.keelson.dev/same-image";

/// On a node, `true`: no leases, no status for it or its pods, and deletions never finish.
inline constexpr std::string_view unreachable = "sandbox.keelson.dev/unreachable";

}  // namespace annotations

/// A cluster with nodes and a controller manager has these.
namespace storage_classes {
/// The default. A claim is bound at once, and any node can use its volume.
inline constexpr std::string_view standard = "standard";
/// A claim is bound for its first pod, and its volume stays on that pod's node.
inline constexpr std::string_view local = "local";
}  // namespace storage_classes

struct NodeOptions {
  static constexpr int max_count = 250;
  static constexpr int pods_per_node = 1000;

  int count = 0;  ///< They are named `node-1` and up.
  Duration start_delay = std::chrono::milliseconds(200);
  Duration crash_backoff = std::chrono::seconds(1);  ///< Doubles up to 30 times as much.
  Duration lease_interval = std::chrono::seconds(10);

  /// Fails if any of them is out of range.
  [[nodiscard]] Result<> check() const;
};

/// Nodes that run no containers, but tell the API server what a kubelet would. They keep nothing
/// that can't be read back from it, so a new instance carries on where another stopped.
class SimulatedNodes {
 public:
  /// Returns once the nodes are registered. They work on their own threads until this object goes.
  [[nodiscard]] static Result<SimulatedNodes> start(const Client& client,
                                                    const NodeOptions& options,
                                                    std::stop_token stop = {});

  SimulatedNodes(SimulatedNodes&&) noexcept;
  SimulatedNodes& operator=(SimulatedNodes&&) noexcept;
  ~SimulatedNodes();

 private:
  class State;
  explicit SimulatedNodes(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace keelson::sandbox
