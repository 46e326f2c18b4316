#include "new_pod.h"

#include <algorithm>

#include <fmt/format.h>

#include <keelson/rollout/kinds.h>

#include "names.h"

namespace keelson::rollout {
namespace {

// They come first, so that the user's variables can refer to them, and never replace one.
void add_variable(Json& spec, std::string_view name, std::string_view value) {
  for (const char* list : {"initContainers", "containers"}) {
    if (!spec.contains(list)) continue;
    for (Json& container : spec[list].edit_items()) {
      Json::Items& variables = container["env"].edit_items();
      if (std::ranges::any_of(variables, [&](const Json& each) { return each["name"] == name; })) {
        continue;
      }
      variables.insert(variables.begin(), Json::object({{"name", name}, {"value", value}}));
    }
  }
}

void add_variables(Json& pod, const Identity& identity, const std::string& worker) {
  const Json& labels = pod.get("metadata")["labels"];
  if (labels["app.c2.io/inject-identifier"] == "true") {
    add_variable(pod["spec"], "WORKER_IDENTIFIER_FOR_CARBON",
                 fmt::format("{}:{}:{}", labels["app.hippo.io/cluster-name"].string_or(),
                             identity.ns, worker));
  }
  if (identity.ordinal >= 0) {
    add_variable(pod["spec"], "KEELSON_ORDINAL", std::to_string(identity.ordinal));
  }
  if (!identity.shard.empty()) add_variable(pod["spec"], "KEELSON_SHARD", identity.shard);
}

void add_claims(Json& spec, const Identity& identity, const PodTemplate& part) {
  for (const Json& claim : part.claims.items()) {
    const std::string_view name = claim["metadata"]["name"].string_or();
    Json::Items& volumes = spec["volumes"].edit_items();
    std::erase_if(volumes, [&](const Json& volume) { return volume["name"] == name; });
    Json volume = Json::object({{"name", name}});
    volume["persistentVolumeClaim"]["claimName"] =
        claim_name(name, identity.set, part.part, identity.ordinal);
    volumes.push_back(std::move(volume));
  }
}

// Both are preferences, so that they never keep a pod from running.
void add_placement(Json& spec, const Identity& identity, const PodTemplate& part) {
  if (!identity.set.empty() && !spec.contains("topologySpreadConstraints") &&
      !spec.get("affinity").contains("podAntiAffinity")) {
    Json spread = Json::object({{"maxSkew", 1},
                                {"topologyKey", "kubernetes.io/hostname"},
                                {"whenUnsatisfiable", "ScheduleAnyway"}});
    spread["labelSelector"]["matchLabels"][set_label] = label_value(identity.set);
    if (!part.part.empty()) spread["labelSelector"]["matchLabels"][part_label] = part.part;
    spec["topologySpreadConstraints"].push_back(std::move(spread));
  }
  if (identity.avoid.empty()) return;
  Json term = Json::object({{"weight", 100}});
  term["preference"]["matchFields"].push_back(
      Json::object({{"key", "metadata.name"},
                    {"operator", "NotIn"},
                    {"values", Json::array({identity.avoid})}}));
  Json& terms = spec["affinity"]["nodeAffinity"]["preferredDuringSchedulingIgnoredDuringExecution"];
  terms.push_back(std::move(term));
}

}  // namespace

Json identity_labels(const Identity& identity, const PodTemplate& part) {
  const std::string worker = part_name(identity.worker, part.part);
  Json labels = Json::object({{set_label, label_value(identity.set)},
                              {replica_label, label_value(replica_of_worker(worker))},
                              {worker_label, label_value(worker)},
                              {role_label, identity.backs_up.empty() ? "current" : "backup"}});
  if (!identity.group.empty()) labels[group_label] = label_value(identity.group);
  if (!identity.shard.empty()) labels[shard_label] = label_value(identity.shard);
  if (identity.ordinal >= 0) labels[ordinal_label] = std::to_string(identity.ordinal);
  if (!part.part.empty()) {
    labels[gang_label] = label_value(replica_of_worker(identity.worker));
    labels[part_label] = part.part;
  }
  return labels;
}

Json new_pod(const Identity& identity, const PodTemplate& part, std::string_view worker_uid) {
  const std::string worker = part_name(identity.worker, part.part);
  Json pod = part.pod;
  Json& metadata = pod["metadata"];
  metadata["name"] = pod_name(worker, worker_uid);
  const Json labels = identity_labels(identity, part);
  for (const auto& [key, value] : labels.members()) metadata["labels"][key] = value;
  metadata["labels"][version_label] = part.id;
  metadata["annotations"][pod_version_annotation] = part.id;
  if (const Json& details = identity.details[part.part]; !details.empty()) {
    for (const auto& [field, entries] : details.members()) {
      for (const auto& [key, value] : entries.members()) metadata[field][key] = value;
    }
    metadata["annotations"][details_annotation] = details.dump();
  }

  const Json gate = Json::object({{"conditionType", serving_gate}});
  Json::Items& gates = pod["spec"]["readinessGates"].edit_items();
  if (std::ranges::find(gates, gate) == gates.end()) gates.push_back(gate);
  add_variables(pod, identity, worker);
  add_claims(pod["spec"], identity, part);
  add_placement(pod["spec"], identity, part);
  return pod;
}

}  // namespace keelson::rollout
