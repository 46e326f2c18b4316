#include "pod_template.h"

#include <array>
#include <span>

#include <keelson/core/hash.h>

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

}  // namespace

PodTemplate PodTemplate::of(Json written, Json selector_labels, std::string signature) {
  PodTemplate result{.written = std::move(written),
                     .selector_labels = std::move(selector_labels),
                     .signature = std::move(signature)};
  drop_nulls(result.written);

  Json metadata = Json::object();
  for (const char* field : {"labels", "annotations", "finalizers"}) {
    const Json& value = result.written.get("metadata")[field];
    if (!value.empty()) metadata[field] = value;
  }
  for (const auto& [key, value] : result.selector_labels.members()) {
    if (!metadata.get("labels").contains(key)) metadata["labels"][key] = value;
  }
  Json spec = result.written.get("spec");
  take_out(spec, pod_extras, result.extras);
  for (Json& container : spec["containers"].edit_items()) {
    take_out(container, container_extras, result.extras);
  }
  result.pod = Json::object({{"metadata", std::move(metadata)}, {"spec", std::move(spec)}});
  result.id = short_hash(Json::array({result.pod, result.signature}).dump());

  // An init container has run already, and would not run again with a new image.
  Json without_images = result.pod;
  for (Json& container : without_images["spec"]["containers"].edit_items()) {
    container.erase("image");
  }
  result.shape = hash64(without_images.dump());
  return result;
}

Json PodTemplate::record() const {
  Json data = Json::object({{"format", 1}, {"id", id}, {"template", written}});
  if (!selector_labels.empty()) data["selectorLabels"] = selector_labels;
  if (!signature.empty()) data["signature"] = signature;
  return data;
}

PodTemplate PodTemplate::from_record(const Json& record) {
  PodTemplate result = of(record["template"], record["selectorLabels"],
                          std::string(record["signature"].string_or()));
  result.id = record["id"].string_or();
  return result;
}

}  // namespace keelson::rollout
