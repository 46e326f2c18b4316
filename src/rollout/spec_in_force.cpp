#include "spec_in_force.h"

#include <algorithm>

namespace keelson::rollout {
namespace {

std::vector<ShardSpec> recorded_shards(const Pass& pass) {
  std::vector<ShardSpec> shards;
  const Lineage& lineage = pass.stored.lineage;
  if (lineage.versions.empty()) return shards;
  for (const auto& [key, id] : lineage.versions[lineage.latest]) {
    const auto size = pass.stored.sizes.find(key);
    shards.push_back({.key = key,
                      .set_name = set_name_of(pass.target, key),
                      .replicas = size == pass.stored.sizes.end() ? 0 : size->second,
                      .max_unavailable = pass.memory.spec.max_unavailable,
                      .pod_template = {.id = id}});
  }
  return shards;
}

}  // namespace

Spec last_usable_spec(const Pass& pass) {
  Spec spec = pass.memory.spec;
  spec.shards = recorded_shards(pass);
  spec.paused = true;
  return spec;
}

Spec with_retiring_shards(const Pass& pass, const std::vector<Shared<Document>>& sets) {
  Spec spec = pass.memory.spec;
  for (ShardSpec& shard : recorded_shards(pass)) {
    shard.retiring = std::ranges::any_of(
        sets, [&](const Shared<Document>& set) { return set->key.name == shard.set_name; });
    if (shard.retiring) spec.shards.push_back(std::move(shard));
  }
  return spec;
}

}  // namespace keelson::rollout
