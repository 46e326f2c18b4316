#include "compose/reading.h"

#include <algorithm>

#include <keelson/core/clock.h>
#include <keelson/core/hash.h>
#include <keelson/scheduler/manifest.h>

#include "compose/labels.h"
#include "compose/render.h"

namespace keelson::scheduler::compose {
namespace {

// For what has no record. Its containers come and go, but its project's network stays.
Metadata derived_metadata(const Inventory& inventory, Kind kind, const Key& key,
                          const std::vector<const PodGroup*>& pods) {
  const Json* network = inventory.network_of(key.ns);
  const std::string lineage = network != nullptr ? text_of((*network)["Id"]) : key.ns;
  Metadata metadata{.name = key.name,
                    .ns = key.ns,
                    .uid = short_hash(lineage + std::string(info(kind).name) + key.name, 13)};
  for (const PodGroup* pod : pods) {
    const Time made(std::chrono::seconds(pod->first()["Created"].int_or()));
    metadata.created = std::min(metadata.created.value_or(made), made);
  }
  return metadata;
}

Workload::Status workload_status(const Json& manifest, const std::vector<const PodGroup*>& pods) {
  const Json& spec = manifest["spec"];
  const auto wanted = static_cast<std::int32_t>(spec["replicas"].int_or(1));
  // A list doesn't say when a container became ready, only when it was made.
  const Time settled =
      Clock::system().wall() - std::chrono::seconds(spec["minReadySeconds"].int_or());
  const bool foreign = all_foreign(pods);
  Workload::Status status{.replicas = static_cast<std::int32_t>(pods.size()),
                          .fully_labeled = static_cast<std::int32_t>(pods.size()),
                          .desired = 1,
                          .update_revision = foreign ? "" : revision_of(manifest),
                          .observed_generation = manifest["metadata"]["generation"].int_or()};
  status.current_revision = status.update_revision;
  for (const PodGroup* pod : pods) {
    const std::string revision = label_of(pod->first(), label::revision);
    const bool ready = is_serving(*pod);
    const bool old_enough = spec["minReadySeconds"].int_or() == 0 ||
                            Time(std::chrono::seconds(pod->first()["Created"].int_or())) <= settled;
    status.ready += ready ? 1 : 0;
    status.available += ready && old_enough ? 1 : 0;
    status.updated += revision == status.update_revision ? 1 : 0;
    if (revision != status.update_revision) status.current_revision = revision;
  }
  status.current = status.replicas - (status.updated < status.replicas ? status.updated : 0);
  status.unavailable = std::max(wanted - status.available, 0);
  status.conditions = {{"Available", status.unavailable == 0 ? "True" : "False"}};
  if (status.replicas < wanted) {
    status.conditions[0].message = "replicas are missing, and only another apply makes them";
  }
  return status;
}

Result<Json> workload_manifest(const Inventory& inventory, Kind kind, const Key& key,
                               const Inspected* details) {
  const std::vector<const PodGroup*> pods = inventory.pods_of(kind, key);
  const Record* record = inventory.records.find(kind, key);
  Json manifest = record != nullptr ? record->manifest : Json();
  // What Compose made, Compose may have changed.
  if (record == nullptr || all_foreign(pods)) {
    const PodGroup& newest = newest_of(pods);
    Pod pod = KEELSON_TRY(source_of(newest, details));
    Workload seen{.kind = kind,
                  .metadata = derived_metadata(inventory, kind, key, pods),
                  .replicas = static_cast<std::int32_t>(pods.size()),
                  .selector = pod.metadata.labels,
                  .pod_template = {.labels = pod.metadata.labels,
                                   .annotations = std::move(pod.metadata.annotations),
                                   .spec = std::move(pod.spec)}};
    seen.metadata.labels = std::move(pod.metadata.labels);
    if (newest.of_compose()) seen.selector = {{std::string(label::service), key.name}};
    Json derived = to_manifest(seen);
    if (record == nullptr) {
      manifest = std::move(derived);
    } else {
      for (const char* field : {"replicas", "selector", "template"}) {
        manifest["spec"][field] = derived["spec"][field];
      }
    }
    if (newest.foreign && details == nullptr) {
      manifest["metadata"]["annotations"][summary_annotation] = "true";
    }
  }
  const Workload observed{.kind = kind, .status = workload_status(manifest, pods)};
  manifest["status"] = to_manifest(observed).get("status");
  return manifest;
}

Result<Json> pod_manifest(const Inventory& inventory, const PodGroup& group,
                          const std::string& node, const Inspected* details) {
  Pod pod = KEELSON_TRY(pod_of(group, node, details));
  if (const Kind kind = group.identity.kind; kind != Kind::pod) {
    const Key owner{group.identity.project, group.identity.owner};
    const Record* record = inventory.records.find(kind, owner);
    pod.metadata.owners = {{std::string(info(kind).api_version), std::string(info(kind).name),
                            owner.name,
                            record != nullptr ? text_of(record->manifest["metadata"]["uid"])
                                              : derived_metadata(inventory, kind, owner, {}).uid,
                            true}};
  }
  if (group.foreign && details == nullptr) {
    pod.metadata.annotations.emplace(summary_annotation, "true");
  }
  return to_manifest(pod);
}

Result<Json> namespace_manifest(const Inventory& inventory, const std::string& name) {
  Namespace project;
  if (const Json* network = inventory.network_of(name)) {
    KEELSON_TRY(check_format(*network));
    const auto stored = Json::parse(label_of(*network, label::object));
    if (stored) project = KEELSON_TRY(from_manifest<Namespace>(*stored));
    // The network of `default` is made when it is first needed, which is no change.
    if (name != "default") {
      project.metadata.uid = text_of((*network)["Id"]);
      project.metadata.created = parse_time((*network)["Created"].string_or()).value_or(Time());
    }
  }
  if (project.metadata.uid.empty()) project.metadata.uid = short_hash(name, 13);
  project.metadata.name = name;
  project.phase = "Active";
  return to_manifest(project);
}

Result<Json> service_manifest(const Inventory& inventory, const Key& key) {
  const std::vector<const PodGroup*> pods = inventory.pods_of(Kind::deployment, key);
  const Pod pod = KEELSON_TRY(source_of(newest_of(pods), nullptr));
  Service service = implied_service(pods);
  service.metadata = derived_metadata(inventory, Kind::service, key, pods);
  service.metadata.labels = pod.metadata.labels;
  service.metadata.annotations = pod.metadata.annotations;
  return to_manifest(service);
}

}  // namespace

Node node_of(const Json& system) {
  const std::string machine = text_of(system["Architecture"]);
  const std::string arch = machine == "aarch64" ? "arm64" : machine;
  Node node{.metadata = {.name = text_of(system["Name"]), .uid = text_of(system["ID"])}};
  node.metadata.labels = {{"kubernetes.io/hostname", node.metadata.name},
                          {"kubernetes.io/os", text_of(system["OSType"])},
                          {"kubernetes.io/arch", arch == "x86_64" ? "amd64" : arch}};
  for (const Json& pair : system["Labels"].items()) {
    const std::string_view text = pair.string_or();
    const std::size_t equals = std::min(text.find('='), text.size());
    node.metadata.labels.emplace(text.substr(0, equals),
                                 text.substr(std::min(equals + 1, text.size())));
  }
  node.status.capacity = {system["NCPU"].int_or() * 1000, system["MemTotal"].int_or()};
  node.status.allocatable = node.status.capacity;
  node.status.phase = "Running";
  node.status.conditions = {{"Ready", "True"}};
  node.status.addresses = {{"Hostname", node.metadata.name}};
  node.status.version = text_of(system["ServerVersion"]);
  return node;
}

const PodGroup& newest_of(const std::vector<const PodGroup*>& pods) {
  return *std::ranges::max(pods, {},
                           [](const PodGroup* pod) { return pod->first()["Created"].int_or(); });
}

bool all_foreign(const std::vector<const PodGroup*>& pods) {
  return !pods.empty() && std::ranges::all_of(pods, &PodGroup::foreign);
}

std::set<Key> keys_of(const Inventory& inventory, Kind kind) {
  std::set<Key> keys;
  if (kind == Kind::ns) {
    for (const std::string& name : inventory.projects()) keys.insert({{}, name});
  }
  for (const auto& [identity, pod] : inventory.pods) {
    const bool implies_service = identity.kind == Kind::deployment && pod.of_compose();
    if (kind == Kind::pod) {
      keys.insert({identity.project, identity.pod_name()});
    } else if (kind == identity.kind || (kind == Kind::service && implies_service)) {
      keys.insert({identity.project, identity.owner});
    }
  }
  for (const auto& [which, record] : inventory.records.current) {
    if (which.first == kind) keys.insert(which.second);
  }
  return keys;
}

Result<Json> manifest_of(const Inventory& inventory, Kind kind, const Key& key,
                         const std::string& node, const Inspected* details) {
  if (kind == Kind::ns) return namespace_manifest(inventory, key.name);
  if (kind == Kind::pod) return pod_manifest(inventory, *inventory.find_pod(key), node, details);
  if (info(kind).workload) return workload_manifest(inventory, kind, key, details);
  if (const Record* record = inventory.records.find(kind, key)) return record->manifest;
  return service_manifest(inventory, key);
}

Result<Json> read_in_full(Engine& engine, const Inventory& inventory, Kind kind, const Key& key,
                          const std::string& node, const Call& call) {
  if (!keys_of(inventory, kind).contains(key)) return fail(Code::not_found, "not found");
  Json manifest = KEELSON_TRY(manifest_of(inventory, kind, key, node));
  const std::string version = short_hash(manifest.dump());
  const PodGroup* group = kind == Kind::pod ? inventory.find_pod(key) : nullptr;
  if (info(kind).workload && manifest.get("metadata")["annotations"].contains(summary_annotation)) {
    group = &newest_of(inventory.pods_of(kind, key));
  }
  if (group != nullptr) {
    const auto details = inspect_container(engine, group->first()["Id"], call);
    // If the container has just gone, the summary is the last that is known.
    if (!details && details.error().code != Code::not_found) return fail(details.error());
    if (details) manifest = KEELSON_TRY(manifest_of(inventory, kind, key, node, &*details));
  }
  manifest["metadata"]["resourceVersion"] = version;
  return manifest;
}

}  // namespace keelson::scheduler::compose
