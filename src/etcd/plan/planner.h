#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "plan/observation.h"
#include "plan/record.h"

/// Every decision about members, as a pure function.
namespace keelson::etcd::plan {

/// The part of the spec that decisions depend on.
struct Goal {
  std::string name;  ///< The cluster's, for messages.
  int size = 1;
  std::optional<int> learner;
  Version version;
  bool logs_in = false;
  bool peer_tls = false;
  Duration replace_after = std::chrono::minutes(10);
  bool rebuild_from_survivor = false;
  bool rebuild_from_backup = false;
  Duration rebuild_after = std::chrono::minutes(1);
  std::int64_t defragment_above = 0;
  std::int64_t quota_bytes = 0;
};

struct Step {
  enum class Kind {
    // On claims and pods.
    create_volume,
    mark_volume,
    delete_volume,
    start_pod,
    adopt_pod,
    seal_pod,
    serve,
    stop_serving,
    stop_pod,
    force_out_pod,  ///< Without its node's word. Only for a member that etcd has removed.
    // Through etcd.
    add_learner,
    promote,
    remove_member,
    move_leader,  ///< To `member`.
    secure_peer,
    compact,
    defragment,
    disarm,
    // Jobs.
    run_seed_job,
    remove_seed_job,
  };

  Kind kind = Kind::start_pod;
  int ordinal = 0;
  MemberId member = 0;
  /// For a step on etcd, the ordinal of the member to call. A change of members lists more, to call
  /// in turn for as long as they find the cluster unhealthy.
  std::vector<int> through;
  Mark mark;
  Start start = Start::resume;
  bool peer_tls = false;
  bool serving = false;
  std::int64_t revision = 0;

  /// For an event once it is done. Empty: none.
  std::string reason;
  std::string message;
  bool warning = false;
};

/// Why something that should happen doesn't.
struct Hold {
  std::string reason;  ///< One CamelCase word.
  std::string message;
  bool passing = false;  ///< It ends by itself, and is worth no warning.
};

struct Plan {
  Record record;  ///< To be stored first.
  /// They take nothing from the quorum, and are safe in any order and if any of them fails.
  std::vector<Step> chores;
  /// The one step that changes the membership or disturbs a member.
  std::optional<Step> change;
  std::optional<Hold> hold;
};

[[nodiscard]] Plan decide(const Goal& goal, const Record& record, const Observation& seen);

/// Takes in what a quorum says now, and decides nothing: for a paused cluster.
[[nodiscard]] Record take_note(const Goal& goal, const Record& record, const Observation& seen);

// These note what the next observation can't show. If the note is lost, the step is repeated.

void note_done(Record& record, const Step& step, Time now);
void note_seed_job_ended(Record& record, bool succeeded, const std::string& message);

}  // namespace keelson::etcd::plan
