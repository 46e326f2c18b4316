#pragma once

// kube-sharding's `carbon_*` metrics, and the log of writes. docs/rollout-metrics.md lists them.

#include <memory>
#include <span>

#include <keelson/core/time.h>
#include <keelson/rollout/kinds.h>

namespace keelson {
class Manager;
}

namespace keelson::rollout {

struct Document;
struct Feeds;
struct RevisionFacts;

/// While this lives, every write through the manager's client is counted and logged, and the
/// gauges follow the sets' statuses. The calls below tell it what only a controller knows.
/// Thread-safe.
class RolloutMetrics {
 public:
  RolloutMetrics(Manager& manager, std::shared_ptr<const Feeds> feeds);
  RolloutMetrics(const RolloutMetrics&) = delete;
  RolloutMetrics& operator=(const RolloutMetrics&) = delete;
  ~RolloutMetrics();

  /// After each reconcile of a root. `error` is null if it succeeded.
  void synced(const Target& root, Duration took, const Error* error);
  /// The same for a WorkerNode.
  void synced_worker(const Key& worker, Duration took, const Error* error);

  /// When this process first reads that generation of the root's spec.
  void saw_spec(const Target& target, const Document& root);
  /// In each pass, with the root as it was before the pass. `complete` is what the pass found.
  void saw_progress(const Target& target, const Document& root,
                    std::span<const std::shared_ptr<const RevisionFacts>> revisions, bool complete);

  /// When a backup has taken over from the worker that it was made to replace.
  void failed_over(const Key& set, Time backup_created);
  /// After each HTTP health check.
  void probed(const Key& set, bool success, Duration took);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace keelson::rollout
