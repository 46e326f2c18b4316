#include <keelson/core/merge_patch.h>

namespace keelson {

Json apply_merge_patch(Json target, const Json& patch) {
  if (!patch.is_object()) return patch;
  if (!target.is_object()) target = Json::object();
  for (const auto& [key, value] : patch.members()) {
    if (value.is_null()) {
      target.erase(key);
    } else {
      Json& member = target[key];
      member = apply_merge_patch(std::move(member), value);
    }
  }
  return target;
}

Json diff_merge_patch(const Json& from, const Json& to) {
  if (!to.is_object()) return to;
  Json patch = Json::object();
  for (const auto& [key, old] : from.members()) {
    if (!old.is_null() && to[key].is_null()) patch[key] = nullptr;
  }
  for (const auto& [key, value] : to.members()) {
    const Json& old = from[key];
    if (value.is_object()) {
      Json inner = diff_merge_patch(old, value);
      if (!inner.empty() || !old.is_object()) patch[key] = std::move(inner);
    } else if (value != old) {
      patch[key] = value;
    }
  }
  return patch;
}

}  // namespace keelson
