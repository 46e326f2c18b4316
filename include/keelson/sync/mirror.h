#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/core/backoff.h>
#include <keelson/runtime/metrics.h>
#include <keelson/sync/query.h>
#include <keelson/sync/source.h>
#include <keelson/sync/store.h>

namespace keelson::sync {

struct MirrorOptions {
  bool once = false;        ///< Copy each kind and end, without watching.
  std::size_t writers = 4;  ///< At most, since the store has a limit of its own.
  /// For changes that were read and are not yet written. Past it, sources are no longer read. Each
  /// kind may exceed it by 64 KiB or one batch, so that none is starved.
  std::size_t queue_bytes = std::size_t{32} << 20;
  Retention retention;

  Duration recheck_interval = std::chrono::hours(6);  ///< Zero: only on demand.
  Duration discovery_interval = std::chrono::seconds(10);
  Duration report_interval = std::chrono::seconds(1);
  Duration trim_interval = std::chrono::seconds(10);
  Backoff backoff{.initial = std::chrono::milliseconds(200), .limit = std::chrono::seconds(15)};

  /// Of the same store, if it has one. The mirror then notices kinds that vanished while it was
  /// down.
  Reader* reader = nullptr;
  Duration lease_duration = std::chrono::seconds(15);  ///< How long a writer may be silent.
  std::string writer;                                  ///< Who we are. Empty: `HOST:PID`.

  Metrics metrics;
  Clock* clock = &Clock::system();
};

struct KindState {
  Progress progress;         ///< `listing`, `watching`, `checking`, `copied`, `failed` or `removed`
  std::int64_t listed = 0;   ///< Objects that the latest list has given so far.
  std::int64_t written = 0;  ///< Changes that made a difference to the store, since the start.
  Duration lag{};            ///< Since `progress.current`, or else since the start.
};

struct ClusterState {
  std::string id;
  std::string state;  ///< `starting`, `standby`, `running`, `failed`, `stopped` or `removed`
  std::string message;
  std::vector<KindState> kinds;  ///< By name.
};

/// Keeps a store equal to any number of clusters. It drops no change, keeps the order of each
/// kind, and writes a position together with the changes before it. While `Store::holder` shows
/// another writer at work on a cluster, it stands by.
///
/// The store, the reader and the clock must outlive it.
class Mirror {
 public:
  Mirror(Store& store, MirrorOptions options);
  Mirror(const Mirror&) = delete;
  Mirror& operator=(const Mirror&) = delete;
  ~Mirror();

  /// Before `run`, and once for each ID. No two of the sources may offer the same kind.
  void add(std::string cluster, std::vector<std::shared_ptr<Source>> sources);

  /// Runs until `stop` fires, and retries whatever fails. It ends by itself, with an error, only if
  /// every cluster is refused or lost for good. With `once` it ends when each kind is copied or has
  /// failed three times, and its error names those. Call it once.
  [[nodiscard]] Result<> run(const std::stop_token& stop);

  /// Thread-safe, and never waits for the store.
  [[nodiscard]] std::vector<ClusterState> state() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// A mirror keeps this gauge. Set it to false beforehand, so that an alert sees a wait for the
/// store.
void report_cluster_up(const Metrics& metrics, const std::string& cluster, bool up);

}  // namespace keelson::sync
