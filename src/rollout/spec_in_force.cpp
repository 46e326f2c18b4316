#include "spec_in_force.h"

#include <algorithm>

namespace keelson::rollout {
namespace {

// A shard's set still has what the group last asked for.
std::vector<ShardSpec> recorded_shards(Pass& pass) {
  std::vector<ShardSpec> shards;
  const Lineage& lineage = pass.stored.lineage;
  if (lineage.versions.empty()) return shards;
  std::map<std::string_view, const Json*> specs{{pass.root->key.name, &pass.root->spec()}};
  const std::vector<Shared<Document>> sets = pass.memory.knowledge.sets();
  for (const Shared<Document>& set : sets) specs[set->key.name] = &set->spec();

  for (const auto& [key, id] : lineage.versions[lineage.latest]) {
    const auto size = pass.stored.sizes.find(key);
    ShardSpec& shard = shards.emplace_back(
        ShardSpec{.key = key,
                  .set_name = set_name_of(pass.target, key),
                  .replicas = size == pass.stored.sizes.end() ? 0 : size->second,
                  .max_unavailable = pass.memory.spec.max_unavailable,
                  .pod_template = {.id = id}});
    if (const auto spec = specs.find(shard.set_name); spec != specs.end()) {
      shard.conduct = Conduct::of(*spec->second, {});
      shard.fields = *spec->second;
      shard.fields.erase("template");
      read_budgets(shard.fields, shard);
    }
  }
  return shards;
}

}  // namespace

Spec last_usable_spec(Pass& pass) {
  Spec spec = pass.memory.spec;
  spec.shards = recorded_shards(pass);
  spec.paused = true;
  return spec;
}

Spec with_retiring_shards(Pass& pass, const std::vector<Shared<Document>>& sets) {
  Spec spec = pass.memory.spec;
  for (ShardSpec& shard : recorded_shards(pass)) {
    shard.retiring = std::ranges::any_of(
        sets, [&](const Shared<Document>& set) { return set->key.name == shard.set_name; });
    if (shard.retiring) spec.shards.push_back(std::move(shard));
  }
  return spec;
}

}  // namespace keelson::rollout
