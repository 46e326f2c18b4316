#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <keelson/client/client.h>

#include "plan/observation.h"
#include "spec.h"

/// How a cluster starts again from a snapshot. The planner stops every member, and has a Job
/// restore the snapshot into a *new* folder on one member's volume. The Job touches no data that
/// is in use, so until the planner's one write that commits to the folder, the old cluster can be
/// started again.
namespace keelson::etcd {

/// On an EtcdCluster, as JSON: `{"format": 1, "cluster": UID, "id", "description", "source"}`, or
/// `await`, which only keeps a new cluster from starting empty. It is set once the snapshot has
/// been verified. `status.restore` answers with the `id`, a `phase` (Stopping, Seeding, Succeeded
/// or Failed) and a `message`. Taking it away before then gives up the restore.
inline constexpr std::string_view restore_annotation = "keelson.dev/restore";

struct SeedSource {
  std::string id;           ///< Unique, and at most 40 characters of a DNS label.
  std::string description;  ///< Such as `backup nightly-3, taken at ... at revision 12`.
  Json source;              ///< Where the snapshot is. Null: the database in `old_data_dir`.
};

struct Seed {
  SeedSource from;
  int ordinal = 0;  ///< The Job mounts this member's claim where the member does.
  std::string peer_url;
  std::string token;
  std::string old_data_dir;  ///< Its `member` folder is at most read.
  /// Appears in one rename, complete. If it is there, the Job has nothing to do. The data of any
  /// other folder than these two is left from earlier, and the Job removes it.
  std::string new_data_dir;
};

struct SeedProgress {
  enum class State { running, succeeded, failed };

  State state = State::running;
  std::string message;  ///< Why it failed, or whether the revision was bumped.
};

namespace backup {

/// Creates the Job unless it exists, and says how it is doing. Doesn't wait.
[[nodiscard]] Result<SeedProgress> run_seed_job(const Client& client, const Spec& spec,
                                                const Seed& seed, const std::string& job_image);

/// Deletes it with its pods. It is no error if it has gone.
[[nodiscard]] Result<> remove_seed_job(const Client& client, const Spec& spec,
                                       const std::string& id);

/// The newest verified backup of the cluster, if there is one. The caller sets the `id`.
[[nodiscard]] Result<std::optional<plan::Backup>> latest_seed_source(const Client& client,
                                                                     const Spec& spec);

}  // namespace backup
}  // namespace keelson::etcd
