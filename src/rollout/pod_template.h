#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <keelson/core/json.h>

namespace keelson::rollout {

/// Everything about a shard whose change makes a new version of it.
struct PodTemplate {
  /// A hash of `pod`, `signature` and the names of `claims`, or of a gang's parts. Pods carry it,
  /// so how it is computed must never change: every pod would be rolled.
  std::string id;
  std::uint64_t shape = 0;       ///< A hash of all that can't be changed in place.
  std::uint64_t calm_shape = 0;  ///< The same, and all that restarts a container.

  Json written;          ///< As the user has it.
  Json selector_labels;  ///< Or null.
  std::string signature;
  Json claims;  ///< `volumeClaimTemplates`, or null.

  Json pod;                         ///< `metadata` and `spec`, as a stock API server takes them.
  Json details;                     ///< The `labels` and `annotations` that `pod` leaves out.
  std::vector<std::string> extras;  ///< The fields of `written` that only Alibaba's pods have.

  /// A gang's, the main one first. Each has the gang's `id`.
  std::vector<PodTemplate> parts;
  std::string part;  ///< The name of a part.

  /// `gang` is a `gangVersionPlan`, of whose plans the template and the signature count.
  static PodTemplate of(Json written, Json selector_labels, std::string signature, Json claims = {},
                        const Json& gang = {});
  /// From the spec of a shard, a set or a worker.
  static PodTemplate of_plan(const Json& fields, Json selector_labels = {});

  /// One for each pod of a replica: the parts, or else this alone.
  [[nodiscard]] std::span<const PodTemplate> pods() const {
    return parts.empty() ? std::span(this, 1) : std::span(parts);
  }
  /// The one of `pods` that has this name, or null.
  [[nodiscard]] const PodTemplate* find_part(std::string_view name) const;
  [[nodiscard]] bool is_main_part() const;

  /// The `data` of its ControllerRevision, and back.
  [[nodiscard]] Json record() const;
  static PodTemplate from_record(const Json& record);
};

}  // namespace keelson::rollout
