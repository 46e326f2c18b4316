#include <algorithm>

#include <fmt/format.h>

#include <keelson/rollout/history.h>

#include "compressed.h"
#include "data/payloads.h"
#include "facts.h"
#include "names.h"
#include "spec.h"

namespace keelson::rollout {
namespace {

struct Archive {
  std::vector<RevisionFacts> entries;  ///< Oldest first.
  std::map<std::string, PodTemplate> templates;
  PayloadBook payloads;
};

Result<Document> read_root(const Client& client, const Target& target, std::stop_token stop) {
  Document root = Document::of(KEELSON_TRY(client.get(target.resource(), target.key, {}, stop)));
  if (root.owner && root.owner->is_a(shard_groups())) {
    return fail(Code::invalid,
                fmt::format("{} is a shard and moves with its group; use shardgroup/{}",
                            target.text(), root.owner->name));
  }
  return root;
}

Result<Archive> read_archive(const Client& client, const Document& root, std::stop_token stop) {
  std::vector<RevisionFacts> revisions;
  const auto each = [&](const apps::v1::ControllerRevision& revision) -> Result<> {
    if (owner_family(revision) == root.uid) revisions.push_back(RevisionFacts::of(revision));
    return {};
  };
  KEELSON_TRY(client.api<apps::v1::ControllerRevision>(root.key.ns)
                  .list_each({.label_selector = std::string(record_label)}, each, stop));
  Archive archive;
  std::vector<const RevisionFacts*> all;
  for (const RevisionFacts& facts : revisions) {
    all.push_back(&facts);
    if (facts.pod_template) archive.templates[facts.pod_template->id] = *facts.pod_template;
    if (facts.number > 0) archive.entries.push_back(facts);
  }
  archive.payloads = PayloadBook(std::move(all));
  std::ranges::sort(archive.entries, {}, &RevisionFacts::number);
  return archive;
}

Result<const RevisionFacts*> choose(const Archive& archive, const Target& target,
                                    const Version& current, std::int64_t number) {
  // An entry that differs only in which shards there are would change nothing.
  const auto differs = [&](const Version& shards) {
    return current.empty() || std::ranges::any_of(shards, [&](const auto& shard) {
             const auto now = current.find(shard.first);
             return now != current.end() && now->second != shard.second;
           });
  };
  for (auto entry = archive.entries.rbegin(); entry != archive.entries.rend(); ++entry) {
    if (number == 0 ? differs(entry->shards) : entry->number == number) return &*entry;
  }
  return fail(Code::not_found,
              fmt::format("{} has no {}; `keelson rollout history {}` lists them", target.text(),
                          number == 0 ? "earlier revision" : fmt::format("revision {}", number),
                          target.text()));
}

void restore_pod(Json& plan, const PodTemplate& pod) {
  plan["template"] = pod.written;
  plan["signature"] = pod.signature;
  if (pod.signature.empty()) plan.erase("signature");
}

Result<> restore(Json& fields, const Archive& archive, const Version& current,
                 const std::string& key, const std::string& id) {
  // Its payload may be newer than any record.
  if (const auto now = current.find(key); now != current.end() && now->second == id) return {};
  const auto found = archive.templates.find(id);
  if (found == archive.templates.end()) {
    return fail(Code::not_found, fmt::format("the ControllerRevision of template {} is gone; apply "
                                             "the earlier manifest instead",
                                             id));
  }
  const PodTemplate& earlier = found->second;
  restore_pod(fields, earlier);
  fields.erase("volumeClaimTemplates");
  if (!earlier.claims.empty()) fields["volumeClaimTemplates"] = earlier.claims;
  const Json parts = fields.get("gangVersionPlan");
  fields.erase("gangVersionPlan");
  for (const PodTemplate& part : earlier.parts) {
    restore_pod(fields["gangVersionPlan"][part.part] = parts[part.part], part);
  }
  put_payload(fields, archive.payloads.find(key, id));
  return {};
}

Result<> restore_group(Json& spec, const Archive& archive, const Version& current,
                       const Version& version, std::vector<std::string>& notes) {
  Json shards = KEELSON_TRY(shard_templates_of(spec));
  for (const auto& [key, id] : version) {
    if (shards.contains(key)) {
      KEELSON_TRY(restore(shards[key]["shardSpec"], archive, current, key, id));
    } else {
      notes.push_back(fmt::format("shard {} has been removed since, and is not brought back", key));
    }
  }
  for (const auto& [key, shard] : shards.members()) {
    if (version.contains(key)) continue;
    notes.push_back(fmt::format("shard {} has been added since, and keeps its template", key));
  }
  if (spec.get("shardTemplates").empty()) {
    spec["compressedShardTemplates"] = KEELSON_TRY(compress_field(shards.dump()));
  } else {
    spec["shardTemplates"] = std::move(shards);
  }
  return {};
}

// Conditional on the generation, which unlike the resource version only an edit changes.
Result<> replace_spec(const Client& client, const Target& target, const Document& root, Json spec,
                      std::stop_token stop) {
  const auto operation = [](std::string_view op, std::string_view path, Json value) {
    return Json::object({{"op", op}, {"path", path}, {"value", std::move(value)}});
  };
  Json patch = Json::array({operation("test", "/metadata/uid", root.uid),
                            operation("test", "/metadata/generation", root.generation),
                            operation("replace", "/spec", std::move(spec))});
  const auto written =
      client.send(Write::patch(target.resource(), target.key, Patch::json(std::move(patch))), stop);
  if (written) return {};
  const auto now = read_root(client, target, stop);
  if (!now || (now->uid == root.uid && now->generation == root.generation)) {
    return fail(written.error());
  }
  return fail(Code::conflict, target.text() + " was edited meanwhile; check it, and try again");
}

}  // namespace

Result<std::vector<Revision>> history(const Client& client, const Target& target,
                                      std::stop_token stop) {
  const Document root = KEELSON_TRY(read_root(client, target, stop));
  const Archive archive = KEELSON_TRY(read_archive(client, root, stop));
  std::vector<Revision> revisions;
  for (const RevisionFacts& entry : archive.entries) {
    std::set<std::string> images;
    std::set<std::string> signatures;
    for (const auto& [key, id] : entry.shards) {
      const auto found = archive.templates.find(id);
      if (found == archive.templates.end()) continue;
      for (const PodTemplate& each : found->second.pods()) {
        for (const Json& container : each.pod["spec"]["containers"].items()) {
          images.emplace(container["image"].string_or());
        }
        if (!each.signature.empty()) signatures.insert(each.signature);
      }
    }
    revisions.push_back({.number = entry.number,
                         .version = version_name(target, entry.shards),
                         .created = entry.created,
                         .images = {images.begin(), images.end()},
                         .cause = entry.cause,
                         .signatures = {signatures.begin(), signatures.end()}});
  }
  if (!revisions.empty()) {
    revisions.back().current =
        archive.entries.back().shards == Spec::of(target, root.spec()).version();
  }
  return revisions;
}

Result<Undone> undo(const Client& client, const Target& target, std::int64_t revision,
                    std::stop_token stop) {
  const Document root = KEELSON_TRY(read_root(client, target, stop));
  const Archive archive = KEELSON_TRY(read_archive(client, root, stop));
  const Spec current = Spec::of(target, root.spec());
  const RevisionFacts& entry = *KEELSON_TRY(choose(archive, target, current.version(), revision));

  Undone undone{.revision = entry.number};
  Json spec = root.spec();
  if (target.kind == Target::Kind::shard_group) {
    KEELSON_TRY(restore_group(spec, archive, current.version(), entry.shards, undone.notes));
  } else if (!entry.shards.empty()) {
    const auto& [key, id] = *entry.shards.begin();
    KEELSON_TRY(restore(spec, archive, current.version(), key, id));
  }
  const Version restored = Spec::of(target, spec).version();
  undone.changed = current.version().empty() || restored != current.version();
  if (!undone.changed) return undone;
  KEELSON_TRY(replace_spec(client, target, root, std::move(spec), stop));

  if (current.paused)
    undone.notes.emplace_back("it is paused, so nothing moves until you resume it");
  const int percent = current.latest_percent.value_or(0);
  if (percent < 100 && restored != version_from(root.status()["ledger"]["versions"][0])) {
    undone.notes.push_back(
        fmt::format("that revision is not the oldest in service, so it gets only a canary's "
                    "share of {}%",
                    percent));
  }
  return undone;
}

Result<bool> set_paused(const Client& client, const Target& target, bool paused,
                        std::stop_token stop) {
  const Document root = KEELSON_TRY(read_root(client, target, stop));
  if (root.spec()["paused"].bool_or() == paused) return false;
  Json patch;
  patch["metadata"]["uid"] = root.uid;
  patch["spec"]["paused"] = paused ? Json(true) : Json();
  KEELSON_TRY(client.send(
      Write::patch(target.resource(), target.key, Patch::merge(std::move(patch))), stop));
  return true;
}

}  // namespace keelson::rollout
