#include "inheritance.h"

#include <algorithm>
#include <map>
#include <set>

#include <keelson/core/text.h>
#include <keelson/rollout/kinds.h>

#include "data/payloads.h"
#include "names.h"
#include "spelling.h"

namespace keelson::rollout::takeover {
namespace {

std::string_view label_of(const Json& object, std::string_view name) {
  return object["metadata"]["labels"][name].string_or();
}

std::string_view name_of(const Json& object) { return object["metadata"]["name"].string_or(); }

Json plan_of(const Json& worker) {
  Json plan = payload_of(worker["spec"]);
  for (const char* field : {"template", "signature"}) plan[field] = worker["spec"][field];
  return plan;
}

bool is_unapplied(const Json& worker, std::string_view version) {
  const Json& applied = worker["status"][version];
  return !applied.string_or().empty() && applied != worker["spec"][version];
}

void copy_from_pod(Json& plan, const Json& pod, std::string_view field) {
  for (Json& container : plan["template"]["spec"]["containers"].edit_items()) {
    for (const Json& live : pod["spec"]["containers"].items()) {
      if (live["name"] != container.get("name")) continue;
      // kube-sharding overwrites requests with limits, so only the limits tell.
      if (field == "resources" && live[field]["limits"] == container.get(field)["limits"]) continue;
      container[field] = live[field];
    }
  }
}

bool is_released(const Json& worker) {
  return worker["spec"]["toDelete"].bool_or() || worker["spec"]["releasing"].bool_or() ||
         worker["status"]["toRelease"].bool_or();
}

// `twin` is the other of the replica's `-a` and `-b`, or null.
Fate fate_of(const Json& worker, const Json* twin) {
  if (is_released(worker)) return Fate::released;
  if (is_ours(worker)) return worker["spec"]["reclaim"].bool_or() ? Fate::replaced : Fate::stays;
  if (twin == nullptr || is_ours(*twin)) return Fate::stays;

  // In the middle of a swap both have one role.
  const auto rank = [](const Json& of) {
    return std::tuple(label_of(of, role_label) != "backup", of["status"]["complete"].bool_or(),
                      name_of(of));
  };
  const bool current = rank(worker) > rank(*twin);
  if (!current && (*twin)["spec"]["toDelete"].bool_or()) return Fate::released;
  if (is_released(*twin)) return Fate::stays;
  // We replace a gang only as a whole, so a backup of one part is of no use.
  if ((current ? worker : *twin)["status"]["complete"].bool_or() || !part_of(worker).empty()) {
    return current ? Fate::stays : Fate::released;
  }
  return current ? Fate::replaced : Fate::stays;
}

std::vector<Heir> replicas_of(const std::vector<Holding>& holdings) {
  std::map<std::string_view, const Json*> workers;
  for (const Holding& each : holdings) workers[name_of(each.worker)] = &each.worker;

  // Those that stay come first, to get the low ordinals.
  std::map<std::pair<Fate, std::string>, Heir> replicas;
  for (const Holding& each : holdings) {
    const auto twin = workers.find(backup_name(name_of(each.worker)));
    const Fate fate = fate_of(each.worker, twin == workers.end() ? nullptr : twin->second);
    const std::string_view gang = label_of(each.worker, gang_label);
    const bool in_gang = !gang.empty() && !part_of(each.worker).empty();
    Heir& heir = replicas[{fate, std::string(in_gang ? gang : name_of(each.worker))}];
    heir.fate = fate;
    heir.members.push_back(&each);
  }
  std::vector<Heir> heirs;
  heirs.reserve(replicas.size());
  for (auto& entry : replicas) heirs.push_back(std::move(entry.second));
  return heirs;
}

void give_ordinals(std::vector<Heir>& heirs) {
  std::set<std::int64_t> taken;
  for (Heir& heir : heirs) {
    for (const Holding* member : heir.members) {
      const auto given = parse_int(label_of(member->pod, ordinal_label));
      if (given && *given >= 0 && taken.insert(*given).second) {
        heir.ordinal = static_cast<int>(*given);
      }
    }
  }
  int next = 0;
  for (Heir& heir : heirs) {
    if (heir.ordinal >= 0 || heir.template_id.empty()) continue;
    while (taken.contains(next)) ++next;
    heir.ordinal = next++;
  }
}

// As a shard's spec would have it. Null if it is unknown.
Json fields_of(const Heir& heir, const std::vector<Holding>& peers, const PodTemplate& wanted,
               const Json& synonym) {
  Json fields = Json::object({{"template", wanted.written}});
  for (const Holding* member : heir.members) {
    Json plan = running_plan(*member, peers);
    if (plan.is_null()) return {};
    const std::string_view part = part_of(member->worker);
    const PodTemplate* like = wanted.find_part(part);
    const bool known = part.empty() && !synonym.is_null() && plan.get("template") == synonym;
    plan["template"] =
        known ? wanted.written : respelled(plan.get("template"), (like ? *like : wanted).written);
    (part.empty() ? fields : fields["gangVersionPlan"][part]) = std::move(plan);
  }
  return fields;
}

}  // namespace

bool is_ours(const Json& worker) { return label_of(worker, manager_label) == manager_name; }

std::string_view part_of(const Json& worker) {
  return worker["metadata"]["annotations"][part_label].string_or(label_of(worker, part_label));
}

Json running_plan(const Holding& holding, const std::vector<Holding>& peers) {
  const Json& worker = holding.worker;
  Json plan = plan_of(worker);
  if (holding.pod.is_null()) return plan;
  if (is_unapplied(worker, "version")) {
    const auto earlier = std::ranges::find_if(peers, [&](const Holding& peer) {
      return peer.worker["spec"]["version"] == worker["status"]["version"] &&
             part_of(peer.worker) == part_of(worker);
    });
    if (earlier != peers.end()) plan = plan_of(earlier->worker);
    copy_from_pod(plan, holding.pod, "image");
  }
  if (is_unapplied(worker, "resVersion")) copy_from_pod(plan, holding.pod, "resources");
  // The server refused to give the pod its worker's plan, for a reason that we haven't found.
  if (worker["status"]["internalReclaim"].bool_or() && plan == plan_of(worker)) return {};
  return plan;
}

std::vector<Heir> heirs_of(const std::vector<Holding>& holdings, const PodTemplate& wanted,
                           const Json& synonym) {
  std::vector<Heir> heirs = replicas_of(holdings);
  for (Heir& heir : heirs) {
    bool has_pods = false;
    for (const Holding* member : heir.members) {
      has_pods = has_pods || !member->pod.is_null();
      if (heir.template_id.empty()) heir.template_id = label_of(member->pod, version_label);
    }
    if (!has_pods || !heir.template_id.empty()) continue;
    const Json fields = fields_of(heir, holdings, wanted, synonym);
    heir.template_id = unknown_template;
    if (fields.is_null()) continue;
    PodTemplate own = PodTemplate::of_plan(fields, wanted.selector_labels);
    heir.template_id = own.id;
    if (own.id == wanted.id) continue;
    heir.older = std::move(own);
    heir.payload = payload_of(fields);
  }
  give_ordinals(heirs);
  return heirs;
}

}  // namespace keelson::rollout::takeover
