#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include <keelson/rollout/pod_merge.h>

// kube-sharding's lists can't tell whose env variable or mount a name is, nor which fields were
// set. So the annotation has one more member, `keelson`, with a record for each container.
// kube-sharding ignores it and drops it, and its lists then stand in.
namespace keelson::rollout {
namespace three_way {
namespace {

constexpr int record_format = 1;
constexpr std::array container_lists{"containers", "initContainers"};
constexpr std::array kept_by_containers{"imagePullPolicy", "terminationMessagePath",
                                        "terminationMessagePolicy"};

using Names = std::set<std::string, std::less<>>;
using NameOf = std::string (*)(const Json& item);
using IsDeclared = std::function<bool(const Json& item)>;

std::string name_of(const Json& item) { return std::string(item["name"].string_or()); }
std::string path_of(const Json& mount) { return std::string(mount["mountPath"].string_or()); }

std::string carbon_toleration(const Json& toleration) {
  const std::string key(toleration["key"].string_or());
  const std::string value(toleration["value"].string_or());
  return key == value ? key : key + value;
}

std::string whole_toleration(const Json& toleration) {
  return std::string(toleration["key"].string_or())
      .append("=")
      .append(toleration["value"].string_or())
      .append(":")
      .append(toleration["effect"].string_or());
}

Names keys_of(const Json& object) {
  Names keys;
  for (const auto& [key, value] : object.members()) {
    if (!value.is_null()) keys.insert(key);
  }
  return keys;
}

Names names_of(const Json& list, NameOf name) {
  Names names;
  for (const Json& item : list.items()) names.insert(name(item));
  return names;
}

Json listed(const Names& names) { return Json::Items(names.begin(), names.end()); }

bool lists(const Json& list, std::string_view name) {
  return std::ranges::any_of(list.items(), [&](const Json& each) { return each == name; });
}

IsDeclared among(const Json& list, NameOf name) {
  return [&list, name](const Json& item) { return lists(list, name(item)); };
}

void set_or_erase(Json& object, std::string_view field, Json value) {
  if (value.empty()) {
    object.erase(field);
  } else {
    object[field] = std::move(value);
  }
}

Json merge_map(const Json& live, const Json& wanted, const Json& declared) {
  Json merged = live;
  for (const Json& key : declared.items()) merged.erase(key.string_or());
  for (const auto& [key, value] : wanted.members()) {
    if (!value.is_null()) merged[key] = value;
  }
  return merged;
}

// Items of one name pair up in their order.
Json merge_list(const Json& live, const Json& wanted, NameOf name, const IsDeclared& declared,
                const std::function<Json(const Json&, const Json&)>& merge_item = {}) {
  std::vector<const Json*> unplaced;
  for (const Json& item : wanted.items()) unplaced.push_back(&item);
  Json merged;
  for (const Json& item : live.items()) {
    const auto match =
        std::ranges::find(unplaced, name(item), [&](const Json* each) { return name(*each); });
    if (match != unplaced.end()) {
      merged.push_back(merge_item ? merge_item(item, **match) : **match);
      unplaced.erase(match);
    } else if (!declared(item)) {
      merged.push_back(item);
    }
  }
  for (const Json* item : unplaced) merged.push_back(*item);
  return merged;
}

Json container_record(const Json& container) {
  return Json::object({{"fields", listed(keys_of(container))},
                       {"env", listed(names_of(container["env"], name_of))},
                       {"mounts", listed(names_of(container["volumeMounts"], path_of))},
                       {"limits", listed(keys_of(container["resources"]["limits"]))},
                       {"requests", listed(keys_of(container["resources"]["requests"]))}});
}

// What kube-sharding's lists say of a container. It replaces what they don't cover.
Json inferred_record(const Json& live, bool init, const Json& keys, const Json& env_keys) {
  Json record = container_record(live);
  Json& mounts = record["mounts"] = Json();
  for (const Json& mount : live["volumeMounts"].items()) {
    if (lists(keys["volumeKeys"], name_of(mount))) mounts.push_back(path_of(mount));
  }
  if (init) return record;
  if (!env_keys.is_null()) record["env"] = env_keys;
  record["limits"] = record["requests"] = keys["resourceKeys"];
  if (!lists(keys["withWorkingDirContainers"], name_of(live))) {
    std::erase(record["fields"].edit_items(), Json("workingDir"));
  }
  return record;
}

Json merge_container(const Json& live, const Json& wanted, const Json& record) {
  Json merged = merge_map(live, wanted, record["fields"]);
  for (const char* field : kept_by_containers) {
    if (!live[field].is_null()) merged[field] = live[field];
  }
  set_or_erase(merged, "env",
               merge_list(live["env"], wanted["env"], name_of, among(record["env"], name_of)));
  set_or_erase(merged, "volumeMounts",
               merge_list(live["volumeMounts"], wanted["volumeMounts"], path_of,
                          among(record["mounts"], path_of)));
  Json resources = wanted["resources"];
  for (const char* field : {"limits", "requests"}) {
    set_or_erase(resources, field,
                 merge_map(live["resources"][field], wanted["resources"][field], record[field]));
  }
  // The server writes `resources: {}`, and a pod that is as wanted must come out unchanged.
  if (resources.empty() && live.contains("resources")) {
    merged["resources"] = Json::object();
  } else {
    set_or_erase(merged, "resources", std::move(resources));
  }
  return merged;
}

Json merge_spec(const Json& live, const Json& wanted, const Json& keys, const Json& env_keys) {
  const Json& own = keys["keelson"];
  const bool exact = own["format"] == record_format;
  Json fields = exact ? own["fields"] : Json();
  if (!keys["schedulerName"].string_or().empty()) fields.push_back("schedulerName");

  Json merged = merge_map(live, wanted, fields);
  set_or_erase(
      merged, "volumes",
      merge_list(live["volumes"], wanted["volumes"], name_of, among(keys["volumeKeys"], name_of)));
  set_or_erase(merged, "tolerations",
               merge_list(live["tolerations"], wanted["tolerations"], whole_toleration,
                          exact ? among(own["tolerations"], whole_toleration)
                                : among(keys["tolerationKeys"], carbon_toleration)));
  for (const std::string_view list : container_lists) {
    const bool init = list != container_lists.front();
    const auto merge_one = [&](const Json& before, const Json& after) {
      return merge_container(before, after,
                             exact ? own["containers"][name_of(before)]
                                   : inferred_record(before, init, keys, env_keys));
    };
    set_or_erase(
        merged, list,
        merge_list(live[list], wanted[list], name_of,
                   among(keys[init ? "initContainerKeys" : "containerKeys"], name_of), merge_one));
  }
  return merged;
}

// Null if the pod has none.
Result<Json> read_annotation(const Json& pod, std::string_view name, Json::Type type) {
  const std::string_view text = pod["metadata"]["annotations"][name].string_or();
  if (text.empty()) return Json();
  Result<Json> value = Json::parse(text);
  if (value && value->type() == type) return value;
  return fail(Code::malformed, "the annotation " + std::string(name) + " is not a JSON " +
                                   (type == Json::Type::array ? "array" : "object") +
                                   "; remove it to change the pod without a merge");
}

}  // namespace
}  // namespace three_way

Json declare_pod(Json pod) {
  using namespace three_way;
  const Json& spec = pod.get("spec");
  Json own =
      Json::object({{"format", record_format},
                    {"fields", listed(keys_of(spec))},
                    {"tolerations", listed(names_of(spec["tolerations"], whole_toleration))}});
  for (const char* list : container_lists) {
    for (const Json& container : spec[list].items()) {
      own["containers"][name_of(container)] = container_record(container);
    }
  }
  Names env;
  Names resources;
  Names with_folder;
  for (const Json& container : spec["containers"].items()) {
    env.merge(names_of(container["env"], name_of));
    resources.merge(keys_of(container["resources"]["limits"]));
    resources.merge(keys_of(container["resources"]["requests"]));
    if (!container["workingDir"].string_or().empty()) with_folder.insert(name_of(container));
  }

  Json& annotations = pod["metadata"]["annotations"];
  annotations.erase(declared_keys_annotation);
  annotations[declared_env_annotation] = listed(env).dump();
  const Json keys =
      Json::object({{"lableKeys", listed(keys_of(pod.get("metadata")["labels"]))},
                    {"annotationKeys", listed(keys_of(annotations))},
                    {"volumeKeys", listed(names_of(spec["volumes"], name_of))},
                    {"tolerationKeys", listed(names_of(spec["tolerations"], carbon_toleration))},
                    {"resourceKeys", listed(resources)},
                    {"containerKeys", listed(names_of(spec["containers"], name_of))},
                    {"initContainerKeys", listed(names_of(spec["initContainers"], name_of))},
                    {"withWorkingDirContainers", listed(with_folder)},
                    {"schedulerName", spec["schedulerName"].string_or()},
                    {"keelson", std::move(own)}});
  annotations[declared_keys_annotation] = keys.dump();
  return pod;
}

Result<Json> merge_pod(const Json& live, const Json& wanted) {
  using namespace three_way;
  Json declared = declare_pod(wanted);
  const Json keys =
      KEELSON_TRY(read_annotation(live, declared_keys_annotation, Json::Type::object));
  if (keys.is_null()) return declared;
  const Json env_keys =
      KEELSON_TRY(read_annotation(live, declared_env_annotation, Json::Type::array));

  Json merged = live;
  for (const auto& [field, list] :
       {std::pair("labels", "lableKeys"), std::pair("annotations", "annotationKeys")}) {
    set_or_erase(merged["metadata"], field,
                 merge_map(live["metadata"][field], declared.get("metadata")[field], keys[list]));
  }
  merged["spec"] = merge_spec(live["spec"], declared.get("spec"), keys, env_keys);
  return merged;
}

}  // namespace keelson::rollout
