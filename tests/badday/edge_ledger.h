#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "trail.h"

namespace keelson::badday {

/// Objects go by names such as `pods/shop-1`, and have the states that `Trail` speaks of.
struct EdgeObject {
  std::string state;
  std::string uid;
  std::string node;                ///< Whose it is. Empty: anyone's.
  std::vector<std::string> needs;  ///< Of a pod.
};
using EdgeObjects = std::map<std::string, EdgeObject>;

/// Judges what one agent tells its kubelet.
class EdgeLedger {
 public:
  explicit EdgeLedger(std::string node) : node_(std::move(node)) {}

  /// Before its deletion is asked for. From then on it may go, and so may what it needs.
  void doom(const std::string& pod_uid) { doomed_.insert(pod_uid); }

  /// Lists of pods, and then of config maps, secrets and Services. A delivery may come in between.
  void look(const EdgeObjects& held);

  [[nodiscard]] Lines breaches(const Trail& truth) const;
  /// How its last look differs from what it should hold of `cluster`.
  [[nodiscard]] Lines pending(const EdgeObjects& cluster) const;

  [[nodiscard]] std::size_t looks() const { return looks_; }
  [[nodiscard]] std::size_t changes() const { return seen_.changes(); }

 private:
  std::string node_;
  std::set<std::string> doomed_;
  EdgeObjects held_;
  Trail seen_;
  std::set<std::string> breaches_;
  std::size_t looks_ = 0;
};

}  // namespace keelson::badday
