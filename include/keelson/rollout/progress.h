#pragma once

#include <optional>
#include <string>
#include <vector>

#include <keelson/api/object.h>
#include <keelson/core/result.h>

namespace keelson::rollout {

/// How far a ShardGroup or RollingSet has come, as its controller last reported.
struct Progress {
  enum class Outcome {
    pending,  ///< Under way, paused, or not yet seen by the controller.
    reached,  ///< Complete, or at its canary's share.
    failed,   ///< It won't go on until someone acts.
  };
  struct Version {
    std::string id;
    int replicas = 0;
    int ready = 0;
  };
  struct Shard {
    std::string name;
    int size = 0;
    int goal = 0;                   ///< How many replicas belong on the newest version.
    std::vector<Version> versions;  ///< Newest first.
    std::string waiting;            ///< Why it isn't there yet. Empty if it is.
  };

  Outcome outcome = Outcome::pending;
  bool observed = false;  ///< Whether the rest describes the current spec.
  std::string reason;     ///< That of the Progressing condition.
  std::string message;
  std::optional<double> capacity_percent;  ///< A group's shard has none of its own.
  double floor_percent = 0;
  std::vector<Shard> shards;

  [[nodiscard]] static Result<Progress> of(const Object& object);
};

}  // namespace keelson::rollout
