#include <algorithm>

#include <keelson/client/finalizers.h>
#include <keelson/client/patch_builder.h>
#include <keelson/core/selector.h>
#include <keelson/core/text.h>

#include "operation.h"

namespace keelson {
namespace {

bool takes_strategic_patches(const Resource& resource) {
  return find_builtin_resource(resource.api_version(), resource.kind) != nullptr;
}

Json::Items conditions_in(const Object& pod) {
  if (!pod) return {};
  const Result<Json> whole = pod.json();
  return whole ? (*whole)["status"]["conditions"].items() : Json::Items();
}

auto condition_of_type(std::string_view type) {
  return [type](const Json& condition) { return condition["type"].string_or() == type; };
}

void add_finalizer_directives(Json& metadata, const std::map<std::string, bool>& changes) {
  for (const auto& [name, wanted] : changes) {
    metadata[wanted ? "finalizers" : "$deleteFromPrimitiveList/finalizers"].push_back(name);
  }
}

Json whole_finalizer_list(const Object& read, const std::map<std::string, bool>& changes) {
  Json list = Json::array();
  for (const std::string_view name : read.metadata().finalizers()) {
    const auto change = changes.find(std::string(name));
    if (change == changes.end() || change->second) list.push_back(name);
  }
  for (const auto& [name, wanted] : changes) {
    if (wanted && !has_finalizer(read, name)) list.push_back(name);
  }
  return list;
}

Json condition_directives(const Json::Members& changes) {
  Json list;
  for (const auto& [type, fields] : changes) {
    list.push_back(fields.is_null() ? Json::object({{"type", type}, {"$patch", "delete"}})
                                    : fields);
  }
  return list;
}

Json whole_condition_list(const Object& read, const Json::Members& changes) {
  Json::Items list = conditions_in(read);
  for (const auto& [type, fields] : changes) {
    if (fields.is_null()) {
      std::erase_if(list, condition_of_type(type));
      continue;
    }
    const auto found = std::ranges::find_if(list, condition_of_type(type));
    Json& entry = found == list.end() ? list.emplace_back() : *found;
    for (const auto& [name, value] : fields.members()) entry[name] = value;
  }
  return list;
}

bool changes_conditions(const Object& read, const Json::Members& changes) {
  if (changes.empty()) return false;
  if (read.kind() != "Pod") return true;
  const Json::Items list = conditions_in(read);
  return std::ranges::any_of(changes, [&](const auto& change) {
    const Json& wanted = change.second;
    const auto found = std::ranges::find_if(list, condition_of_type(change.first));
    if (found == list.end()) return !wanted.is_null();
    const auto differs = [&](const char* name) {
      return wanted[name].string_or() != (*found)[name].string_or();
    };
    return wanted.is_null() || differs("status") || differs("reason") || differs("message");
  });
}

}  // namespace

PatchBuilder::PatchBuilder(Resource resource, Object read)
    : resource_(std::move(resource)), key_(read.key()), read_(std::move(read)) {}

PatchBuilder::PatchBuilder(Resource resource, Key key)
    : resource_(std::move(resource)), key_(std::move(key)) {}

PatchBuilder& PatchBuilder::set_label(const std::string& key, std::string value) {
  labels_[key] = std::move(value);
  return *this;
}

PatchBuilder& PatchBuilder::remove_label(const std::string& key) {
  labels_[key].reset();
  return *this;
}

PatchBuilder& PatchBuilder::set_annotation(const std::string& key, std::string value) {
  annotations_[key] = std::move(value);
  return *this;
}

PatchBuilder& PatchBuilder::remove_annotation(const std::string& key) {
  annotations_[key].reset();
  return *this;
}

PatchBuilder& PatchBuilder::add_finalizer(const std::string& name) {
  finalizers_[name] = true;
  return *this;
}

PatchBuilder& PatchBuilder::remove_finalizer(const std::string& name) {
  finalizers_[name] = false;
  return *this;
}

PatchBuilder& PatchBuilder::set_pod_condition(const PodCondition& condition, Time now) {
  std::string_view status = "Unknown";
  if (condition.status) status = *condition.status ? "True" : "False";
  Json fields = Json::object({{"type", condition.type},
                              {"status", status},
                              {"reason", condition.reason},
                              {"message", condition.message}});
  const Json::Items list = conditions_in(read_);
  const auto before = std::ranges::find_if(list, condition_of_type(condition.type));
  if (before == list.end() || before->get("status").string_or() != status) {
    fields["lastTransitionTime"] = format_time(now);
  }
  conditions_[condition.type] = std::move(fields);
  return *this;
}

PatchBuilder& PatchBuilder::remove_pod_condition(const std::string& type) {
  conditions_[type] = nullptr;
  return *this;
}

PatchBuilder& PatchBuilder::if_unchanged() {
  if_unchanged_ = true;
  return *this;
}

bool PatchBuilder::changes_anything() const {
  if (!read_) return true;
  using std::ranges::any_of;
  return any_of(labels_, [&](const auto& l) { return read_.label(l.first) != l.second; }) ||
         any_of(annotations_,
                [&](const auto& a) { return read_.annotation(a.first) != a.second; }) ||
         any_of(finalizers_,
                [&](const auto& f) { return has_finalizer(read_, f.first) != f.second; }) ||
         changes_conditions(read_, conditions_);
}

Result<> PatchBuilder::check(Patch::Type type) const {
  const auto refuse = [](std::string message) { return fail(Code::invalid, std::move(message)); };
  const bool merges = type == Patch::Type::merge;
  if (!merges && !takes_strategic_patches(resource_)) {
    return refuse("only built-in kinds take a strategic patch; use a merge patch");
  }
  for (const auto& [key, value] : labels_) {
    if (!is_label_key(key)) return refuse(quote(key) + " can't be the key of a label");
    if (value && !is_label_value(*value)) {
      return refuse(quote(*value) + " can't be the value of a label; use an annotation");
    }
  }
  for (const auto& [key, value] : annotations_) {
    if (!is_label_key(to_lower(key))) {
      return refuse(quote(key) + " can't be the key of an annotation");
    }
  }
  const bool lists = !finalizers_.empty() || !conditions_.empty();
  if (read_.resource_version().empty() && (if_unchanged_ || (merges && lists))) {
    return refuse(std::string(if_unchanged_ ? "if_unchanged" : "a merge patch of a list") +
                  " needs the object as it was read from the server");
  }
  if (conditions_.empty()) return {};
  if (!resource_.group.empty() || resource_.kind != "Pod") {
    return refuse("only a pod has pod conditions; use set_condition on its status");
  }
  if (conditions_.contains("")) return refuse("a condition needs a type");
  if (!labels_.empty() || !annotations_.empty() || !finalizers_.empty()) {
    return refuse("conditions and metadata are written apart; use a patch for each");
  }
  if (merges && (read_.encoding() != Encoding::json || read_.kind() != "Pod")) {
    return refuse(
        "a merge patch of conditions needs the whole pod as JSON, or it could drop fields of "
        "other conditions; use a strategic patch");
  }
  return {};
}

Result<Write> PatchBuilder::build(Patch::Type type) const {
  if (const Result<> valid = check(type); !valid) {
    return fail(valid.error().during(detail::describe("patch", resource_, key_)));
  }
  const bool merges = type == Patch::Type::merge;
  Json body = Json::object({{"metadata", Json::object()}});
  Json& metadata = body["metadata"];
  for (const auto& [key, value] : labels_) metadata["labels"][key] = value ? Json(*value) : Json();
  for (const auto& [key, value] : annotations_) {
    metadata["annotations"][key] = value ? Json(*value) : Json();
  }
  if (!merges) {
    add_finalizer_directives(metadata, finalizers_);
  } else if (!finalizers_.empty()) {
    metadata["finalizers"] = whole_finalizer_list(read_, finalizers_);
  }
  if (!conditions_.empty()) {
    body["status"]["conditions"] =
        merges ? whole_condition_list(read_, conditions_) : condition_directives(conditions_);
  }
  if (!read_.uid().empty()) metadata["uid"] = read_.uid();
  if (if_unchanged_ || (merges && (!finalizers_.empty() || !conditions_.empty()))) {
    metadata["resourceVersion"] = read_.resource_version();
  }
  return Write::patch(resource_, key_, {type, std::move(body)},
                      {.subresource = conditions_.empty() ? "" : "status"});
}

Result<Write> PatchBuilder::strategic() const { return build(Patch::Type::strategic); }

Result<Write> PatchBuilder::merge() const { return build(Patch::Type::merge); }

Result<Object> PatchBuilder::send(const Client& client, std::stop_token stop) const {
  return client.send(KEELSON_TRY(takes_strategic_patches(resource_) ? strategic() : merge()), stop);
}

}  // namespace keelson
