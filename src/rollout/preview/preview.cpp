#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

#include <keelson/core/clock.h>
#include <keelson/rollout/preview.h>

#include "dry_runs.h"
#include "rehearsal.h"

namespace keelson::rollout {
namespace previewing {
namespace {

using Action = Forecast::Action;
using Outcome = Forecast::Outcome;

Forecast without_pods(const Target& target, Outcome outcome, std::string message) {
  return {.target = target, .outcome = outcome, .message = std::move(message)};
}

Action action_of(const Biography& pod) {
  if (pod.removed) return Action::removed;
  if (pod.restarted) return Action::restarted;
  if (pod.changes.contains("resources")) return Action::resized;
  return pod.changes.empty() ? Action::left_alone : Action::updated;
}

// A removed pod counts as replaced if a new one is left over for it, first of all by its ordinal.
void describe_pods(Forecast::Shard& shard, std::vector<const Biography*> pods) {
  std::ranges::sort(pods, {}, &Biography::name);
  std::multiset<std::pair<int, std::string_view>> heirs;
  for (const Biography* pod : pods) {
    if (pod->origin != Origin::created) continue;
    if (pod->removed) {
      ++shard.temporary;
    } else {
      heirs.emplace(pod->ordinal, pod->part);
    }
  }
  for (const Biography* pod : pods) {
    if (pod->origin != Origin::existing) continue;
    Forecast::Pod& entry = shard.pods.emplace_back(Forecast::Pod{pod->name, action_of(*pod)});
    if (!pod->removed) {
      entry.changes.assign(pod->changes.begin(), pod->changes.end());
    } else if (heirs.extract({pod->ordinal, pod->part})) {
      entry.action = Action::replaced;
    }
  }
  shard.created = static_cast<int>(heirs.size());
  for (Forecast::Pod& pod : shard.pods) {
    if (pod.action != Action::removed || shard.created == 0) continue;
    pod.action = Action::replaced;
    --shard.created;
  }
}

void judge_end(Forecast& forecast, const Spec& spec, std::span<const ShardReport> ends) {
  if (std::ranges::all_of(ends, &ShardReport::complete)) return;
  if (spec.paused) {
    forecast.outcome = Outcome::held;
    forecast.message =
        "spec.paused is set, so nothing rolls or scales; `keelson rollout resume` goes on";
    return;
  }
  // The shard that the others wait for tells the most.
  const ShardReport* blocked = nullptr;
  for (const ShardReport& end : ends) {
    if (end.wait == Wait::nothing || end.wait == Wait::surge_held) continue;
    if (blocked == nullptr || blocked->wait == Wait::other_shard) blocked = &end;
  }
  if (blocked != nullptr) {
    forecast.outcome = Outcome::stuck;
    forecast.message =
        fmt::format("shard {}: {}", blocked->entry["name"].string_or(), blocked->waiting);
  } else if (!spec.latest_percent) {
    forecast.outcome = Outcome::held;
    forecast.message =
        "spec.latestPercent is not set, so no replica moves to a new version; set it to 100 to "
        "roll";
  } else {
    forecast.outcome = Outcome::canary;
    forecast.message = fmt::format("it stops with {}% on the new version", *spec.latest_percent);
  }
}

Result<Forecast> forecast_of(const Target& target, const Spec& spec, Situation situation,
                             const std::stop_token& stop) {
  Forecast forecast{.target = target, .notes = std::move(situation.notes)};
  for (const ShardSpec& shard : situation.spec.shards) forecast.shards.push_back({shard.key});
  const bool in_service = !situation.ledger.counted.empty();
  auto rehearsal = rehearse(std::move(situation), Clock::system().wall(), stop);
  if (failed_with(rehearsal, Code::limit_exceeded)) {
    return without_pods(target, Outcome::unknown, rehearsal.error().message);
  }
  Rehearsal end = KEELSON_TRY(std::move(rehearsal));

  forecast.steps = end.steps;
  // As the status has them.
  const auto percent = [](double share) { return std::floor(share * 1000 + 1e-6) / 10; };
  if (in_service) forecast.lowest_capacity_percent = percent(end.lowest_capacity);
  forecast.floor_percent = percent(end.floor);
  judge_end(forecast, spec, std::span(end.shards).first(spec.shards.size()));

  const bool retires = forecast.shards.size() > spec.shards.size();
  const bool retired = retires && forecast.outcome == Outcome::completes && !spec.paused;
  if (retired) ++forecast.steps;
  if (retires && !retired) {
    forecast.notes.emplace_back("shards that have left the spec stay until the rest are complete");
  }
  std::vector<std::vector<const Biography*>> pods(forecast.shards.size());
  for (auto& [uid, pod] : end.pods) {
    pod.removed = pod.removed || (retired && pod.shard >= spec.shards.size());
    pods[pod.shard].push_back(&pod);
  }
  for (std::size_t index = 0; index < pods.size(); ++index) {
    describe_pods(forecast.shards[index], std::move(pods[index]));
  }
  if (!spec.ignored.empty()) {
    forecast.notes.push_back(
        fmt::format("these fields are kept but not acted on: {}", fmt::join(spec.ignored, ", ")));
  }
  return forecast;
}

bool has_foreign_workers(const Situation& situation) {
  return std::ranges::any_of(situation.holdings, [](const Holdings& shard) {
    return !std::ranges::all_of(shard.workers, [](const auto& worker) { return worker->ours; });
  });
}

// Fails with `Code::invalid` for what the server or the controller would refuse.
Result<Forecast> look_ahead(const Client& client, const Target& target, const Json& manifest,
                            const PreviewOptions& options, const std::stop_token& stop) {
  Result<Object> live = client.get(target.resource(), target.key, {}, stop);
  if (failed_with(live, Code::not_found)) live = Object();
  const Document root = Document::of(
      KEELSON_TRY(try_manifest(client, target, manifest, KEELSON_TRY(live), options, stop)));
  if (root.terminating) return fail(Code::invalid, "it is being deleted; wait until it has gone");
  if (root.owner && root.owner->is_a(shard_groups())) {
    return fail(Code::invalid,
                fmt::format("it is a shard of shardgroup/{}; change that", root.owner->name));
  }
  const Spec spec = Spec::of(target, root.spec());
  if (!spec.error.empty()) return fail(Code::invalid, spec.error);

  Situation situation = KEELSON_TRY(read_situation(client, target, root, spec, stop));
  const std::string doubt =
      KEELSON_TRY(try_templates(client, root, spec, situation.around.templates, stop));
  if (!doubt.empty()) situation.notes.push_back("a dry run of a new pod failed: " + doubt);
  if (has_foreign_workers(situation)) {
    return without_pods(target, Outcome::unknown,
                        "some of its workers are still kube-sharding's; let `keelson run` take "
                        "them over first, which restarts nothing");
  }
  return forecast_of(target, spec, std::move(situation), stop);
}

}  // namespace
}  // namespace previewing

std::string_view to_text(Forecast::Action action) {
  constexpr std::array names{"left alone", "updated",  "resized",
                             "restarted",  "replaced", "removed"};
  return names.at(static_cast<std::size_t>(action));
}

std::string_view to_text(Forecast::Outcome outcome) {
  constexpr std::array names{"completes", "canary", "held", "stuck", "invalid", "unknown"};
  return names.at(static_cast<std::size_t>(outcome));
}

bool can_preview(const Json& manifest) {
  return manifest["apiVersion"] == shard_groups().api_version() &&
         (manifest["kind"] == shard_groups().kind || manifest["kind"] == rolling_sets().kind);
}

Result<Forecast> preview(const Client& client, const Json& manifest, const PreviewOptions& options,
                         std::stop_token stop) {
  if (!can_preview(manifest)) {
    return fail(Code::invalid, "only a ShardGroup or a RollingSet has a rollout");
  }
  Target target{manifest["kind"] == shard_groups().kind ? Target::Kind::shard_group
                                                        : Target::Kind::rolling_set,
                {std::string(manifest["metadata"]["namespace"].string_or()),
                 std::string(manifest["metadata"]["name"].string_or())}};
  if (target.key.ns.empty()) target.key.ns = options.ns.empty() ? client.config().ns : options.ns;

  Result<Forecast> forecast = previewing::look_ahead(client, target, manifest, options, stop);
  if (!failed_with(forecast, Code::invalid)) return forecast;
  return previewing::without_pods(target, Forecast::Outcome::invalid, forecast.error().message);
}

}  // namespace keelson::rollout
