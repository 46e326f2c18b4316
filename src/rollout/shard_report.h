#pragma once

#include <string>

#include <keelson/core/json.h>

#include "plan/model.h"
#include "survey.h"

namespace keelson::rollout {

/// One shard, counted and described for people.
struct ShardReport {
  int live = 0;
  int updated = 0;
  int ready = 0;
  int available = 0;
  int allocated = 0;
  int leaving = 0;
  int workers = 0;
  bool complete = false;

  Wait wait = Wait::nothing;
  std::string waiting;
  std::string problem;  ///< What some pod says is wrong with it.
  bool surged = false;
  bool replacing = false;  ///< Some replica has to go, whatever its version.

  Json entry;  ///< For `status.shards`.

  static ShardReport of(const Survey& survey, const Plan& plan, std::size_t index);
};

}  // namespace keelson::rollout
