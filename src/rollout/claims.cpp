#include "claims.h"

#include <algorithm>

#include "names.h"
#include "writes.h"

namespace keelson::rollout {
namespace {

// The spec's own wins over the one on record: a new size or class makes no new version.
Json current_form(const Json& recorded, const ShardSpec& shard) {
  for (const Json& claim : shard.pod_template.claims.items()) {
    if (claim["metadata"]["name"] == recorded["metadata"]["name"]) return claim;
  }
  return recorded;
}

void create_missing(Pass& pass, Batch& batch, const ShardSurvey& shard, const PodTemplate& pod,
                    int ordinal, std::set<std::string>& present) {
  for (const Json& recorded : pod.claims.items()) {
    const std::string name = claim_name(recorded["metadata"]["name"].string_or(),
                                        shard.spec->set_name, pod.part, ordinal);
    if (pass.memory.claims_found.contains(name) || !present.insert(name).second) continue;
    batch.add({Errand::claims, shard.spec->key},
              writes::create_claim(*shard.set, name, current_form(recorded, *shard.spec), ordinal,
                                   shard.spec->conduct.delete_claims_with_set),
              nullptr, [&memory = pass.memory, name](const Result<Object>& answer) {
                if (!failed_with(answer, Code::already_exists)) return false;
                memory.claims_found.insert(name);
                return true;
              });
  }
}

}  // namespace

Result<> maintain_claims(Pass& pass, const Survey& survey, const Templates& templates) {
  Batch batch(pass, {Errand::claims});
  bool any_needed = false;
  const auto has_claims = [](const auto& entry) { return !entry.second->claims.empty(); };
  const bool any_claims = std::ranges::any_of(templates, has_claims);
  for (const ShardSurvey& shard : survey.shards) {
    if (!shard.set || !any_claims) continue;
    std::set<std::string> present;
    const bool owned = shard.spec->conduct.delete_claims_with_set;
    for (const Shared<ClaimFacts>& claim : pass.memory.knowledge.claims(shard.spec->set_name)) {
      present.insert(claim->key.name);
      pass.memory.claims_found.erase(claim->key.name);
      if (claim->terminating || shard.spec->is_only_on_record() ||
          claim->set_uid == (owned ? shard.set->uid : ""))
        continue;
      batch.add(Errand::claims, writes::own_claim(*shard.set, *claim, owned), claim.get());
    }

    const auto need = [&](std::string_view template_id, int ordinal) {
      const auto known = templates.find(template_id);
      if (known == templates.end() || ordinal < 0) return;
      any_needed = true;
      for (const PodTemplate& pod : known->second->pods()) {
        create_missing(pass, batch, shard, pod, ordinal, present);
      }
    };
    for (const Ledger::Creating& intent : survey.ledger.creating) {
      // A claim for a pod that never comes would cost money for nothing.
      if (!pass.memory.is_on_record(intent)) continue;
      if (intent.shard == shard.spec->key) need(intent.template_id, intent.ordinal);
    }
    // Its claim may have been on its way out when the pod was made.
    for (const Member& member : shard.members) {
      member.for_each_part([&](const Part& part) {
        if (part.alive() && part.pod->node.empty()) need(member.template_id, member.ordinal);
      });
    }
  }
  if (!any_needed) pass.memory.claims_found.clear();
  KEELSON_TRY(batch.send());
  return {};
}

Result<> delete_scaled_claims(Pass& pass, const Survey& survey) {
  Batch batch(pass, {Errand::remove_claims});
  for (const ShardSurvey& shard : survey.shards) {
    if (!shard.spec->conduct.delete_scaled_claims || shard.spec->retiring) continue;
    for (const Shared<ClaimFacts>& claim : pass.memory.knowledge.claims(shard.spec->set_name)) {
      if (claim->ordinal < shard.size || claim->terminating ||
          std::ranges::count(shard.members, claim->ordinal, &Member::ordinal) > 0 ||
          !batch.allows(Errand::remove_claims, claim.get())) {
        continue;
      }
      // No later pass can undo this.
      KEELSON_TRY(pass.confirm(true));
      batch.add(Errand::remove_claims,
                writes::delete_by_uid(core::v1::PersistentVolumeClaim::resource(), *claim),
                claim.get());
    }
  }
  KEELSON_TRY(batch.send());
  return {};
}

}  // namespace keelson::rollout
