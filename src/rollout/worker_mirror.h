#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <stop_token>

#include <keelson/runtime/manager.h>

#include "services.h"

namespace keelson::rollout {

/// Keeps each WorkerNode's spec and status true to its pod. Nothing is decided from what it writes,
/// so it runs beside the planner and never delays a step. Thread-safe for different keys.
class WorkerMirror {
 public:
  WorkerMirror(Manager& manager, Services services)
      : manager_(manager), services_(std::move(services)), feeds_(*services_.feeds) {}

  Result<Next> reconcile(const Key& key, std::stop_token stop);

 private:
  bool awaits_own_write(const Object& worker, const Key& key);
  Result<Object> write(const Write& write, const std::stop_token& stop);
  Result<Object> follow_pod(Object worker, const Document& set, const PodFacts& pod,
                            const std::stop_token& stop);
  Result<Next> report(const Object& worker, const Document& set, const core::v1::Pod& pod,
                      const std::stop_token& stop);
  Result<Next> report_loss(const Object& worker, const Document& set, const std::stop_token& stop);
  [[nodiscard]] Shared<Document> root_of(const Document& set) const;

  Manager& manager_;
  Services services_;
  const Feeds& feeds_;
  std::mutex mutex_;
  std::map<Key, std::uint64_t> written_;  ///< Resource versions that the cache has yet to show.
};

}  // namespace keelson::rollout
