#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <keelson/core/json.h>

namespace keelson::rollout {

/// Everything about a shard whose change makes a new version of it.
struct PodTemplate {
  /// A hash of `pod` and `signature` alone. Pods carry it, so how it is computed must never change:
  /// every pod would be rolled.
  std::string id;
  std::uint64_t shape = 0;  ///< A hash of all that can't be changed in place.

  Json written;          ///< As the user has it.
  Json selector_labels;  ///< Or null.
  std::string signature;

  Json pod;                         ///< `metadata` and `spec`, as a stock API server takes them.
  std::vector<std::string> extras;  ///< The fields of `written` that only Alibaba's pods have.

  static PodTemplate of(Json written, Json selector_labels, std::string signature);

  /// The `data` of its ControllerRevision, and back.
  [[nodiscard]] Json record() const;
  static PodTemplate from_record(const Json& record);
};

}  // namespace keelson::rollout
