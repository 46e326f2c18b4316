#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include <keelson/runtime/manager.h>

#include "worker_survey.h"

namespace keelson::rollout::jobs {

/// Drives WorkerNodes that have no RollingSet, one move in each pass. The caches say whether there
/// is anything to do, and the server what. Thread-safe for different keys.
class WorkerController {
 public:
  WorkerController(Manager& manager, std::shared_ptr<const Feeds> feeds, Routing routing,
                   std::shared_ptr<Prober> prober, Controller queue);

  Result<Next> reconcile(const Key& key, const std::stop_token& stop);
  /// Also ends the health checks of its pods.
  Next forget(const Key& key);

 private:
  WorkerMemory& memory_of(const Object& worker);
  Result<bool> is_settled(const Object& worker, WorkerMemory& memory);
  Result<> act(const Object& cached, WorkerMemory& memory, const std::stop_token& stop);
  Result<> make_move(const WorkerSurvey& survey, WorkerMemory& memory, const std::stop_token& stop);
  void announce(const WorkerSurvey& survey, const Json& status);

  Manager& manager_;
  std::shared_ptr<const Feeds> feeds_;
  Routing routing_;
  std::shared_ptr<Prober> prober_;
  Controller queue_;
  EventRecorder& events_;
  std::mutex mutex_;
  std::map<Key, WorkerMemory> memories_;
};

}  // namespace keelson::rollout::jobs
