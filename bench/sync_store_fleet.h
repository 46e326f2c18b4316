#pragma once

#include <string>
#include <vector>

#include <keelson/sync/store.h>

namespace keelson::bench {

/// The standard fleet as JSON, without a server. sync_store_pod.txt is pod.json as kube-apiserver
/// 1.34 sends it, with its defaults and `managedFields`. `#NAME#` marks what a restart changes.
class PodTexts {
 public:
  [[nodiscard]] static Result<PodTexts> make(int first, int count);

  [[nodiscard]] std::size_t size() const { return pods_.size(); }

  /// Pods are in the order of a list. The same status change as in `Fleet`.
  [[nodiscard]] sync::Change pod(std::size_t index, int restarts, std::int64_t version) const;

 private:
  std::vector<sync::Change> pods_;
};

}  // namespace keelson::bench
