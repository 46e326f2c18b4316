#include "agent/edits.h"

#include <utility>

#include <keelson/core/json_find.h>

#include "agent/kinds.h"
#include "agent/strategic_merge.h"

namespace keelson::edge::agent {
namespace {

Json conditions_by_type(const Json& conditions) {
  Json result = Json::object();
  for (const Json& condition : conditions.items()) {
    result[condition["type"].string_or()] = condition;
  }
  return result;
}

void note_field(Json& touched, std::string_view name, const Json& before, const Json& after) {
  if (before == after) return;
  if (name == "conditions" && (before.is_array() || after.is_array())) {
    note_edits(touched[name], conditions_by_type(before), conditions_by_type(after));
  } else if (before.is_object() || after.is_object()) {
    touched[name].edit_members();
    note_edits(touched[name], before, after);
  } else {
    touched[name] = true;
  }
}

// A condition goes whole: half of ours on half of the node controller's would make no sense.
Json patch_of_conditions(const Json& touched, const Json& current) {
  Json patch = Json::array();
  for (const Json& condition : current.items()) {
    const Json& fields = touched[condition["type"].string_or()];
    if (fields.is_null()) continue;
    Json& item = patch.push_back(condition);
    for (const char* name : {"reason", "message"}) item[name] = condition[name];
    for (const auto& field : fields.members()) item[field.first] = condition[field.first];
  }
  for (const auto& [type, fields] : touched.members()) {
    if (condition_of(current, type).is_null()) {
      patch.push_back(Json::object({{"type", type}, {"$patch", "delete"}}));
    }
  }
  return patch;
}

void copy_member(Json& to, const Json& from, std::string_view name) {
  if (from[name].is_null()) {
    to.erase(name);
  } else {
    to[name] = from[name];
  }
}

}  // namespace

void note_edits(Json& touched, const Json& before, const Json& after) {
  for (const auto& [name, value] : before.members()) note_field(touched, name, value, after[name]);
  for (const auto& [name, value] : after.members()) {
    if (!before.contains(name)) note_field(touched, name, {}, value);
  }
}

Json patch_of_edits(const Json& touched, const Json& current) {
  Json patch = Json::object();
  for (const auto& [name, below] : touched.members()) {
    const Json& value = current[name];
    if (name == "conditions" && below.is_object() && !value.is_object()) {
      patch[name] = patch_of_conditions(below, value);
    } else if (below.is_object() && (value.is_object() || value.is_null())) {
      // Even if we have none of a map left, others may have put something there.
      patch[name] = patch_of_edits(below, value);
    } else {
      patch[name] = value;
      if (value.is_array() && !merge_key_of(name).empty()) {
        patch[name].push_back(Json::object({{"$patch", "replace"}}));
      }
    }
  }
  return patch;
}

Json with_writable_parts(std::string_view resource, Json object, const Json& source) {
  copy_member(object, source, resource == csi_nodes ? "spec" : "status");
  if (resource == pods) return object;
  copy_member(object["metadata"], source["metadata"], "labels");
  copy_member(object["metadata"], source["metadata"], "annotations");
  if (resource == csi_nodes) copy_member(object["metadata"], source["metadata"], "ownerReferences");
  return object;
}

const Json& condition_of(const Json& conditions, std::string_view type) {
  return find_item(conditions, "type", type);
}

bool is_ready(const Json& pod) {
  return condition_of(pod["status"]["conditions"], "Ready")["status"].string_or() == "True";
}

}  // namespace keelson::edge::agent
