#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/observation.h"

/// What the planner remembers between passes. It is stored before any step is taken.
namespace keelson::etcd::plan {

struct KnownMember : Member {
  Version version;
  std::optional<Time> down_since;  ///< Counts only while the others have a quorum.
  // What we have asked of etcd, which may have done it without our seeing.
  bool leaving = false;
  bool promoting = false;

  friend bool operator==(const KnownMember&, const KnownMember&) = default;
};

/// Why the cluster is not as its spec says. It lasts until it is.
enum class Activity { none, creating, scaling, upgrading, recovering };

/// A restore or a rebuild, before its commit.
struct Seeding {
  enum class Stage { stopping, running, succeeded };

  Source source;
  bool rebuild = false;  ///< Our own decision, and no user's request.
  int ordinal = 0;
  int epoch = 0;  ///< That of the cluster to come.
  bool peer_tls = false;
  Stage stage = Stage::stopping;
  std::string note;  ///< The Job's last word.

  [[nodiscard]] std::string folder() const { return "restored-" + source.id; }

  friend bool operator==(const Seeding&, const Seeding&) = default;
};

/// How the latest restore or rebuild stands.
struct Outcome {
  enum class Phase { stopping, seeding, succeeded, failed };

  std::string id;  ///< Empty if there has been none.
  Phase phase = Phase::stopping;
  std::string message;

  friend bool operator==(const Outcome&, const Outcome&) = default;
};

/// How far the clearing of a NOSPACE alarm has come.
struct Clearing {
  Time began;
  std::int64_t revision = 0;  ///< What was compacted to.
  std::vector<int> defragmented;

  friend bool operator==(const Clearing&, const Clearing&) = default;
};

struct Record {
  int epoch =
      0;  ///< 0 until a quorum has been seen. After that the cluster is never founded again.
  std::vector<KnownMember> members;  ///< As a quorum last listed them, by ordinal.
  Version version;                   ///< The newest that any member has run.
  Activity activity = Activity::creating;
  std::optional<Time> quorum_lost;
  /// Since when too few voters have had their data, and all of those have been running.
  std::optional<Time> hopeless_since;
  std::optional<Seeding> seeding;
  std::string spent_job;  ///< The ID of a seeding whose Job is still to be removed.
  Outcome restore;
  Outcome rebuild;
  std::optional<Clearing> clearing;

  [[nodiscard]] const KnownMember* find(int ordinal) const;
  /// The oldest version that a member was last seen with.
  [[nodiscard]] Version oldest_version() const;

  friend bool operator==(const Record&, const Record&) = default;
};

}  // namespace keelson::etcd::plan
