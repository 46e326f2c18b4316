#pragma once

#include <optional>
#include <string>
#include <vector>

#include <keelson/client/client.h>

#include "jobs.h"

namespace keelson::etcd::backup {

[[nodiscard]] const Resource& job_resource();

struct JobOutcome {
  SeedProgress::State state = SeedProgress::State::running;
  std::string message;  ///< Why it failed, or what it waits for. It may be empty.
  Json answer;          ///< The task's, once it has succeeded. Null if its pod has gone.
  std::optional<Time> stuck_since;  ///< Since when no pod has been at work, if none is.
};

[[nodiscard]] JobOutcome outcome_of(const Json& job, const std::vector<Json>& pods);

/// Creates `job` unless it exists, and says how it is doing, by the server's word. A Job that the
/// server finds invalid, or that has no image, has failed.
[[nodiscard]] Result<JobOutcome> drive_job(const Client& client, const Json& job);

/// Asks for its deletion, and says whether it has gone. It goes only after its pods.
[[nodiscard]] Result<bool> remove_job(const Client& client, const JobIdentity& identity);

}  // namespace keelson::etcd::backup
