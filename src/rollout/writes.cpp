#include "writes.h"

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "names.h"
#include "survey.h"

namespace keelson::rollout::writes {
namespace {

const Resource& pods() { return core::v1::Pod::resource(); }

Json owned_by(const Json& api_version, const Json& kind, const Stamp& owner) {
  return Json::array({Json::object({{"apiVersion", api_version},
                                    {"kind", kind},
                                    {"name", owner.key.name},
                                    {"uid", owner.uid},
                                    {"controller", true},
                                    {"blockOwnerDeletion", true}})});
}

Json owned_by(const Document& owner) {
  return owned_by(owner.json["apiVersion"], owner.json["kind"], owner);
}

Json if_unchanged(const Stamp& object) {
  Json patch;
  patch["metadata"]["resourceVersion"] = std::to_string(object.version);
  return patch;
}

Json put(std::string_view path, Json value) {
  return Json::object({{"op", "add"}, {"path", path}, {"value", std::move(value)}});
}

void label_as_worker(Json& labels, std::string_view group, std::string_view worker) {
  if (!group.empty()) labels[group_label] = label_value(group);
  labels[set_label] = label_value(set_of_worker(worker));
  labels[replica_label] = label_value(replica_of_worker(worker));
  labels[worker_label] = label_value(worker);
  labels[role_label] = "current";
}

std::string_view group_of(const Document& set) {
  return set.owner && set.owner->is_a(shard_groups()) ? set.owner->name : std::string_view();
}

void mark_version(Json& metadata, const PodTemplate& pod_template) {
  metadata["labels"][version_label] = pod_template.id;
  metadata["annotations"][pod_version_annotation] = pod_template.id;
}

Json pod_of(const PodTemplate& pod_template, std::string_view group, std::string_view worker,
            std::string_view worker_uid) {
  Json pod = pod_template.pod;
  pod["metadata"]["name"] = pod_name(worker, worker_uid);
  label_as_worker(pod["metadata"]["labels"], group, worker);
  mark_version(pod["metadata"], pod_template);
  const Json gate = Json::object({{"conditionType", serving_gate}});
  Json::Items& gates = pod["spec"]["readinessGates"].edit_items();
  if (std::ranges::find(gates, gate) == gates.end()) gates.push_back(gate);
  return pod;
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
    metadata["ownerReferences"].push_back(owned_by(group).items().front());
  }
  object["spec"] = shard.set_spec;
  object["spec"]["replicas"] = size_of(shard, set);
  return object;
}

// The name follows from the content and from the root's UID, so that a second attempt makes no
// second copy, and a new root of the same name doesn't wait for the old one's to be collected.
Write store_record(const Document& root, std::string_view kind, std::string_view identity,
                   std::int64_t number, Json data) {
  Json revision = Json::object({{"revision", number}, {"data", std::move(data)}});
  revision["metadata"] = Json::object(
      {{"name", fmt::format("{}-{}-{}", root.key.name, short_hash(root.uid, 5), identity)},
       {"labels", Json::object({{record_label, kind}})},
       {"ownerReferences", owned_by(root)}});
  return Write::create(apps::v1::ControllerRevision::resource(), root.key.ns, std::move(revision));
}

}  // namespace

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

Write try_pod(const Document& root, const ShardSpec& shard) {
  const std::string_view group = shard.hash.empty() ? std::string_view() : root.key.name;
  return Write::create(pods(), root.key.ns,
                       pod_of(shard.pod_template, group, worker_name(shard.set_name, 0), "test"),
                       {.dry_run = true, .validation = WriteOptions::Validation::strict});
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

Write create_worker(const Document& set, const std::string& name, const PodTemplate& pod_template) {
  Json worker = Json::object({{"spec", worker_plan(pod_template)}});
  Json& metadata = worker["metadata"];
  metadata["name"] = name;
  metadata["ownerReferences"] = owned_by(set);
  label_as_worker(metadata["labels"], group_of(set), name);
  metadata["labels"][manager_label] = manager_name;
  return Write::create(worker_nodes(), set.key.ns, std::move(worker));
}

Write update_worker(const WorkerFacts& worker, const PodTemplate& pod_template) {
  Json operations = Json::array({put("/metadata/resourceVersion", std::to_string(worker.version))});
  const Json plan = worker_plan(pod_template);
  for (const auto& [field, value] : plan.members())
    operations.push_back(put("/spec/" + field, value));
  return Write::patch(worker_nodes(), worker.key, Patch::json(std::move(operations)));
}

Write adopt_worker(const Document& set, const WorkerFacts& worker) {
  Json patch = if_unchanged(worker);
  patch["metadata"]["ownerReferences"] = owned_by(set);
  return Write::patch(worker_nodes(), worker.key, Patch::merge(std::move(patch)));
}

Write create_pod(const Document& set, const WorkerFacts& worker, const PodTemplate& pod_template) {
  Json pod = pod_of(pod_template, group_of(set), worker.key.name, worker.uid);
  pod["metadata"]["ownerReferences"] =
      owned_by(worker_nodes().api_version(), worker_nodes().kind, worker);
  return Write::create(pods(), set.key.ns, std::move(pod));
}

Write set_gate(const PodFacts& pod, bool open, Time now) {
  Json patch = if_unchanged(pod);
  // Only with the gate open does the record of a restart go, so the two change in one write.
  if (open) patch["metadata"]["annotations"][restart_annotation] = nullptr;
  patch["status"]["conditions"].push_back(Json::object({{"type", serving_gate},
                                                        {"status", open ? "True" : "False"},
                                                        {"reason", open ? "Serving" : "Draining"},
                                                        {"lastTransitionTime", format_time(now)}}));
  return Write::patch(pods(), pod.key, Patch::strategic(std::move(patch)),
                      {.subresource = "status"});
}

Write update_pod(const PodFacts& pod, const PodTemplate& from, const PodTemplate& to, Time now) {
  Json patch = if_unchanged(pod);
  Json images;
  // Compared with the old template and not with the pod, whose images a webhook may have rewritten.
  const Json& containers = to.pod["spec"]["containers"];
  for (std::size_t index = 0; index < containers.size(); ++index) {
    const Json& container = containers[index];
    if (container["image"] == from.pod["spec"]["containers"][index]["image"]) continue;
    images[container["name"].string_or()] = container["image"];
    patch["spec"]["containers"].push_back(
        Json::object({{"name", container["name"]}, {"image", container["image"]}}));
  }
  mark_version(patch["metadata"], to);
  patch["metadata"]["annotations"][restart_annotation] = pod.restart->annotation(images, now);
  return Write::patch(pods(), pod.key, Patch::strategic(std::move(patch)));
}

Write fence_pod(const PodFacts& pod) {
  Json patch = if_unchanged(pod);
  patch["metadata"]["annotations"][fence_annotation] = std::to_string(pod.version);
  return Write::patch(pods(), pod.key, Patch::merge(std::move(patch)));
}

Write delete_unchanged(const Resource& resource, const Stamp& object) {
  return Write::remove(resource, object.key,
                       {.uid = object.uid, .resource_version = std::to_string(object.version)});
}

Write delete_by_uid(const Resource& resource, const Stamp& object, Propagation propagation) {
  return Write::remove(resource, object.key, {.uid = object.uid, .propagation = propagation});
}

}  // namespace keelson::rollout::writes
