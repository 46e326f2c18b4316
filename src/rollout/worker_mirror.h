#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include <keelson/runtime/manager.h>

#include "knowledge.h"

namespace keelson::rollout {

/// Keeps each WorkerNode's spec and status true to its pod. Nothing is decided from what it writes,
/// so it runs beside the planner and never delays a step. Thread-safe for different keys.
class WorkerMirror {
 public:
  WorkerMirror(Manager& manager, std::shared_ptr<const Feeds> feeds)
      : manager_(manager), feeds_(std::move(feeds)) {}

  Result<Next> reconcile(const Key& key, std::stop_token stop);

 private:
  bool awaits_own_write(const Object& worker, const Key& key);
  Result<Object> write(const Write& write, const std::stop_token& stop);
  Result<Object> follow_version(const Object& worker, const Document& set, const PodFacts& pod,
                                const std::stop_token& stop);

  Manager& manager_;
  std::shared_ptr<const Feeds> feeds_;
  std::mutex mutex_;
  std::map<Key, std::uint64_t> written_;  ///< Resource versions that the cache has yet to show.
};

}  // namespace keelson::rollout
