#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

#include "plan/lineage.h"

namespace keelson::rollout {

/// What a controller must know and can't read from the pods. It lives in the status of the group,
/// and is written, conditionally on the group's resource version, before what it announces is done.
struct Ledger {
  /// Format 2 adds `reserved`, which a reader must not overlook. Without any, it is written as 1.
  static constexpr int format = 2;
  /// Of each kind, which bounds the size of the status and the length of a pass.
  static constexpr std::size_t max_intents = 500;

  /// A gate may be closed by a write that is conditional on this state of the pod. Until the pod
  /// has moved on from it, that write may still land.
  struct Closing {
    std::string uid;
    std::uint64_t version = 0;

    bool operator==(const Closing&) const = default;
  };
  /// A replica may be created under this name. Whoever leads finishes it, or takes it back.
  struct Creating {
    std::string shard;
    std::string worker;
    std::string template_id;
    int ordinal = -1;
    std::string backs_up;  ///< The name of the pod that it replaces, and its UID.
    std::string backs_up_uid;
    std::string avoid;  ///< A node.

    bool operator==(const Creating&) const = default;
  };
  /// A broken replica may be replaced.
  struct Recovery {
    std::string shard;
    std::string worker_uid;  ///< Empty once it has recovered by itself.
    std::string template_id;
    int ordinal = -1;
    std::string node;
    Time time;
    bool dead = false;  ///< Then it counts against the quota.

    bool operator==(const Recovery&) const = default;
  };

  /// How close the work under way has come to its end, and when it last came closer.
  struct Headway {
    std::string course;  ///< Changes when the end itself does.
    std::int64_t distance = 0;
    Time since;
  };

  /// Rises with each write, so that a controller notices the work of another.
  std::int64_t sequence = 0;
  Lineage lineage;
  /// Each shard's N when it was last not paused.
  std::map<std::string, int, std::less<>> sizes;
  std::set<std::string, std::less<>> counted;  ///< The shards that have been complete.
  bool established = false;  ///< Whether there has been a time when that was all of them.
  std::optional<Headway> headway;
  std::vector<Closing> closing;
  /// More gates that may be closed, each as the `mark` of a `Closing`, in order.
  std::vector<std::uint64_t> reserved;
  std::vector<Creating> creating;
  std::vector<Recovery> recoveries;
  /// The UIDs of workers whose pod is not lost, but removed or evicted. Kept only if a lost one
  /// would not simply be replaced.
  std::set<std::string, std::less<>> removing;

  /// Fails on a format from a later release.
  static Result<Ledger> of(const Json& status);
  [[nodiscard]] Json json() const;

  static std::uint64_t mark(std::string_view uid, std::uint64_t version);
  [[nodiscard]] bool reserves(std::uint64_t gate) const;

  /// Whether no step may be taken on this ledger while only `stored` is on record. Intents that
  /// have run their course can be struck out at leisure.
  [[nodiscard]] bool must_replace(const Ledger& stored) const;
  /// Whether it has replicas to create that `stored` lacks. Only those wait.
  [[nodiscard]] bool has_new_births(const Ledger& stored) const;
};

}  // namespace keelson::rollout
