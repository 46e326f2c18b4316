#include <algorithm>
#include <set>

#include <keelson/scheduler/manifest.h>

namespace keelson::scheduler {
namespace {

/// Members that tell a list's items apart, in Kubernetes' spelling and in Nomad's.
constexpr std::array merge_keys{"mountPath",   "name",    "Name",  "containerPort",
                                "port",        "target",  "Label", "DestPath",
                                "Destination", "LTarget", "type"};

bool is_keyed_by(const Json& list, std::string_view key) {
  std::set<std::string> seen;
  return std::ranges::all_of(list.items(), [&](const Json& item) {
    return !item[key].is_null() && seen.insert(item[key].dump()).second;
  });
}

const Json* item_with(const Json& list, std::string_view key, const Json& like) {
  for (const Json& item : list.items()) {
    if (item[key] == like[key]) return &item;
  }
  return nullptr;
}

Json merge_by_key(const Json& live, const Json& before, const Json& after, std::string_view key) {
  Json merged = Json::array();
  for (const Json& wanted : after.items()) {
    const Json* old = item_with(before, key, wanted);
    if (const Json* present = item_with(live, key, wanted)) {
      merged.push_back(merge_changes(*present, old != nullptr ? *old : Json(), wanted));
    } else if (old == nullptr || *old != wanted) {
      merged.push_back(wanted);
    }
  }
  for (const Json& present : live.items()) {
    if (item_with(before, key, present) == nullptr && item_with(after, key, present) == nullptr) {
      merged.push_back(present);
    }
  }
  return merged;
}

/// For lists without a key: an item that stays as it was keeps its live form.
Json merge_by_value(const Json& live, const Json& before, const Json& after) {
  const auto has = [](const Json& list, const Json& item) {
    return std::ranges::find(list.items(), item) != list.items().end();
  };
  if (live.size() == 1 && before.size() == 1 && after.size() == 1) {
    return Json::array({merge_changes(live[0], before[0], after[0])});
  }
  Json merged = after;
  if (live.size() != before.size()) {
    if (!std::ranges::all_of(before.items(), [&](const Json& item) { return has(live, item); })) {
      return merged;
    }
    for (const Json& item : live.items()) {
      if (!has(before, item) && !has(after, item)) merged.push_back(item);
    }
    return merged;
  }
  if (after.is_null()) return after;
  for (Json& item : merged.edit_items()) {
    const auto old = std::ranges::find(before.items(), item);
    if (!item.is_object() || old == before.items().end()) continue;
    item = live[static_cast<std::size_t>(old - before.items().begin())];
  }
  return merged;
}

Json merge_lists(const Json& live, const Json& before, const Json& after) {
  for (const std::string_view key : merge_keys) {
    if (is_keyed_by(live, key) && is_keyed_by(before, key) && is_keyed_by(after, key)) {
      return merge_by_key(live, before, after, key);
    }
  }
  return merge_by_value(live, before, after);
}

}  // namespace

Json merge_changes(Json live, const Json& before, const Json& after) {
  if (before == after) return live;
  // What `live` lacks altogether gains only what has changed.
  if (live.is_null() && before.is_array() && after.is_array()) live = Json::array();
  if (live.is_null() && before.is_object() && after.is_object()) live = Json::object();
  Json merged;
  if (live.is_array() && (after.is_array() || after.is_null())) {
    merged = merge_lists(live, before, after);
  } else if (live.is_object() && (after.is_object() || (after.is_null() && before.is_object()))) {
    merged = std::move(live);
    const auto change = [&](const std::string& key) {
      if (before[key] == after[key]) return;
      Json& member = merged[key];
      // These hold several fields of the model side by side. Any other object is one field.
      const bool container = key == "securityContext" || key == "resources" || key == "metadata" ||
                             key == "labels" || key == "annotations" || key == "spec";
      const bool gone = after[key].is_null() && member.is_object() && !container;
      member = gone ? Json() : merge_changes(std::move(member), before[key], after[key]);
      if (member.is_null()) merged.erase(key);
    };
    for (const auto& member : after.members()) change(member.first);
    for (const auto& member : before.members()) {
      if (!after.contains(member.first)) change(member.first);
    }
  } else {
    return after;
  }
  return after.is_null() && merged.empty() ? Json() : merged;
}

}  // namespace keelson::scheduler
