#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

#include "plan/version.h"

/// What one pass sees of a cluster, as plain values.
namespace keelson::etcd::plan {

inline constexpr int max_members = 7;

using MemberId = std::uint64_t;

/// Whose data a volume holds. It is kept on the claim, so it outlives the cluster and its status.
struct Mark {
  int epoch = 0;        ///< 1 at first, and one more with each restore. 0: we have not marked it.
  MemberId member = 0;  ///< 0 until a founder has served.
  std::string folder;   ///< Where on the volume. Empty: at its top.

  friend bool operator==(const Mark&, const Mark&) = default;
};

struct Volume {
  Mark mark;
  bool deleting = false;  ///< It lasts only as long as its pod.
  bool lost = false;      ///< Kubernetes has lost what the claim was bound to.
};

/// What etcd may do if it finds its volume empty. A pod that may only `resume` is sealed.
enum class Start { resume, found, join };

struct Pod {
  enum class Owner { us, none, other };

  Owner owner = Owner::us;
  Start start = Start::resume;
  Time created;
  bool deleting = false;
  bool overdue = false;   ///< Its node should have ended it long ago.
  bool finished = false;  ///< Its node won't start it again.
  bool ready = false;
  bool serving = false;  ///< The client Service selects it.
  bool outdated = false;
  bool diskless = false;         ///< It doesn't mount its claim, as one of kstone's may not.
  bool no_data = false;          ///< etcd is not running, because it found its volume empty.
  bool retrying = false;         ///< It did so last time, and has just been started again.
  std::int64_t quota_bytes = 0;  ///< What it was started with. 0: not known.
};

/// An entry of etcd's member list.
struct Member {
  int ordinal = -1;  ///< Negative if its peer URL is none of ours.
  MemberId id = 0;
  bool learner = false;
  bool started = false;
  bool peer_tls = false;

  friend bool operator==(const Member&, const Member&) = default;
};

/// What a member says of itself.
struct Answer {
  MemberId id = 0;
  MemberId leader = 0;
  Version version;
  std::uint64_t applied = 0;
  std::int64_t db_size = 0;
  std::int64_t db_size_in_use = 0;
  bool no_space = false;
  bool corrupt = false;
  /// Its member list, read after a linearizable read. Empty if that read failed.
  std::vector<Member> members;
};

/// All that goes by one ordinal.
struct Slot {
  std::optional<Volume> volume;
  std::optional<Pod> pod;
  std::optional<Answer> answer;
  /// Set whenever etcd runs on its data. One that started without a quorum gives no `answer`.
  std::optional<std::int64_t> revision;
};

/// A snapshot to start again from.
struct Source {
  std::string id;
  std::string description;
  Json location;  ///< Null: a member's own database.

  friend bool operator==(const Source&, const Source&) = default;
};

/// A verified backup of this cluster.
struct Backup {
  Source source;
  std::int64_t revision = 0;
  int epoch = 0;  ///< Revisions compare only within one: a restore may set them back.
};

/// Pods and claims are read first, and the members asked after that.
struct Observation {
  Time now;
  std::array<Slot, max_members> slots;
  bool awaits_restore = false;    ///< A new cluster must not start empty.
  std::optional<Source> restore;  ///< A user's request.
  std::optional<Backup> backup;   ///< The latest. Looked up only when it may be needed.
  bool backups_unknown = false;   ///< That lookup failed.
  bool rewriting = false;         ///< A compaction or defragmentation of ours has yet to end.

  [[nodiscard]] const Slot& at(int ordinal) const {
    return slots.at(static_cast<std::size_t>(ordinal));
  }
  [[nodiscard]] Slot& at(int ordinal) { return slots.at(static_cast<std::size_t>(ordinal)); }
};

}  // namespace keelson::etcd::plan
