#include "spec.h"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/int_or_string.h>
#include <keelson/core/text.h>

#include "compressed.h"
#include "data/check_plan.h"
#include "names.h"
#include "spec_checks.h"

namespace keelson::rollout {
namespace {

constexpr int max_replicas = 100'000;
constexpr std::size_t max_shards = 4096;

constexpr std::array passed_to_shards{"brokenRecoverQuotaConfig",
                                      "delayDeleteBackupSeconds",
                                      "drainDelaySeconds",
                                      "latestVersionCarryStrategy",
                                      "minReadySeconds",
                                      "nodeDrains",
                                      "paused",
                                      "processMatchTimeout",
                                      "recoverStrategy",
                                      "resourceMatchTimeout",
                                      "rollingStrategy",
                                      "selector",
                                      "warmupSeconds",
                                      "workerReadyTimeout"};

Result<Amount> amount_of(const Json& holder, std::string_view field, Amount absent) {
  const Json& value = holder[field];
  if (value.is_null()) return absent;
  if (const auto parsed = IntOrString::from_json(value)) {
    const Amount amount{parsed->percent().value_or(parsed->int_value()), !parsed->is_int()};
    const bool readable = parsed->is_int() || parsed->percent();
    if (readable && amount.value >= 0 && amount.value <= max_replicas) return amount;
  }
  return fail(Code::invalid, fmt::format("{} is {}; give a count or a percentage such as \"20%\"",
                                         field, truncate(value.dump(), 40)));
}

Json amount_json(Amount amount) {
  return amount.percent ? Json(fmt::format("{}%", amount.value)) : Json(amount.value);
}

Result<ShardSpec> read_shard(const Target& target, const std::string& key, const Json& fields,
                             const Json& root, Amount unavailable, Amount surge) {
  const Json& rolling = fields["strategy"]["rollingUpdate"];
  ShardSpec shard{.key = key,
                  .set_name = set_name_of(target, key),
                  .max_unavailable = KEELSON_TRY(amount_of(rolling, "maxUnavailable", unavailable)),
                  .max_surge = KEELSON_TRY(amount_of(rolling, "maxSurge", surge)),
                  .pod_template = PodTemplate::of_plan(fields, root["selector"]["matchLabels"]),
                  .conduct = Conduct::of(fields, root),
                  .fields = fields};
  shard.fields.erase("template");
  if (!is_object_name(shard.set_name) || shard.set_name.size() > max_set_name) {
    return fail(Code::invalid,
                fmt::format("{} can't start a pod's name; use at most {} lower-case letters, "
                            "digits, '-' and '.'",
                            quote(shard.set_name), max_set_name));
  }
  if (const Json& replicas = fields["replicas"]; !replicas.is_null()) {
    if (replicas.int_or(-1) < 0 || replicas.int_or() > max_replicas) {
      return fail(Code::invalid, fmt::format("replicas must be from 0 to {}", max_replicas));
    }
    shard.replicas = static_cast<int>(replicas.int_or());
  }
  KEELSON_TRY(check_template(shard.pod_template, root["selector"], shard.set_name));
  KEELSON_TRY(validate_checks(fields));
  return shard;
}

void describe_set(ShardSpec& shard, const Json& entry, const Json& root, const Spec& spec,
                  const std::string& version) {
  for (const char* field : {"labels", "annotations"}) {
    const Json& value = entry["metadata"][field];
    if (!value.empty()) shard.set_metadata[field] = value;
  }
  Json& set = shard.set_spec = entry["shardSpec"];
  set.erase("replicas");
  for (const char* field : passed_to_shards) {
    if (!root[field].is_null()) set[field] = root[field];
  }
  if (!shard.conduct.graceful) set["updatingGracefully"] = false;
  set["template"] = shard.pod_template.written;
  set["strategy"]["rollingUpdate"] =
      Json::object({{"maxUnavailable", amount_json(shard.max_unavailable)},
                    {"maxSurge", amount_json(shard.max_surge)}});
  set["latestVersionRatio"] = spec.latest_percent.value_or(0);
  set["shardGroupVersion"] = version;
  shard.hash =
      short_hash(Json::array({shard.set_metadata, set, shard.replicas.value_or(-1)}).dump());
}

Result<> read_group(const Target& target, const Json& root, Spec& spec) {
  if (!root["latestPercent"].is_null()) {
    spec.latest_percent = static_cast<int>(root["latestPercent"].int_or());
  }
  spec.max_unavailable = KEELSON_TRY(amount_of(root, "maxUnavailable", spec.max_unavailable));
  const Amount surge = KEELSON_TRY(amount_of(root, "maxSurge", {10, true}));
  const Json entries = KEELSON_TRY(shard_templates_of(root));
  // Taken at its word, an empty list would delete the whole service.
  if (entries.members().empty() || entries.size() > max_shards) {
    return fail(Code::invalid, fmt::format("shardTemplates must hold 1 to {} shards", max_shards));
  }
  for (const auto& [key, entry] : entries.members()) {
    auto shard = read_shard(target, key, entry["shardSpec"], root, spec.max_unavailable, surge);
    if (!shard) return fail(shard.error().during("shard " + quote(key)));
    spec.shards.push_back(std::move(*shard));
    note_ignored(entry["shardSpec"], spec.ignored);
  }
  const std::string version = version_name(target, spec.version());
  for (ShardSpec& shard : spec.shards) describe_set(shard, entries[shard.key], root, spec, version);
  return {};
}

Result<> read_lone_set(const Target& target, const Json& root, Spec& spec) {
  spec.latest_percent = static_cast<int>(root["latestVersionRatio"].int_or(100));
  spec.shards.push_back(KEELSON_TRY(
      read_shard(target, target.key.name, root, root, spec.max_unavailable, {10, true})));
  spec.max_unavailable = spec.shards.front().max_unavailable;
  return {};
}

}  // namespace

Conduct Conduct::of(const Json& fields, const Json& root) {
  const Json& retention = fields["persistentVolumeClaimRetentionPolicy"];
  return {
      .online = fields["online"].bool_or(true),
      .graceful = fields["updatingGracefully"].bool_or(root["updatingGracefully"].bool_or(true)),
      .level = static_cast<int>(
          std::clamp<std::int64_t>(fields["dependencyLevel"].int_or(), 0, max_replicas)),
      .delete_scaled_claims = retention["whenScaled"] == "Delete",
      .delete_claims_with_set = retention["whenDeleted"] == "Delete"};
}

Timing Timing::of(const Json& spec) {
  const Timing absent;
  return {.min_ready = seconds_of(spec["minReadySeconds"], 0).value_or(absent.min_ready),
          .drain_delay = seconds_of(spec["drainDelaySeconds"], 0).value_or(absent.drain_delay),
          .deadline = seconds_of(spec["processMatchTimeout"], 1).value_or(absent.deadline)};
}

Spec Spec::of(const Target& target, const Json& spec) {
  Spec result{.paused = spec["paused"].bool_or(),
              .timing = Timing::of(spec),
              .recovery = RecoveryPolicy::of(spec),
              .manages_drains = spec["nodeDrains"] != "Unmanaged"};
  if (spec["latestVersionCarryStrategy"] == "Floor") result.rounding = Rounding::floor;
  if (spec["rollingStrategy"] == "latestFirst") result.drain_order = DrainOrder::newest_first;
  if (spec["rollingStrategy"] == "oldFirst") result.drain_order = DrainOrder::oldest_first;

  Result<> read = target.kind == Target::Kind::shard_group ? read_group(target, spec, result)
                                                           : read_lone_set(target, spec, result);
  // Objects stored under kube-sharding's definitions were never checked.
  if (const int percent = result.latest_percent.value_or(0); percent < 0 || percent > 100) {
    read = fail(Code::invalid, "the share of the newest version must be from 0 to 100");
    result.latest_percent = 0;
  }
  if (!read) {
    result.error = read.error().text();
    result.shards.clear();
  }

  note_ignored(spec, result.ignored);
  for (const ShardSpec& shard : result.shards) {
    for (const auto& extra : shard.pod_template.extras) result.ignored.insert("template " + extra);
  }
  return result;
}

Version Spec::version() const {
  Version version;
  for (const ShardSpec& shard : shards) {
    version.emplace_hint(version.end(), shard.key, shard.pod_template.id);
  }
  return version;
}

void read_budgets(const Json& fields, ShardSpec& shard) {
  const auto read = [&](std::string_view field, Amount& amount) {
    amount = amount_of(fields["strategy"]["rollingUpdate"], field, amount).value_or(amount);
  };
  read("maxUnavailable", shard.max_unavailable);
  read("maxSurge", shard.max_surge);
}

std::string set_name_of(const Target& target, std::string_view key) {
  if (target.kind == Target::Kind::rolling_set) return target.key.name;
  return fmt::format("{}.{}", target.key.name, key);
}

std::string version_name(const Target& target, const Version& version) {
  if (version.empty()) return {};
  if (target.kind == Target::Kind::rolling_set) return version.begin()->second;
  return short_hash(version_json(version).dump());
}

Json version_json(const Version& version) {
  Json json = Json::object();
  for (const auto& [key, id] : version) json[key] = id;
  return json;
}

Version version_from(const Json& json) {
  Version version;
  for (const auto& [key, id] : json.members()) {
    version.emplace_hint(version.end(), key, id.string_or());
  }
  return version;
}

Result<Json> shard_templates_of(const Json& group_spec) {
  const std::string_view compressed = group_spec["compressedShardTemplates"].string_or();
  if (!group_spec["shardTemplates"].empty() || compressed.empty()) {
    return group_spec["shardTemplates"];
  }
  auto entries = decompress_field(compressed).and_then(decode_text).and_then(Json::parse);
  if (!entries) return fail(entries.error().during("compressedShardTemplates"));
  return entries;
}

}  // namespace keelson::rollout
