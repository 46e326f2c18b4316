#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <keelson/core/time.h>

#include "facts.h"

namespace keelson::rollout {

/// Finds the pod events that a write results from, to time how long they waited for it. A write
/// that a timer or an edit brings about has none.
class Reactions {
 public:
  /// Before a pass reads the pods. What has arrived since the pass before is news.
  void begin() {
    news_since_ = std::exchange(read_at_, Instant::clock::now());
    carried_ = std::exchange(waiting_, {});
  }

  /// For the write about `subject`, which these pods may have led to: the first of their events.
  template <class Pods>
  std::vector<Instant> causes(const std::string& subject, const Pods& pods) const {
    std::optional<Instant> first;
    if (const auto carried = carried_.find(subject); carried != carried_.end())
      first = carried->second;
    for (const auto& pod : pods) {
      if (pod->arrived > news_since_) first = std::min(pod->arrived, first.value_or(pod->arrived));
    }
    return first ? std::vector{*first} : std::vector<Instant>();
  }

  /// That write has to wait for another pass.
  void postpone(const std::string& subject, const std::vector<Instant>& causes) {
    if (!causes.empty()) waiting_.emplace(subject, causes.front());
  }

 private:
  Instant read_at_ = Instant::clock::now();
  Instant news_since_;
  std::unordered_map<std::string, Instant> carried_;
  std::unordered_map<std::string, Instant> waiting_;
};

}  // namespace keelson::rollout
