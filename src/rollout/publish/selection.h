#pragma once

// Which publishers select which pods. kube-sharding copies labels down from group to set to worker
// and selects workers, so a label that a pod lacks is looked up in its owners.

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "knowledge.h"
#include "publisher.h"

namespace keelson::rollout::publish {

/// The publishers of one namespace.
struct Publishers {
  explicit Publishers(std::vector<Shared<Publisher>> list);

  std::vector<Shared<Publisher>> all;
  std::uint64_t edition = 0;  ///< Tells this list of specs from any other.
};

enum class Match {
  no,
  /// An owner is missing, or the selector is broken. That must not empty a service.
  unclear,
  yes,
};

struct Selected {
  /// Indexes into `Publishers::all`, without those that don't match.
  std::vector<std::pair<std::size_t, Match>> by;
  std::chrono::seconds warmup{0};

  [[nodiscard]] Match match(std::size_t publisher) const;
};

/// Remembers the answer for each pod until the pod or the publishers change. Thread-safe.
class Selection {
 public:
  explicit Selection(const Feeds& feeds) : feeds_(feeds) {}

  /// Null if the cache doesn't have the pod.
  Shared<Selected> of(const PodFacts& pod, const Publishers& publishers);
  [[nodiscard]] Selected work_out(const Object& pod, const Publishers& publishers) const;

  /// Call it when a pod has gone, or one of its owners has changed.
  void forget(std::string_view pod_uid);

 private:
  struct Answer {
    std::uint64_t pod_version = 0;
    std::uint64_t edition = 0;
    Shared<Selected> selected;
  };

  const Feeds& feeds_;
  std::mutex mutex_;
  std::unordered_map<std::string, Answer> answers_;  // By UID.
};

/// Whether a change of a worker, a set or a group may change an answer.
bool changes_selection(const Object& before, const Object& after);

}  // namespace keelson::rollout::publish
