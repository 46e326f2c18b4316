#pragma once

#include <memory>
#include <string>

#include <keelson/core/json.h>

namespace keelson::rollout {

/// What an HTTP checker has found out about one run of one pod, on one template.
struct Health {
  /// A new process knows nothing, so `unknown` is no reason to take a pod out of service.
  enum class State { unknown, alive, lost, dead };

  State state = State::unknown;
  /// Whether its last reply had the signature that it was sent. For Lv7Health, any 200 does.
  bool acknowledged = false;
  std::shared_ptr<const Json> metas;  ///< The last reply of AdvanceLv7Health, or null.
  std::string problem;                ///< Why it doesn't pass, once there has been an answer.

  [[nodiscard]] bool passes() const { return state == State::alive && acknowledged; }
  /// It is known not to serve its version: it is lost or dead, or reports another signature.
  [[nodiscard]] bool fails() const { return state != State::unknown && !passes(); }
};

}  // namespace keelson::rollout
