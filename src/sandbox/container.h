#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

#include "behaviour.h"

namespace keelson::sandbox {

/// One pass over a pod. It collects the earliest time at which another pass is due.
struct PodPass {
  Time now;
  std::string_view uid;
  Behaviour behaviour;
  bool restarts = true;  ///< False under `restartPolicy: Never`.
  std::optional<Time> wake;

  /// Whether `time` has come. If it hasn't, asks for a pass then.
  bool reached(Time time);
};

/// One container, as a state machine over its entry in the pod's status. The entry is all that it
/// needs to carry on: only the running timer is lost, and starts over.
class SimulatedContainer {
 public:
  /// `status` is null for a new one. `task` is an init container that runs to its end.
  SimulatedContainer(const Json& spec, Json status, bool task, std::string_view first_reason);

  /// Does all that is due.
  void advance(const Json& spec, PodPass& pass);
  /// Ends it for good.
  void stop(Time now, int exit_code = 0);

  [[nodiscard]] const Json& status() const { return status_; }
  [[nodiscard]] bool task() const { return task_; }
  [[nodiscard]] bool ready() const { return status_["ready"].bool_or(); }
  [[nodiscard]] bool running() const { return status_["state"].contains("running"); }
  [[nodiscard]] bool terminated() const { return status_["state"].contains("terminated"); }
  [[nodiscard]] bool succeeded() const;
  [[nodiscard]] bool ever_ran() const { return status_.contains("containerID"); }
  /// Whether the node has got as far as pulling its image, by when the pod has an address.
  [[nodiscard]] bool attempted() const;
  /// Whether the node has refused the resources that the spec asks for.
  [[nodiscard]] bool resize_pending() const { return resize_pending_; }
  /// Whether it runs with other resources than the node has granted.
  [[nodiscard]] bool resizing() const { return running() && status_["resources"] != allocated_; }

 private:
  // Each returns whether the state changed, so that more may be due.
  bool advance_waiting(const std::string& image, PodPass& pass);
  bool advance_running(const Json& spec, const std::string& image, PodPass& pass);

  void allocate(const Json& spec, const Behaviour& behaviour);
  [[nodiscard]] bool resize_restarts(const Json& spec) const;
  void start(const std::string& image, const PodPass& pass);
  void terminate(int exit_code, Time now);
  void wait(std::string_view reason, std::string message = {});
  [[nodiscard]] bool made_from(std::string_view image) const;
  [[nodiscard]] bool crashed_last() const;

  Json status_;
  bool task_;
  Time started_;
  std::optional<Time> since_;  ///< When it began to wait, or to be replaced.
  std::string awaited_image_;
  Json allocated_;  ///< The requests and limits that the node has granted.
  bool resize_pending_ = false;
  std::optional<Time> resizing_since_;
};

}  // namespace keelson::sandbox
