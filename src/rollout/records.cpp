#include "records.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "data/payloads.h"
#include "writes.h"

namespace keelson::rollout {
namespace {

// Newest first.
std::vector<Shared<RevisionFacts>> history_of(std::vector<Shared<RevisionFacts>> revisions) {
  std::erase_if(revisions, [](const auto& revision) { return revision->number == 0; });
  std::ranges::sort(revisions, std::greater{}, &RevisionFacts::number);
  return revisions;
}

Result<std::optional<Obstacle>> obstacle_to(Errand errand, const Pass& pass) {
  const auto refusal = pass.memory.refusals.find(errand);
  if (refusal == pass.memory.refusals.end()) {
    return fail(Code::unavailable, "the spec could not be checked and recorded");
  }
  // A webhook that is down, or a service account that is still being made, is no fault of the spec.
  const Error& error = refusal->second.error;
  return Obstacle{error.message,
                  error.code == Code::invalid ||
                      error.message.find("violates PodSecurity") != std::string::npos};
}

void drop_record(Pass& pass, Batch& batch, const Shared<RevisionFacts>& revision) {
  batch.add(Errand::prune,
            writes::delete_by_uid(apps::v1::ControllerRevision::resource(), *revision),
            revision.get(), pass.on_deleted(revision));
}

}  // namespace

Result<std::optional<Obstacle>> admit_templates(Pass& pass) {
  std::set<std::string_view> known;
  const auto revisions = pass.memory.knowledge.revisions(*pass.root);
  for (const auto& revision : revisions) {
    if (revision->pod_template) known.insert(revision->pod_template->id);
  }

  Batch trials(pass, {Errand::try_template});
  std::vector<const PodTemplate*> missing;
  for (const ShardSpec& shard : pass.memory.spec.shards) {
    if (!known.insert(shard.pod_template.id).second) continue;
    missing.push_back(&shard.pod_template);
    // A full quota says nothing about the template, and an update in place needs none.
    const auto passes = [](const Result<Object>& answer) {
      return answer || exceeds_quota(answer.error());
    };
    for (const PodTemplate& pod : shard.pod_template.pods()) {
      trials.add(Errand::try_template, writes::try_pod(*pass.root, shard, &pod), nullptr, passes);
    }
  }
  const bool accepted = KEELSON_TRY(trials.send());
  if (missing.empty()) return std::nullopt;

  if (!accepted) return obstacle_to(Errand::try_template, pass);

  Batch copies(pass, {Errand::records});
  for (const PodTemplate* each : missing) {
    copies.add(Errand::records, writes::store_template(*pass.root, *each));
  }
  if (KEELSON_TRY(copies.send())) return std::nullopt;
  return obstacle_to(Errand::records, pass);
}

Result<std::optional<Obstacle>> record_payloads(Pass& pass) {
  Memory& memory = pass.memory;
  const Document& root = *pass.root;
  memory.check_plans.update(root, memory.spec, memory.knowledge.revisions(root));
  if (!memory.check_plans.recorded()) {
    Json record = KEELSON_TRY(payload_record(root.generation, memory.spec.shards));
    Batch batch(pass, {Errand::records});
    batch.add(Errand::records,
              writes::store_record(root, "payloads", "p" + std::to_string(root.generation), 0,
                                   std::move(record)));
    if (!KEELSON_TRY(batch.send())) return obstacle_to(Errand::records, pass);
    memory.check_plans.update(root, memory.spec, memory.knowledge.revisions(root));
  }

  // Not only once it is complete: a canary may last for days, with a broadcast every minute.
  const std::set<std::string>& spent = memory.check_plans.book().spent();
  if (spent.empty()) return std::nullopt;
  const auto revisions = memory.knowledge.revisions(root);
  Batch batch(pass, {Errand::prune});
  for (const auto& revision : revisions) {
    if (spent.contains(revision->uid)) drop_record(pass, batch, revision);
  }
  KEELSON_TRY(batch.send());
  return std::nullopt;
}

Result<> extend_history(Pass& pass) {
  const auto history = history_of(pass.memory.knowledge.revisions(*pass.root));
  const Version version = pass.memory.spec.version();
  Batch batch(pass, {Errand::records});
  if (history.empty() || history.front()->shards != version) {
    const std::int64_t number = history.empty() ? 1 : history.front()->number + 1;
    batch.add(Errand::records, writes::store_history(*pass.root, number, version));
  }
  KEELSON_TRY(batch.send());
  return {};
}

Result<> prune_records(Pass& pass, std::set<std::string_view> in_use) {
  const auto revisions = pass.memory.knowledge.revisions(*pass.root);
  const auto history = history_of(revisions);
  Batch batch(pass, {Errand::prune});

  for (std::size_t index = 0; index < history.size(); ++index) {
    if (index >= history_limit) {
      drop_record(pass, batch, history[index]);
    } else {
      for (const auto& [key, id] : history[index]->shards) in_use.insert(id);
    }
  }
  for (const auto& revision : revisions) {
    if (revision->pod_template ? !in_use.contains(revision->pod_template->id)
                               : pass.memory.check_plans.book().spent().contains(revision->uid)) {
      drop_record(pass, batch, revision);
    }
  }
  KEELSON_TRY(batch.send());
  return {};
}

}  // namespace keelson::rollout
