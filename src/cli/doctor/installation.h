#pragma once

// What a cluster's definitions, leases and objects say. All of it is pure.

#include <string_view>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

#include "finding.h"

namespace keelson::cli::doctor {

enum class Fit { same, newer, older, not_established, foreign, missing };

struct Comparison {
  Fit fit = Fit::same;
  std::string detail;  ///< The fields that differ, or why it is not established.
};

/// Compares a CustomResourceDefinition with this build's, by what they let an object hold. `live`
/// is null if the server has none.
[[nodiscard]] Comparison compare_definition(const Json& ours, const Json& live);

struct ComparedKind {
  std::string name;
  Comparison comparison;
};

/// One finding for each way in which some of a component's kinds are amiss.
[[nodiscard]] Findings judge_definitions(std::string_view component,
                                         const std::vector<ComparedKind>& kinds);

struct SeenLease {
  Json lease;
  bool renewed = false;  ///< While we watched, which is proof whatever the leader's clock says.
};

/// By its name, which a Helm release's may come before.
[[nodiscard]] bool is_controllers_lease(std::string_view name);
/// Whether it has a holder that has not renewed it in time.
[[nodiscard]] bool is_overdue(const Json& lease, Time now);
/// A lease without a leader fails unless another has one: it may be that of a part that is gone.
[[nodiscard]] Findings judge_leases(const std::vector<SeenLease>& leases, Time now);

/// Whether a controller should have answered the object's spec by now, and none has.
[[nodiscard]] bool is_unattended(const Json& object, Time now);

}  // namespace keelson::cli::doctor
