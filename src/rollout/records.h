#pragma once

// A root's ControllerRevisions: each template that is or was in use, its payloads, and the history.

#include <cstddef>
#include <string>

#include "pass.h"

namespace keelson::rollout {

inline constexpr std::size_t history_limit = 10;

/// Why a spec is not being followed.
struct Obstacle {
  std::string message;
  bool invalid = true;  ///< Otherwise it may pass without a change of the spec.
};

/// Has the server check each template of the spec that is not on record, and then records it. A
/// template on record is therefore one that pods can be made from. Gives why the spec can't be
/// used yet, or nothing.
Result<std::optional<Obstacle>> admit_templates(Pass& pass);

/// Records the checker and payload that the spec gives each shard's template, unless they are on
/// record. Pods keep getting those once the shard has moved on. Gives why it couldn't, or nothing.
Result<std::optional<Obstacle>> record_payloads(Pass& pass);

/// Adds the spec's version to the history, if it is not the newest entry.
Result<> extend_history(Pass& pass);

/// Deletes old history, and the templates that neither it nor `in_use` refers to.
Result<> prune_records(Pass& pass, std::set<std::string_view> in_use);

}  // namespace keelson::rollout
