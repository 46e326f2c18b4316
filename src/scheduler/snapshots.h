#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include <keelson/scheduler/adapter.h>

namespace keelson::scheduler {

/// What one list found. The manifests are text, which is small and quick to compare.
struct Snapshot {
  std::map<Key, std::string> manifests;
  std::string version;   ///< For callers. Equal states have equal versions, in any process.
  std::string position;  ///< For the adapter's `watch`.
};

/// The latest lists, which stand in for the history that only Kubernetes keeps. Later pages come
/// from here, and so does the state that a watch starts from. Thread-safe.
class Snapshots {
 public:
  static constexpr std::size_t max_count = 64;
  static constexpr std::size_t max_bytes = std::size_t{32} << 20;

  void keep(const Query& query, std::shared_ptr<const Snapshot> snapshot);
  /// Null if there is none of that kind and namespace, or none any more.
  [[nodiscard]] std::shared_ptr<const Snapshot> find(const Query& query,
                                                     std::string_view version) const;

 private:
  struct Entry {
    Kind kind;
    std::string ns;
    std::shared_ptr<const Snapshot> snapshot;
    std::size_t bytes = 0;
  };

  mutable std::mutex mutex_;
  std::deque<Entry> entries_;  // Oldest first.
};

}  // namespace keelson::scheduler
