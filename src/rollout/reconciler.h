#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include <keelson/runtime/manager.h>

#include "knowledge.h"
#include "pass.h"
#include "services.h"

namespace keelson::rollout {

/// Plans and drives ShardGroups and lone RollingSets. One reconcile covers a whole group, since its
/// shards spend from one budget. Thread-safe for different targets.
class Reconciler {
 public:
  /// `wake` asks for another reconcile, from any thread.
  Reconciler(Manager& manager, Services services, std::function<void(const Target&)> wake);

  Result<Next> reconcile(const Target& target, std::stop_token stop);

 private:
  using Slot = std::pair<Target::Kind, Key>;

  Memory& memory_of(const Target& target);
  void forget(const Target& target);
  Result<Next> attempt(const Target& target, const std::stop_token& stop, bool fresh);

  Manager& manager_;
  Services services_;
  const Feeds& feeds_;
  std::function<void(const Target&)> wake_;
  EventRecorder& events_;
  Histogram reactions_;
  std::mutex mutex_;
  std::map<Slot, Memory> memories_;
};

}  // namespace keelson::rollout
