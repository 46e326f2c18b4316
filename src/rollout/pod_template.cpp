#include "pod_template.h"

#include <algorithm>
#include <array>
#include <span>

#include <keelson/core/hash.h>

#include "change.h"
#include "names.h"

namespace keelson::rollout {
namespace {

constexpr std::array pod_extras{"containerModel",   "cpuShareNum",         "cpusetMode",
                                "hippoVolumes",     "needHippoMounts",     "packageInfos",
                                "predictDelayTime", "restartWithoutRemove"};
constexpr std::array container_extras{"HostConfig", "Labels",  "PreDeployImage",
                                      "alias",      "configs", "devices"};

// The server drops some nulls and keeps others, depending on how the object was written.
void drop_nulls(Json& value) {
  if (value.is_array()) {
    for (Json& item : value.edit_items()) drop_nulls(item);
  } else if (value.is_object()) {
    std::erase_if(value.edit_members(), [](const auto& member) { return member.second.is_null(); });
    for (auto& member : value.edit_members()) drop_nulls(member.second);
  }
}

void take_out(Json& object, std::span<const char* const> fields, std::vector<std::string>& taken) {
  for (const char* field : fields) {
    if (object.erase(field)) taken.emplace_back(field);
  }
}

void read_pod(PodTemplate& result) {
  drop_nulls(result.written);
  Json metadata = Json::object();
  const Json& written = result.written.get("metadata");
  for (const char* field : {"labels", "annotations"}) {
    for (const auto& [key, value] : written[field].members()) {
      (key.starts_with(detail_prefix) ? result.details : metadata)[field][key] = value;
    }
  }
  if (!written["finalizers"].empty()) metadata["finalizers"] = written["finalizers"];
  for (const auto& [key, value] : result.selector_labels.members()) {
    if (!metadata.get("labels").contains(key)) metadata["labels"][key] = value;
  }
  Json spec = result.written.get("spec");
  take_out(spec, pod_extras, result.extras);
  for (Json& container : spec["containers"].edit_items()) {
    take_out(container, container_extras, result.extras);
  }
  result.pod = Json::object({{"metadata", std::move(metadata)}, {"spec", std::move(spec)}});

  Json identity = Json::array({result.pod, result.signature});
  for (const Json& claim : result.claims.items()) identity.push_back(claim["metadata"]["name"]);
  result.id = short_hash(identity.dump());
  compute_shapes(result);
}

// A part gets only the claims that it uses.
Json claims_used_by(const Json& written, const Json& claims) {
  Json used;
  for (const Json& claim : claims.items()) {
    bool uses = false;
    for (const char* list : {"initContainers", "containers"}) {
      for (const Json& container : written["spec"][list].items()) {
        for (const char* field : {"volumeMounts", "volumeDevices"}) {
          for (const Json& mount : container[field].items()) {
            uses = uses || mount["name"] == claim["metadata"]["name"];
          }
        }
      }
    }
    if (uses) used.push_back(claim);
  }
  return used;
}

void read_gang(PodTemplate& result, const Json& gang) {
  for (const auto& [name, plan] : gang.members()) {
    PodTemplate& part = result.parts.emplace_back(PodTemplate::of(
        plan["template"], result.selector_labels, std::string(plan["signature"].string_or()),
        claims_used_by(plan["template"], result.claims)));
    part.part = name;
    result.extras.insert(result.extras.end(), part.extras.begin(), part.extras.end());
  }
  std::ranges::stable_partition(result.parts, &PodTemplate::is_main_part);

  Json ids;
  Json shapes;
  Json calm_shapes;
  for (const PodTemplate& part : result.parts) {
    ids[part.part] = part.id;
    shapes.push_back(Json::array({part.part, part.shape}));
    calm_shapes.push_back(Json::array({part.part, part.calm_shape}));
  }
  result.id = short_hash(ids.dump());
  result.shape = hash64(shapes.dump());
  result.calm_shape = hash64(calm_shapes.dump());
  for (PodTemplate& part : result.parts) part.id = result.id;
}

}  // namespace

PodTemplate PodTemplate::of(Json written, Json selector_labels, std::string signature, Json claims,
                            const Json& gang) {
  PodTemplate result{.written = std::move(written),
                     .selector_labels = std::move(selector_labels),
                     .signature = std::move(signature),
                     .claims = std::move(claims)};
  read_pod(result);
  if (!gang.members().empty()) read_gang(result, gang);
  return result;
}

PodTemplate PodTemplate::of_plan(const Json& fields, Json selector_labels) {
  return of(fields["template"], std::move(selector_labels),
            std::string(fields["signature"].string_or()), fields["volumeClaimTemplates"],
            fields["gangVersionPlan"]);
}

const PodTemplate* PodTemplate::find_part(std::string_view name) const {
  const auto found = std::ranges::find(pods(), name, &PodTemplate::part);
  return found == pods().end() ? nullptr : &*found;
}

bool PodTemplate::is_main_part() const {
  const Json& metadata = pod["metadata"];
  return metadata["labels"][main_part_label] == "true" ||
         metadata["annotations"][main_part_label] == "true";
}

Json PodTemplate::record() const {
  Json data = Json::object({{"format", 1}, {"id", id}, {"template", written}});
  if (!selector_labels.empty()) data["selectorLabels"] = selector_labels;
  if (!signature.empty()) data["signature"] = signature;
  if (!claims.empty()) data["volumeClaimTemplates"] = claims;
  for (const PodTemplate& each : parts) {
    data["gangVersionPlan"][each.part] =
        Json::object({{"template", each.written}, {"signature", each.signature}});
  }
  return data;
}

PodTemplate PodTemplate::from_record(const Json& record) {
  PodTemplate result = of_plan(record, record["selectorLabels"]);
  result.id = record["id"].string_or();
  for (PodTemplate& part : result.parts) part.id = result.id;
  return result;
}

}  // namespace keelson::rollout
