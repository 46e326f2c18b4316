#include <keelson/core/json_find.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

namespace keelson {

bool set_condition(Json& status, const Condition& condition, Time now) {
  const Json& old = find_condition(status, condition.type);
  Json next = old;
  next["type"] = condition.type;
  next["status"] = !condition.status ? "Unknown" : *condition.status ? "True" : "False";
  next["reason"] = condition.reason;
  next["message"] = truncate(condition.message, 32768);
  next["observedGeneration"] = condition.observed_generation;
  // The server leaves these out when they are empty, which must not look like a change.
  if (condition.observed_generation == 0) next.erase("observedGeneration");
  for (const char* field : {"reason", "message"}) {
    if (!old.is_null() && !old.contains(field) && next.get(field).string_or().empty())
      next.erase(field);
  }
  if (old["status"] != next.get("status") || !old["lastTransitionTime"].is_string()) {
    next["lastTransitionTime"] = format_time(now);
  }
  if (next == old) return false;

  for (Json& entry : status["conditions"].edit_items()) {
    if (&entry != &old) continue;
    entry = std::move(next);
    return true;
  }
  status["conditions"].push_back(std::move(next));
  return true;
}

bool remove_condition(Json& status, std::string_view type) {
  if (find_condition(status, type).is_null()) return false;
  std::erase_if(status["conditions"].edit_items(),
                [&](const Json& entry) { return entry["type"].string_or() == type; });
  return true;
}

const Json& find_condition(const Json& status, std::string_view type) {
  return find_item(status["conditions"], "type", type);
}

bool condition_is_true(const Json& status, std::string_view type) {
  return find_condition(status, type)["status"].string_or() == "True";
}

}  // namespace keelson
