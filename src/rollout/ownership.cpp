#include "ownership.h"

#include <algorithm>

#include "names.h"
#include "writes.h"

namespace keelson::rollout {
namespace {

using SetsByName = std::map<std::string_view, Shared<Document>>;

SetsByName sets_by_name(Pass& pass) {
  SetsByName sets;
  if (pass.target.kind == Target::Kind::rolling_set) sets[pass.root->key.name] = pass.root;
  for (const Shared<Document>& set : pass.memory.knowledge.sets()) {
    // Of two sets that have had one name, only the later can still exist.
    const auto same = sets.find(set->key.name);
    if (same != sets.end() && same->second->version > set->version) continue;
    if (same != sets.end()) sets.erase(same);
    sets[set->key.name] = set;
  }
  return sets;
}

// The server may prune what we write, so the spec is compared only after someone has edited it.
bool has_drifted(const ShardSpec& shard, const Document& set) {
  if (set.annotation(applied_annotation) != shard.hash) return true;
  if (set.status()["observedGeneration"].int_or() == set.generation) return false;
  Json spec = set.spec();
  spec.erase("replicas");
  return spec != shard.set_spec;
}

// A gate that we are closing counts as closed.
void foresee(const Memory& memory, std::vector<Shared<PodFacts>>& pods) {
  if (pods.empty()) return;
  const auto [first, last] = memory.closing.equal_range(pods.front()->family);
  for (auto each = first; each != last; ++each) {
    const PodFacts& closed = *each->second;
    const auto name = [](const Shared<PodFacts>& pod) -> const std::string& {
      return pod->key.name;
    };
    for (Shared<PodFacts>& pod : std::ranges::equal_range(pods, closed.key.name, {}, name)) {
      if (pod->uid == closed.uid && pod->version == closed.version) pod = each->second;
    }
  }
}

// Something may be an orphan because this very owner is being deleted, and would go with it if it
// were adopted. Only a read that comes after the orphan was seen rules that out.
Result<bool> may_adopt(const Pass& pass, const Resource& resource, const Stamp& owner) {
  KEELSON_TRY(pass.confirm(true));
  const Result<Object> live =
      pass.client.get(resource, owner.key, {.metadata_only = true}, pass.stop);
  if (!live && live.error().code != Code::not_found) return fail(live.error());
  return live && live->uid() == owner.uid && !live->metadata().deletion_timestamp();
}

}  // namespace

std::vector<Shared<Document>> sets_of(Pass& pass, const Spec& spec) {
  const SetsByName sets = sets_by_name(pass);
  std::vector<Shared<Document>> found;
  found.reserve(spec.shards.size());
  for (const ShardSpec& shard : spec.shards) {
    const auto set = sets.find(shard.set_name);
    const bool ours = set != sets.end() && !set->second->terminating &&
                      (set->second == pass.root || set->second->owner_uid == pass.root->uid);
    found.push_back(ours ? set->second : nullptr);
  }
  return found;
}

std::vector<Holdings> gather(Pass& pass, const Spec& spec,
                             const std::vector<Shared<Document>>& sets, Memos* memos) {
  std::vector<Holdings> all;
  all.reserve(spec.shards.size());
  for (const ShardSpec& shard : spec.shards) {
    Holdings& holdings = all.emplace_back();
    holdings.set = sets[all.size() - 1];
    if (memos != nullptr) {
      const auto touches = pass.feeds.touches.count(family_of(pass.target.key.ns, shard.set_name));
      if (auto recalled = memos->recall(all.size() - 1, touches, holdings.set)) {
        holdings = std::move(*recalled);
        continue;
      }
    }
    holdings.workers = pass.memory.knowledge.workers(shard.set_name);
    holdings.pods = pass.memory.knowledge.pods(shard.set_name);
    foresee(pass.memory, holdings.pods);
  }
  return all;
}

Result<> maintain_sets(Pass& pass) {
  if (pass.target.kind != Target::Kind::shard_group) return {};
  const SetsByName sets = sets_by_name(pass);
  Batch batch(pass, {Errand::sets});
  for (const ShardSpec& shard : pass.memory.spec.shards) {
    const auto found = sets.find(shard.set_name);
    if (found == sets.end()) {
      batch.add(Errand::sets, writes::create_set(*pass.root, shard));
      continue;
    }
    const Document& set = *found->second;
    const bool orphan = set.owner_uid.empty();
    if (set.terminating || !(orphan || set.owner_uid == pass.root->uid)) continue;
    if (orphan && !KEELSON_TRY(may_adopt(pass, shard_groups(), *pass.root))) continue;
    if (orphan || has_drifted(shard, set)) {
      batch.add(Errand::sets, writes::update_set(*pass.root, shard, set), &set);
    }
  }
  KEELSON_TRY(batch.send());
  return {};
}

Result<bool> adopt_workers(Pass& pass, const std::vector<Holdings>& holdings) {
  Batch batch(pass, {Errand::adopt});
  bool any = false;
  for (const Holdings& shard : holdings) {
    if (shard.recalled) continue;
    bool confirmed = false;
    for (const Shared<WorkerFacts>& worker : shard.workers) {
      if (!shard.set || !worker->ours || !worker->owner_uid.empty() || worker->terminating)
        continue;
      any = true;
      confirmed = confirmed || KEELSON_TRY(may_adopt(pass, rolling_sets(), *shard.set));
      if (!confirmed) break;
      batch.add(Errand::adopt, writes::adopt_worker(*shard.set, *worker), worker.get());
    }
  }
  KEELSON_TRY(batch.send());
  return any;
}

std::vector<Shared<Document>> removed_sets(Pass& pass) {
  std::set<std::string_view> wanted;
  for (const ShardSpec& shard : pass.memory.spec.shards) wanted.insert(shard.set_name);
  std::vector<Shared<Document>> sets = pass.memory.knowledge.sets();
  std::erase_if(sets, [&](const Shared<Document>& set) {
    return set->owner_uid != pass.root->uid || wanted.contains(set->key.name);
  });
  return sets;
}

Result<> delete_removed_sets(Pass& pass) {
  const std::vector<Shared<Document>> sets = removed_sets(pass);
  Batch batch(pass, {Errand::remove_sets});
  for (const Shared<Document>& set : sets) {
    if (set->terminating) continue;
    // No later pass can undo this. If the shard comes back, its set's status stops saying that it
    // is retiring, and that write makes a late delete fail.
    KEELSON_TRY(pass.confirm(true));
    batch.add(Errand::remove_sets, writes::delete_unchanged(rolling_sets(), *set), set.get(),
              [&pass, &set](const Result<Object>& answer) {
                // One that has to drain first comes back as it now is.
                const bool gone = answer && !answer->metadata().deletion_timestamp();
                if (gone) pass.memory.knowledge.note_gone(set);
                return gone;
              });
  }
  KEELSON_TRY(batch.send());
  return {};
}

}  // namespace keelson::rollout
