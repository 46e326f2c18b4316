#include "births.h"

#include <algorithm>

#include "names.h"
#include "writes.h"

namespace keelson::rollout {
namespace {

// One pod.
struct Birth {
  const Ledger::Creating* intent;
  const ShardSurvey* shard;
  const PodTemplate* pod_template;
  Shared<WorkerFacts> worker;

  // What the server refuses for one shard's template must not hold up any other.
  [[nodiscard]] Purpose purpose(Errand errand) const {
    return {errand, intent->shard + "/" + intent->template_id};
  }
};

Identity identity_of(const Birth& birth, const Key& root) {
  const ShardSpec& shard = *birth.shard->spec;
  Identity identity{.ns = root.ns,
                    .group = birth.shard->set->key == root ? "" : root.name,
                    .set = shard.set_name,
                    .shard = shard.key,
                    .worker = birth.intent->worker,
                    .ordinal = birth.intent->ordinal,
                    .backs_up = birth.intent->backs_up,
                    .avoid = birth.intent->avoid};
  // Shards that share a template on record may still differ in these.
  const std::string& part = birth.pod_template->part;
  const PodTemplate* current = shard.pod_template.find_part(part);
  const bool known = current != nullptr && !shard.is_only_on_record();
  identity.details[part] = (known ? current : birth.pod_template)->details;
  return identity;
}

std::vector<Birth> births_of(const Memory& memory, const Survey& survey,
                             const Templates& templates) {
  std::map<std::string_view, const ShardSurvey*> shards;
  for (const ShardSurvey& shard : survey.shards) shards[shard.spec->key] = &shard;
  std::vector<Birth> births;
  for (const Ledger::Creating& intent : survey.ledger.creating) {
    if (is_being_born(memory, intent) || !memory.is_on_record(intent)) {
      continue;
    }
    const ShardSurvey& shard = *shards.at(intent.shard);
    for (const PodTemplate& part : templates.at(intent.template_id)->pods()) {
      Shared<WorkerFacts> worker =
          find_worker(*shard.holdings, part_name(intent.worker, part.part));
      const auto owned = [&](const Shared<PodFacts>& pod) { return pod->owner_uid == worker->uid; };
      if (worker && std::ranges::any_of(shard.holdings->pods, owned)) continue;
      births.push_back({&intent, &shard, &part, std::move(worker)});
    }
  }
  return births;
}

}  // namespace

bool is_being_born(const Memory& memory, const Ledger::Creating& intent) {
  return memory.outbox.has(intent.worker);
}

Result<> give_birth(Pass& pass, const Survey& survey, const Templates& templates) {
  std::vector<Birth> births;
  if (!survey.ledger.creating.empty()) births = births_of(pass.memory, survey, templates);

  Batch batch(pass, {Errand::create_worker, Errand::create_pod});
  for (const Birth& birth : births) {
    const Purpose purpose =
        birth.purpose(birth.worker ? Errand::create_pod : Errand::create_worker);
    if (!batch.allows(purpose)) continue;
    const Identity identity = identity_of(birth, pass.target.key);
    const PodTemplate& pod = *birth.pod_template;
    batch
        .add(purpose, birth.worker ? writes::create_pod(*birth.worker,
                                                        new_pod(identity, pod, birth.worker->uid))
                                   : writes::create_worker(*birth.shard->set, identity, pod,
                                                           birth.intent->backs_up_uid))
        ->subject = birth.intent->worker;
  }
  return batch.post();
}

}  // namespace keelson::rollout
