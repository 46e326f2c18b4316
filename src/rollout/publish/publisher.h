#pragma once

#include <optional>
#include <string>
#include <vector>

#include <keelson/core/selector.h>

#include "facts.h"

namespace keelson::rollout::publish {

inline constexpr std::string_view slice_registry_type = "EndpointSlice";

/// Why a publisher adds no pods. It still takes out those that must leave.
struct Problem {
  std::string reason;
  std::string message;
};

/// A ServicePublisher.
struct Publisher : Document {
  Selector selector;  ///< Empty if it has no usable one.
  std::string service;
  bool soft_delete = false;
  std::optional<Problem> problem;  ///< With its spec.

  static Publisher of(const Object& object);

  /// Whether it adds pods, as far as its spec and its last status tell.
  [[nodiscard]] bool seems_to_add() const;
};

/// What a reconcile has found.
struct Outcome {
  std::optional<Problem> problem;  ///< With the spec or with the registry.
  std::string failure;             ///< Of a write that will be tried again.
  std::string caveat;
  std::vector<std::string> ips;  ///< Of the pods that are listed as ready.
  int warming = 0;
  int unlistable = 0;
};

Json publisher_status(const Publisher& publisher, Outcome outcome, Time now);

}  // namespace keelson::rollout::publish
