#include "writes.h"

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "change.h"
#include "disruption/disruption.h"
#include "names.h"
#include "survey.h"

namespace keelson::rollout::writes {
namespace {

const Resource& pods() { return core::v1::Pod::resource(); }

const Resource& claims() { return core::v1::PersistentVolumeClaim::resource(); }

Json reference_to(const Resource& resource, const Stamp& owner) {
  return Json::object({{"apiVersion", resource.api_version()},
                       {"kind", resource.kind},
                       {"name", owner.key.name},
                       {"uid", owner.uid}});
}

const Resource& resource_of(const Document& root) {
  return root.json["kind"] == shard_groups().kind ? shard_groups() : rolling_sets();
}

Json worker_plan(const PodTemplate& pod_template) {
  return Json::object({{"version", pod_template.id},
                       {"template", pod_template.pod},
                       {"signature", pod_template.signature}});
}

// `set` is what exists, or null. What others have added to its metadata stays.
Json set_of(const Document& group, const ShardSpec& shard, const Document* set) {
  Json object = set != nullptr ? set->json : Json();
  Json& metadata = object["metadata"];
  metadata["name"] = shard.set_name;
  for (const auto& [field, entries] : shard.set_metadata.members()) {
    for (const auto& [key, value] : entries.members()) metadata[field][key] = value;
  }
  metadata["labels"][group_label] = label_value(group.key.name);
  metadata["annotations"][applied_annotation] = shard.hash;
  metadata["annotations"][group_replicas_annotation] =
      shard.replicas ? std::to_string(*shard.replicas) : "";
  if (set == nullptr || set->owner_uid.empty()) {
    metadata["ownerReferences"].push_back(owned_by(shard_groups(), group).items().front());
  }
  if (set == nullptr) metadata["finalizers"].push_back(drain_finalizer);
  object["spec"] = shard.set_spec;
  object["spec"]["replicas"] = size_of(shard, set);
  return object;
}

}  // namespace

Json owned_by(const Resource& resource, const Stamp& owner) {
  Json reference = reference_to(resource, owner);
  reference["controller"] = reference["blockOwnerDeletion"] = true;
  return Json::array({std::move(reference)});
}

Json if_unchanged(const Stamp& object) {
  Json patch;
  patch["metadata"]["resourceVersion"] = std::to_string(object.version);
  return patch;
}

Json put(std::string_view path, Json value) {
  return Json::object({{"op", "add"}, {"path", path}, {"value", std::move(value)}});
}

Write create_set(const Document& group, const ShardSpec& shard) {
  return Write::create(rolling_sets(), group.key.ns, set_of(group, shard, nullptr));
}

Write update_set(const Document& group, const ShardSpec& shard, const Document& set) {
  return Write::replace(rolling_sets(), group.key.ns, set_of(group, shard, &set));
}

Write replace_status(const Resource& resource, const Stamp& object, Json status) {
  return Write::patch(
      resource, object.key,
      Patch::json(Json::array({put("/metadata/resourceVersion", std::to_string(object.version)),
                               put("/status", std::move(status))})),
      {.subresource = "status"});
}

Write try_pod(const Document& root, const ShardSpec& shard, const PodTemplate* part) {
  const PodTemplate& tried = part != nullptr ? *part : shard.pod_template.pods().front();
  const Identity identity{.ns = root.key.ns,
                          .group = shard.hash.empty() ? "" : root.key.name,
                          .set = shard.set_name,
                          .shard = shard.key,
                          .worker = worker_name(shard.set_name, 0),
                          .ordinal = 0,
                          .details = Json::object({{tried.part, tried.details}})};
  return Write::create(pods(), root.key.ns, new_pod(identity, tried, "test"),
                       {.dry_run = true, .validation = WriteOptions::Validation::strict});
}

Write store_record(const Document& root, std::string_view kind, std::string_view identity,
                   std::int64_t number, Json data) {
  Json revision = Json::object({{"revision", number}, {"data", std::move(data)}});
  revision["metadata"] = Json::object(
      {{"name", fmt::format("{}-{}-{}", root.key.name, short_hash(root.uid, 5), identity)},
       {"labels", Json::object({{record_label, kind}})},
       {"ownerReferences", owned_by(resource_of(root), root)}});
  return Write::create(apps::v1::ControllerRevision::resource(), root.key.ns, std::move(revision));
}

Write store_template(const Document& root, const PodTemplate& pod_template) {
  return store_record(root, "template", pod_template.id, 0, pod_template.record());
}

Write store_history(const Document& root, std::int64_t number, const Version& version) {
  Json data = Json::object({{"format", 1}, {"shards", version_json(version)}});
  const std::string_view cause = root.annotation("kubernetes.io/change-cause");
  if (!cause.empty()) data["cause"] = truncate(cause, 1024);
  return store_record(root, "history", std::to_string(number), number, std::move(data));
}

Write create_worker(const Document& set, const Identity& identity, const PodTemplate& pod_template,
                    std::string_view backed_up_uid) {
  Json worker = Json::object({{"spec", worker_plan(pod_template)}});
  if (!identity.backs_up.empty()) {
    worker["spec"]["backupOfPod"] =
        Json::object({{"name", identity.backs_up}, {"uid", backed_up_uid}});
  }
  Json& metadata = worker["metadata"];
  metadata["name"] = part_name(identity.worker, pod_template.part);
  metadata["ownerReferences"] = owned_by(rolling_sets(), set);
  metadata["labels"] = identity_labels(identity, pod_template);
  metadata["labels"][manager_label] = manager_name;
  return Write::create(worker_nodes(), set.key.ns, std::move(worker));
}

Write update_worker(const WorkerFacts& worker, const PodTemplate& pod_template) {
  Json operations = Json::array({put("/metadata/resourceVersion", std::to_string(worker.version))});
  // Without these the server tracks no fields of it, which makes each write a third cheaper.
  operations.push_back(put("/metadata/managedFields", Json::array({Json::object()})));
  const Json plan = worker_plan(pod_template);
  for (const auto& [field, value] : plan.members())
    operations.push_back(put("/spec/" + field, value));
  return Write::patch(worker_nodes(), worker.key, Patch::json(std::move(operations)));
}

Write adopt_worker(const Document& set, const WorkerFacts& worker) {
  Json patch = if_unchanged(worker);
  patch["metadata"]["ownerReferences"] = owned_by(rolling_sets(), set);
  return Write::patch(worker_nodes(), worker.key, Patch::merge(std::move(patch)));
}

Write promote(const Resource& resource, const Stamp& object) {
  Json patch = if_unchanged(object);
  patch["metadata"]["labels"][role_label] = "current";
  return Write::patch(resource, object.key, Patch::merge(std::move(patch)));
}

Write create_pod(const WorkerFacts& worker, Json manifest) {
  manifest["metadata"]["ownerReferences"] = owned_by(worker_nodes(), worker);
  return Write::create(pods(), worker.key.ns, std::move(manifest));
}

Write set_gate(const PodFacts& pod, Gate gate, Time now) {
  const bool routed = gate == Gate::serving || gate == Gate::updating;
  std::string_view reason = routed ? "Serving" : "Draining";
  if (gate == Gate::offline) reason = "Offline";
  if (gate == Gate::updating) reason = "Updating";
  Json patch = if_unchanged(pod);
  // Only with the gate open does the record of a restart go, so the two change in one write.
  if (gate == Gate::serving || gate == Gate::offline) {
    patch["metadata"]["annotations"][restart_annotation] = nullptr;
  }
  patch["status"]["conditions"].push_back(Json::object({{"type", serving_gate},
                                                        {"status", routed ? "True" : "False"},
                                                        {"reason", reason},
                                                        {"lastTransitionTime", format_time(now)}}));
  return Write::patch(pods(), pod.key, Patch::strategic(std::move(patch)),
                      {.subresource = "status"});
}

Write update_pod(const PodFacts& pod, const PodTemplate& from, const PodTemplate& to, Time now) {
  const Change change = change_between(from, to);
  Json patch = Json::object({{"metadata", change.metadata}});
  for (const auto& [name, image] : change.images.members()) {
    patch["spec"]["containers"].push_back(Json::object({{"name", name}, {"image", image}}));
  }
  Json& metadata = patch["metadata"];
  metadata["resourceVersion"] = std::to_string(pod.version);
  metadata["labels"][version_label] = to.id;
  metadata["annotations"][pod_version_annotation] = to.id;
  metadata["annotations"][restart_annotation] =
      pod.restart->annotation(change.images, now, change.amounts);
  return Write::patch(pods(), pod.key, Patch::strategic(std::move(patch)));
}

Write resize_pod(const PodFacts& pod) {
  Json patch = if_unchanged(pod);
  for (const auto& [name, amounts] : pod.restart->resources.members()) {
    patch["spec"]["containers"].push_back(Json::object({{"name", name}, {"resources", amounts}}));
  }
  return Write::patch(pods(), pod.key, Patch::strategic(std::move(patch)),
                      {.subresource = "resize"});
}

Write set_details(const PodFacts& pod, const Json& details) {
  Json metadata = metadata_change(Json::parse(pod.details).value_or(Json()), details);
  metadata["resourceVersion"] = std::to_string(pod.version);
  metadata["annotations"][details_annotation] = details.empty() ? Json() : Json(details.dump());
  return Write::patch(pods(), pod.key,
                      Patch::merge(Json::object({{"metadata", std::move(metadata)}})));
}

Write fence_pod(const PodFacts& pod) {
  Json patch = if_unchanged(pod);
  patch["metadata"]["annotations"][fence_annotation] = std::to_string(pod.version);
  return Write::patch(pods(), pod.key, Patch::merge(std::move(patch)));
}

Write create_claim(const Document& set, const std::string& name, const Json& claim_template,
                   int ordinal, bool owned) {
  Json claim = Json::object({{"spec", claim_template["spec"]}});
  Json& metadata = claim["metadata"];
  for (const char* field : {"labels", "annotations"}) {
    if (const Json& given = claim_template["metadata"][field]; !given.empty())
      metadata[field] = given;
  }
  metadata["name"] = name;
  metadata["labels"][set_label] = label_value(set.key.name);
  metadata["labels"][ordinal_label] = std::to_string(ordinal);
  if (owned) metadata["ownerReferences"].push_back(reference_to(rolling_sets(), set));
  return Write::create(claims(), set.key.ns, std::move(claim));
}

Write own_claim(const Document& set, const ClaimFacts& claim, bool owned) {
  Json patch = if_unchanged(claim);
  Json& owners = patch["metadata"]["ownerReferences"];
  if (!claim.set_uid.empty()) {
    owners.push_back(Json::object({{"$patch", "delete"}, {"uid", claim.set_uid}}));
  }
  if (owned) owners.push_back(reference_to(rolling_sets(), set));
  return Write::patch(claims(), claim.key, Patch::strategic(std::move(patch)));
}

Write delete_unchanged(const Resource& resource, const Stamp& object) {
  return Write::remove(resource, object.key,
                       {.uid = object.uid, .resource_version = std::to_string(object.version)});
}

Write delete_by_uid(const Resource& resource, const Stamp& object, Propagation propagation) {
  return Write::remove(resource, object.key, {.uid = object.uid, .propagation = propagation});
}

}  // namespace keelson::rollout::writes
