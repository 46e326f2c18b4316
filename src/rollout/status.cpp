#include "status.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <keelson/runtime/conditions.h>

#include "plan/tally.h"

namespace keelson::rollout {
namespace {

using Reports = std::span<const ShardReport>;

int sum(Reports shards, int ShardReport::* field) {
  int total = 0;
  for (const ShardReport& shard : shards) total += shard.*field;
  return total;
}

// Rounded down, so that it never looks better than it is.
double percent_of(double share) { return std::floor(share * 1000 + 1e-6) / 10; }

// A service that is coming up for the first time is not there just because one shard is.
double capacity_of(const Findings& findings) {
  if (findings.shards.empty()) return 0;
  if (findings.survey.ledger.established && !findings.paused) return findings.plan.capacity;
  Group whole = findings.survey.group;
  for (std::size_t index = 0; index < findings.current_shards().size(); ++index) {
    whole.shards[index].size = findings.survey.shards[index].size;
    if (!findings.survey.ledger.established) whole.shards[index].counted = true;
  }
  return Tally(whole, [](const Replica& replica) { return replica.available; }).capacity();
}

const ShardReport* first_failing(Reports shards) {
  const auto found = std::ranges::find_if(shards, [](auto& of) { return !of.problem.empty(); });
  return found == shards.end() ? nullptr : &*found;
}

bool any_waits(Reports shards, Wait wait) {
  return std::ranges::find(shards, wait, &ShardReport::wait) != shards.end();
}

constexpr std::string_view latest_percent_unset =
    "spec.latestPercent is not set, so no replica moves to a new version; set it to 100 to roll";

Condition progress_of(const Findings& findings, Reports shards, bool complete, const Json& before) {
  const auto stopped = [](std::string reason, std::string message) {
    return Condition{"Progressing", false, std::move(reason), std::move(message)};
  };
  const std::string updated =
      fmt::format("{} of {} replicas are on the newest version", sum(shards, &ShardReport::updated),
                  sum(shards, &ShardReport::live));
  const ShardReport* failing = first_failing(shards);
  const auto busy = std::ranges::find(shards, Wait::own_pods, &ShardReport::wait);
  if (findings.invalid()) return stopped("InvalidSpec", findings.obstacle->message);
  if (complete) return stopped("Complete", updated);
  if (findings.overdue && (!findings.refused.empty() || busy != shards.end())) {
    const std::string why =
        !findings.refused.empty() ? findings.refused
        : failing != nullptr
            ? failing->problem
            : fmt::format("shard {}: {}", busy->entry["name"].string_or(), busy->waiting);
    return stopped(
        "ProgressDeadlineExceeded",
        fmt::format("no progress for {}: {}", format_duration(findings.spec.timing.deadline), why));
  }
  if (!findings.refused.empty()) return stopped("WriteRefused", findings.refused);
  if (findings.paused) return stopped("Paused", updated);
  if (failing != nullptr) return stopped("PodsFailing", failing->problem);
  if (busy != shards.end() || any_waits(shards, Wait::other_shard)) {
    if (findings.plan.merging_into) {
      return {"Progressing", true, "MergingVersions",
              "the budgets leave no room for this many versions, so the old ones become one first"};
    }
    // The old version is forgotten with its last pod, a little before the rollout ends.
    const bool rolling = findings.survey.group.versions > 1 || before["reason"] == "RollingOut";
    const bool replacing =
        std::ranges::any_of(shards, &ShardReport::replacing) || before["reason"] == "Replacing";
    if (!rolling && replacing) {
      return {"Progressing", true, "Replacing", "broken or evicted replicas are being replaced"};
    }
    return {"Progressing", true, rolling ? "RollingOut" : "Starting", updated};
  }
  if (const auto held = std::ranges::find(shards, Wait::dependency, &ShardReport::wait);
      held != shards.end()) {
    return stopped("WaitingForDependency",
                   fmt::format("shard {} {}", held->entry["name"].string_or(), held->waiting));
  }
  if (any_waits(shards, Wait::no_way)) {
    return stopped("NoSafeStep", updated +
                                     ", and any further step would break the floor; raise "
                                     "maxSurge or maxUnavailable");
  }
  if (std::ranges::all_of(shards, &ShardReport::complete)) {
    return {"Progressing", true, "RemovingShards",
            "the shards that left the spec are being deleted"};
  }
  if (!findings.spec.latest_percent) {
    return stopped("LatestPercentUnset", std::string(latest_percent_unset));
  }
  return stopped(
      "CanaryReached",
      fmt::format("{}, for a share of {}%{}", updated, *findings.spec.latest_percent,
                  findings.removed_shards > 0 ? "; removed shards stay until it is complete" : ""));
}

// What groups and sets have in common. Only the conditions of `object` are carried over.
Json common_status(const Document& object, const Findings& findings, Reports shards, bool complete,
                   bool holds_floor, bool retiring = false) {
  Json status = Json::object({{"observedGeneration", object.generation},
                              {"complete", complete},
                              {"replicas", sum(shards, &ShardReport::live)},
                              {"updatedReplicas", sum(shards, &ShardReport::updated)},
                              {"readyReplicas", sum(shards, &ShardReport::available)},

                              {"conditions", object.status()["conditions"]}});

  for (const ShardReport& shard : shards) status["shards"].push_back(shard.entry);

  const auto set = [&](Condition condition) {
    condition.observed_generation = object.generation;
    set_condition(status, condition, findings.now);
  };
  const auto flag = [&](bool raised, std::string type, std::string reason, std::string message) {
    if (raised) return set({std::move(type), true, std::move(reason), std::move(message)});
    remove_condition(status, type);
  };
  const Condition progress =
      retiring
          ? Condition{"Progressing", false, "Retiring",
                      "its shard has left the group, and is deleted once the others are complete"}
          : progress_of(findings, shards, complete, find_condition(object.status(), "Progressing"));
  set(progress);
  set({"Complete", complete, progress.reason, complete ? progress.message : ""});
  set({"Available", holds_floor, holds_floor ? "AtOrAboveFloor" : "BelowFloor"});
  if (const auto& obstacle = findings.obstacle) {
    set({"SpecValid", obstacle->invalid ? std::optional(false) : std::nullopt,
         obstacle->invalid ? "InvalidSpec" : "NotChecked", obstacle->message});
  } else {
    set({"SpecValid", true, "Accepted"});
  }
  flag(!findings.spec.latest_percent, "Held", "LatestPercentUnset",
       std::string(latest_percent_unset));
  flag(!findings.spec.ignored.empty(), "FieldsIgnored", "NoEffect",
       fmt::format("these fields are kept but not acted on: {}",
                   fmt::join(findings.spec.ignored, ", ")));

  std::vector<std::string_view> surged;
  for (const ShardReport& shard : shards) {
    if (shard.surged && (shard.wait == Wait::surge_held || shard.wait == Wait::no_way)) {
      surged.push_back(shard.entry["name"].string_or());
    }
  }
  flag(!surged.empty(), "SurgeHeld", "CanaryRounding",
       fmt::format("without its surge pods, {} would take the capacity below the floor",
                   fmt::join(surged, ", ")));
  return status;
}

Json set_status(const Document& set, const Findings& findings, std::size_t index) {
  const ShardReport& shard = findings.shards[index];
  const int size = findings.survey.shards[index].size;
  const bool serves = shard.available >= std::ceil(size * findings.plan.floor - 1e-9);
  Json status = common_status(set, findings, {&shard, 1}, shard.complete && !findings.obstacle,
                              serves, findings.survey.shards[index].spec->retiring);
  status["workers"] = shard.workers;
  status["availableReplicas"] = shard.ready;
  status["unavailableReplicas"] = std::max(0, size - shard.ready);
  status["allocatedReplicas"] = shard.allocated;
  status["releasingReplicas"] = status["releasingWorkers"] = shard.leaving;
  status["serviceReady"] = serves;
  status["labelSelector"] = fmt::format("{}={}", set_label, label_value(set.key.name));
  status["version"] = findings.survey.shards[index].spec->pod_template.id;
  status["userDefVersion"] = set.spec()["userDefVersion"].string_or();
  Json& by_version = status["groupVersionStatusMap"] = Json::object();
  for (const Json& version : shard.entry["versions"].items()) {
    if (version["replicas"].int_or() == 0) continue;
    Json& entry = by_version[version["version"].string_or()] = version;
    entry["dataReadyReplicas"] = version["readyReplicas"];
  }
  status["versionCount"] = by_version.size();
  return status;
}

Json group_status(const Document& root, const Findings& findings, double capacity) {
  const bool complete = !findings.obstacle && findings.removed_shards == 0 &&
                        std::ranges::all_of(findings.shards, &ShardReport::complete);
  const bool holds_floor = !findings.shards.empty() && capacity >= findings.plan.floor - 1e-9;
  Json status = common_status(root, findings, findings.current_shards(), complete, holds_floor);
  if (findings.target.kind == Target::Kind::rolling_set) return status;

  status["phase"] = complete ? "Running" : "Rolling";
  Version version;
  for (const ShardSpec& shard : findings.spec.shards) {
    if (shard.retiring) continue;
    version[shard.key] = shard.pod_template.id;
    status["shardNames"].push_back(shard.set_name);
    if (findings.survey.ledger.counted.contains(shard.key)) {
      status["onceCompletedShardNames"].push_back(shard.set_name);
    }
  }
  status["shardGroupVersion"] = version_name(findings.target, version);
  return status;
}

}  // namespace

Reports Findings::current_shards() const {
  return Reports(shards).first(
      static_cast<std::size_t>(std::ranges::count(spec.shards, false, &ShardSpec::retiring)));
}

Json root_status(const Document& root, const Findings& findings) {
  const double capacity = capacity_of(findings);
  // A set whose first spec is invalid has no shard to report on.
  const bool as_set = findings.target.kind == Target::Kind::rolling_set && !findings.shards.empty();
  Json status = as_set ? set_status(root, findings, 0) : group_status(root, findings, capacity);
  status["capacityPercent"] = percent_of(capacity);
  status["floorPercent"] = percent_of(findings.plan.floor);
  return status;
}

Json shard_status(const Findings& findings, std::size_t index) {
  return set_status(*findings.survey.shards[index].set, findings, index);
}

bool differs_in_substance(const Json& before, const Json& after) {
  const auto reason = [](const Json& status) -> const Json& {
    return find_condition(status, "Progressing")["reason"];
  };
  return before["observedGeneration"] != after["observedGeneration"] ||
         before["complete"] != after["complete"] || reason(before) != reason(after);
}

}  // namespace keelson::rollout
