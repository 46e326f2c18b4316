#include "spec.h"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/int_or_string.h>
#include <keelson/core/selector.h>
#include <keelson/core/text.h>

#include "compressed.h"
#include "names.h"

namespace keelson::rollout {
namespace {

constexpr int max_replicas = 100'000;
constexpr std::size_t max_shards = 4096;

// In a group, a shard or a set, whichever has them.
constexpr auto effective_fields = std::to_array<std::string_view>({"compressedShardTemplates",
                                                                   "drainDelaySeconds",
                                                                   "latestPercent",
                                                                   "latestVersionCarryStrategy",
                                                                   "latestVersionRatio",
                                                                   "maxSurge",
                                                                   "maxUnavailable",
                                                                   "minReadySeconds",
                                                                   "paused",
                                                                   "processMatchTimeout",
                                                                   "replicas",
                                                                   "resVersion",
                                                                   "rollingStrategy",
                                                                   "selector",
                                                                   "shardGroupVersion",
                                                                   "shardTemplates",
                                                                   "strategy",
                                                                   "template",
                                                                   "userDefVersion",
                                                                   "version"});

constexpr std::array passed_to_shards{"drainDelaySeconds",
                                      "latestVersionCarryStrategy",
                                      "minReadySeconds",
                                      "paused",
                                      "processMatchTimeout",
                                      "rollingStrategy",
                                      "selector"};

// A value that asks for what happens anyway is not worth a warning.
bool asks_for_nothing(std::string_view field, const Json& value) {
  if (field == "online" || field == "updatingGracefully") return value.bool_or(true);
  if (field == "healthCheckerConfig") {
    const std::string_view type = value["type"].string_or();
    return type.empty() || type == "DefaultHealth";
  }
  return !value.bool_or() && value.double_or() == 0 && value.string_or().empty() && value.empty();
}

void note_ignored(const Json& fields, std::set<std::string>& ignored) {
  for (const auto& [field, value] : fields.members()) {
    if (std::ranges::find(effective_fields, field) == effective_fields.end() &&
        !asks_for_nothing(field, value)) {
      ignored.insert(field);
    }
  }
}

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

Result<> check_labels(const Json& selector, const PodTemplate& pod_template) {
  const Json& labels = pod_template.pod["metadata"]["labels"];
  for (const std::string_view ours : {group_label, set_label, version_label}) {
    // kube-sharding puts these into the selector, and so the pods get them from us.
    if (selector["matchLabels"].contains(ours)) return {};
  }
  if (selector.is_null() || KEELSON_TRY(Selector::from_json(selector)).matches(labels)) return {};
  return fail(Code::invalid, "the template's labels contradict spec.selector; make them agree");
}

Result<ShardSpec> read_shard(const Target& target, const std::string& key, const Json& fields,
                             const Json& root, Amount unavailable, Amount surge) {
  const Json& rolling = fields["strategy"]["rollingUpdate"];
  ShardSpec shard{
      .key = key,
      .set_name = set_name_of(target, key),
      .max_unavailable = KEELSON_TRY(amount_of(rolling, "maxUnavailable", unavailable)),
      .max_surge = KEELSON_TRY(amount_of(rolling, "maxSurge", surge)),
      .pod_template = PodTemplate::of(fields["template"], root["selector"]["matchLabels"],
                                      std::string(fields["signature"].string_or()))};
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
  if (shard.pod_template.pod.get("spec")["containers"].empty()) {
    return fail(Code::invalid, "template.spec.containers is empty; add a container");
  }
  KEELSON_TRY(check_labels(root["selector"], shard.pod_template));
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

Timing Timing::of(const Json& spec) {
  Timing timing;
  const auto read = [&](std::string_view field, std::chrono::seconds& value, std::int64_t least) {
    const std::int64_t given = spec[field].int_or(-1);
    if (given >= least) value = std::chrono::seconds(std::min<std::int64_t>(given, 31'536'000));
  };
  read("minReadySeconds", timing.min_ready, 0);
  read("drainDelaySeconds", timing.drain_delay, 0);
  read("processMatchTimeout", timing.deadline, 1);
  return timing;
}

Spec Spec::of(const Target& target, const Json& spec) {
  Spec result{.paused = spec["paused"].bool_or(), .timing = Timing::of(spec)};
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
