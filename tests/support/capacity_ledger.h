#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

/// The guarantees of a rollout, checked from outside. This is written from their statement alone,
/// and must share no code with src/rollout.
namespace keelson::test {

/// `maxUnavailable` or `maxSurge`.
struct Budget {
  int value = 0;
  bool is_percent = false;
};
[[nodiscard]] constexpr Budget percent(int value) { return {value, true}; }
[[nodiscard]] constexpr Budget replicas(int value) { return {value, false}; }

/// What a group has promised.
struct Promise {
  std::map<std::string, int> shards;  ///< N for each value of the shard label.
  Budget max_unavailable;
  Budget max_surge;
  std::set<std::string> unchanged;  ///< Shards that serve every version.

  /// The least capacity allowed, from 0 to 1.
  [[nodiscard]] double capacity_floor() const;
  [[nodiscard]] int least_ready(int size) const;
  [[nodiscard]] int most_pods(int size) const;
};

struct PodFacts {
  std::string uid;
  std::string name;
  std::string shard;
  std::string version;
  bool ready = false;
  std::string containers;  ///< Changes when any of them restarts.
  std::string ip;
  std::string node;
};

struct CapacityReport {
  std::vector<std::string> violations;

  // Since the start, or since the last `start_over`.

  /// From 0 to 1, whoever was to blame. It leaves out shards that have never been complete.
  double lowest_capacity = 1;
  std::map<std::string, int> most_pods;  ///< For each shard, terminating ones included.
  std::set<std::string> uids;
  std::set<std::string> ips;
  std::set<std::string> nodes;

  // Now.

  std::map<std::string, int> pods;                          ///< For each shard.
  std::map<std::string, std::map<std::string, int>> ready;  ///< By shard, then by version.
  /// Whether every shard has N pods, all ready. With a version: on it, unless it is unchanged.
  [[nodiscard]] bool complete(const Promise& promise, const std::string& version = {}) const;
};

/// Judges each change of a pod. It is a violation if the change
///  1. takes a shard's ready pods below N - maxUnavailable or lower still, or adds a pod past
///     N + maxSurge;
///  2. takes the group's capacity below its floor or lower still;
///  3. shows that a container was restarted while its pod counted as ready.
class CapacityLedger {
 public:
  explicit CapacityLedger(Promise promise) : promise_(std::move(promise)) {}

  /// Takes in a pod that was there before the ledger, without judging it.
  void adopt(const PodFacts& pod);
  void pod_changed(const PodFacts& pod) { record(pod, false); }
  void pod_removed(const PodFacts& pod) { record(pod, true); }

  /// The test itself breaks this pod: its going down is nobody's fault, and it may have a backup.
  /// Other pods still may not go down while the shard is short.
  void exempt(const std::string& pod_name) { exempt_.insert(pod_name); }

  /// Until `end_change`, whatever either promise allows is allowed.
  void begin_change(Promise next);
  void end_change() { previous_.reset(); }

  /// Forgets the extremes and what was seen, but for the pods that exist. Violations stay.
  void start_over();

  [[nodiscard]] const CapacityReport& report() const { return report_; }

 private:
  void record(const PodFacts& pod, bool removed);
  void count(const PodFacts& pod, int change);
  void note(const PodFacts& pod);
  void note_capacity();
  void note_if_complete(const std::string& shard);
  [[nodiscard]] int ready_in(const std::string& shard) const;
  [[nodiscard]] double capacity(const Promise& promise) const;
  [[nodiscard]] std::vector<std::string> judge(const Promise& promise, const PodFacts* before,
                                               const PodFacts* after, double capacity_before) const;

  Promise promise_;
  std::optional<Promise> previous_;
  std::map<std::string, PodFacts> pods_;  ///< By UID.
  std::set<std::string> exempt_;
  std::set<std::string> once_complete_;
  CapacityReport report_;
};

}  // namespace keelson::test
