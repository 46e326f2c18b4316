#include "records.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "writes.h"

namespace keelson::rollout {
namespace {

// Newest first.
std::vector<Shared<RevisionFacts>> history_of(std::vector<Shared<RevisionFacts>> revisions) {
  std::erase_if(revisions, [](const auto& revision) { return revision->number == 0; });
  std::ranges::sort(revisions, std::greater{}, &RevisionFacts::number);
  return revisions;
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
    trials.add(Errand::try_template, writes::try_pod(*pass.root, shard), nullptr,
               [](const Result<Object>& answer) {
                 return answer ||
                        answer.error().message.find("exceeded quota") != std::string::npos;
               });
  }
  const bool accepted = KEELSON_TRY(trials.send());
  if (missing.empty()) return std::nullopt;

  Errand last = Errand::try_template;
  if (accepted) {
    Batch copies(pass, {last = Errand::records});
    for (const PodTemplate* each : missing) {
      copies.add(Errand::records, writes::store_template(*pass.root, *each));
    }
    if (KEELSON_TRY(copies.send())) return std::nullopt;
  }
  const auto refusal = pass.memory.refusals.find(last);
  if (refusal == pass.memory.refusals.end()) {
    return fail(Code::unavailable, "the templates could not be checked");
  }
  // A webhook that is down, or a service account that is still being made, is no fault of the spec.
  const Error& error = refusal->second.error;
  return Obstacle{error.message,
                  error.code == Code::invalid ||
                      error.message.find("violates PodSecurity") != std::string::npos};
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
  const auto drop = [&](const Shared<RevisionFacts>& revision) {
    batch.add(Errand::prune,
              writes::delete_by_uid(apps::v1::ControllerRevision::resource(), *revision),
              revision.get(), pass.on_deleted(revision));
  };
  for (std::size_t index = 0; index < history.size(); ++index) {
    if (index >= history_limit) {
      drop(history[index]);
    } else {
      for (const auto& [key, id] : history[index]->shards) in_use.insert(id);
    }
  }
  for (const auto& revision : revisions) {
    if (revision->pod_template && !in_use.contains(revision->pod_template->id)) drop(revision);
  }
  KEELSON_TRY(batch.send());
  return {};
}

}  // namespace keelson::rollout
