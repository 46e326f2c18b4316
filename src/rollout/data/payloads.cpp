#include "payloads.h"

#include <algorithm>
#include <array>

#include "compressed.h"
#include "facts.h"
#include "spec.h"

namespace keelson::rollout {
namespace {

constexpr std::string_view checker_field = "healthCheckerConfig";
constexpr auto payload_fields = std::to_array<std::string_view>(
    {"compressedCustomInfo", "customInfo", checker_field, "preload", "userDefVersion"});

// A group that needs compressedShardTemplates to fit into etcd needs the same for its record.
constexpr std::size_t max_plain_record_bytes = std::size_t{64} << 10;

Json own_payload(const Json& plan) {
  Json payload;
  for (const std::string_view field : payload_fields) {
    const Json& value = plan[field];
    if (value.bool_or() || !value.string_or().empty() || !value["type"].string_or().empty()) {
      payload[field] = value;
    }
  }
  return payload;
}

void put_own_payload(Json& plan, const Json& payload) {
  for (const std::string_view field : payload_fields) {
    plan.erase(field);
    if (payload.contains(field)) plan[field] = payload[field];
  }
}

Json recorded_payloads(const Json& record) {
  const std::string_view compressed = record["compressedShards"].string_or();
  if (compressed.empty()) return record["shards"];
  return decompress_field(compressed).and_then(Json::parse).value_or(Json());
}

}  // namespace

Json payload_of(const Json& plan) {
  Json payload = own_payload(plan);
  for (const auto& [name, part] : plan["gangVersionPlan"].members()) {
    if (Json own = own_payload(part); !own.is_null()) {
      payload["gangVersionPlan"][name] = std::move(own);
    }
  }
  return payload;
}

Json payload_of_part(const Json& plan, std::string_view part) {
  Json payload = own_payload(plan["gangVersionPlan"][part]);
  if (!payload.contains(checker_field) && plan.contains(checker_field)) {
    payload[checker_field] = plan[checker_field];
  }
  return payload;
}

void put_payload(Json& plan, const Json& payload) {
  put_own_payload(plan, payload);
  if (plan.get("gangVersionPlan").empty()) return;
  for (auto& [name, part] : plan["gangVersionPlan"].edit_members()) {
    put_own_payload(part, payload["gangVersionPlan"][name]);
  }
}

Result<Json> payload_record(std::int64_t generation, const std::vector<ShardSpec>& shards) {
  Json entries = Json::object();
  for (const ShardSpec& shard : shards) {
    Json& entry = entries[shard.key] = payload_of(shard.fields);
    entry["id"] = shard.pod_template.id;
  }
  Json record = Json::object({{"format", 1}, {"generation", generation}});
  if (const std::string text = entries.dump(); text.size() > max_plain_record_bytes) {
    record["compressedShards"] = KEELSON_TRY(compress_field(text));
  } else {
    record["shards"] = std::move(entries);
  }
  return record;
}

PayloadBook::PayloadBook(std::vector<const RevisionFacts*> revisions) {
  std::set<std::string_view> templates;
  for (const RevisionFacts* revision : revisions) {
    if (revision->pod_template) templates.insert(revision->pod_template->id);
  }
  // A later format is left alone.
  std::erase_if(revisions, [](const RevisionFacts* of) { return of->payloads["format"] != 1; });
  const auto generation = [](const RevisionFacts* of) {
    return of->payloads["generation"].int_or();
  };
  std::ranges::sort(revisions, std::greater{}, generation);
  if (!revisions.empty()) generation_ = generation(revisions.front());

  for (const RevisionFacts* record : revisions) {
    bool needed = false;
    Json entries = recorded_payloads(record->payloads);
    for (auto& [shard, entry] : entries.edit_members()) {
      const std::string id(entry.get("id").string_or());
      if (!templates.contains(id)) continue;
      entry.erase("id");
      const bool last =
          payloads_.try_emplace({shard, id}, entry.empty() ? Json() : std::move(entry)).second;
      needed = needed || last;
    }
    if (!needed) spent_.insert(record->uid);
  }
}

const Json& PayloadBook::find(std::string_view shard, std::string_view template_id) const {
  static const Json none;
  const auto found = payloads_.find({std::string(shard), std::string(template_id)});
  return found == payloads_.end() ? none : found->second;
}

bool PayloadBook::covers(std::int64_t generation, const std::vector<ShardSpec>& shards) const {
  return generation <= generation_ || std::ranges::all_of(shards, [&](const ShardSpec& shard) {
           return find(shard.key, shard.pod_template.id) == payload_of(shard.fields);
         });
}

}  // namespace keelson::rollout
