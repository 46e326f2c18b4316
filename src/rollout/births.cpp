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
  const bool known = current != nullptr && !current->written.is_null();
  identity.details[part] = (known ? current : birth.pod_template)->details;
  return identity;
}

std::vector<Birth> births_of(const Survey& survey, const Templates& templates) {
  std::map<std::string_view, const ShardSurvey*> shards;
  for (const ShardSurvey& shard : survey.shards) shards[shard.spec->key] = &shard;
  std::vector<Birth> births;
  for (const Ledger::Creating& intent : survey.ledger.creating) {
    const ShardSurvey& shard = *shards.at(intent.shard);
    for (const PodTemplate& part : templates.at(intent.template_id)->pods()) {
      Shared<WorkerFacts> worker = find_worker(*shard.holdings, part_name(intent.worker, part.part));
      const auto owned = [&](const Shared<PodFacts>& pod) { return pod->owner_uid == worker->uid; };
      if (worker && std::ranges::any_of(shard.holdings->pods, owned)) continue;
      births.push_back({&intent, &shard, &part, std::move(worker)});
    }
  }
  return births;
}

}  // namespace

Result<> give_birth(Pass& pass, const Survey& survey, const Templates& templates) {
  std::vector<Birth> births;
  if (!survey.ledger.creating.empty()) births = births_of(survey, templates);

  Batch workers(pass, {Errand::create_worker});
  for (Birth& birth : births) {
    if (birth.worker || !workers.allows(birth.purpose(Errand::create_worker))) continue;
    workers.add(birth.purpose(Errand::create_worker),
                writes::create_worker(*birth.shard->set, identity_of(birth, pass.target.key),
                                      *birth.pod_template, birth.intent->backs_up_uid),
                nullptr, [&birth](const Result<Object>& answer) {
                  if (answer) birth.worker = std::make_shared<WorkerFacts>(WorkerFacts::of(*answer));
                  return false;
                });
  }
  KEELSON_TRY(workers.send());

  Batch pods(pass, {Errand::create_pod});
  for (const Birth& birth : births) {
    if (!birth.worker || !pods.allows(birth.purpose(Errand::create_pod))) continue;
    pods.add(birth.purpose(Errand::create_pod),
             writes::create_pod(*birth.worker, new_pod(identity_of(birth, pass.target.key),
                                                       *birth.pod_template, birth.worker->uid)));
  }
  KEELSON_TRY(pods.send());
  return {};
}

}  // namespace keelson::rollout
