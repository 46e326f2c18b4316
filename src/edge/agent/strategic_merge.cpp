#include "agent/strategic_merge.h"

#include <algorithm>
#include <string>
#include <utility>

#include <keelson/core/text.h>

namespace keelson::edge::agent {
namespace {

constexpr std::string_view order_directive = "$setElementOrder/";
constexpr std::string_view delete_directive = "$deleteFromPrimitiveList/";
/// Merging takes quadratic time.
constexpr std::size_t max_merged_items = 1000;

/// Where the item like `item` is, or the size of the list. Without a key, items are scalars.
std::size_t position_in(const Json::Items& list, const Json& item, std::string_view key) {
  const auto found = std::ranges::find_if(list, [&](const Json& other) {
    return key.empty() ? other == item : other[key] == item[key];
  });
  return static_cast<std::size_t>(found - list.begin());
}

/// What `order` names comes in that order. The rest stays before what it stood before.
Json::Items in_order(Json::Items merged, const Json::Items& order, const Json::Items& original,
                     std::string_view key) {
  Json::Items named;
  for (const Json& wanted : order) {
    for (std::size_t at = 0; (at = position_in(merged, wanted, key)) < merged.size();) {
      named.push_back(std::move(merged[at]));
      merged.erase(merged.begin() + static_cast<std::ptrdiff_t>(at));
    }
  }
  Json::Items result;
  auto other = merged.begin();
  for (Json& item : named) {
    const std::size_t was = position_in(original, item, key);
    while (other != merged.end() && was < original.size() &&
           position_in(original, *other, key) < was) {
      result.push_back(std::move(*other++));
    }
    result.push_back(std::move(item));
  }
  result.insert(result.end(), other, merged.end());
  return result;
}

Result<Json> merge_list(const Json::Items& original, const Json& patch, const Json& order,
                        std::string_view key) {
  if (std::max({original.size(), patch.size(), order.size()}) > max_merged_items) {
    return fail(Code::limit_exceeded, "a list that is merged by key may have 1000 items");
  }
  Json::Items merged = original;
  Json::Items plain;
  bool replace = false;
  for (const Json& item : patch.items()) {
    const std::string_view directive = item["$patch"].string_or();
    if (directive == "replace") {
      replace = true;
    } else if (!key.empty() && !item.contains(key)) {
      return fail(Code::invalid, "an item of the patch lacks its merge key " + quote(key));
    } else if (directive == "delete") {
      std::erase_if(merged, [&](const Json& other) { return other[key] == item[key]; });
    } else {
      plain.push_back(item);
    }
  }
  if (replace) return Json(std::move(plain));
  for (const Json& item : plain) {
    const std::size_t at = position_in(merged, item, key);
    if (at == merged.size()) merged.emplace_back();
    merged[at] = key.empty() ? item : KEELSON_TRY(apply_strategic_patch(merged[at], item));
  }
  return Json(in_order(std::move(merged), order.is_array() ? order.items() : plain, original, key));
}

}  // namespace

std::string_view merge_key_of(std::string_view field) {
  if (field == "conditions" || field == "addresses") return "type";
  if (field == "podIPs" || field == "hostIPs") return "ip";
  if (field == "resourceClaimStatuses" || field == "drivers") return "name";
  return field == "ownerReferences" ? "uid" : "";
}

Result<Json> apply_strategic_patch(Json target, const Json& patch) {
  if (!patch.is_object()) return fail(Code::invalid, "a patch must be a JSON object");
  if (patch.contains("$patch")) {
    const std::string_view directive = patch["$patch"].string_or();
    if (directive == "delete") return Json::object();
    if (directive != "replace") return fail(Code::invalid, "unknown $patch " + quote(directive));
    target = patch;
    target.erase("$patch");
    return target;
  }
  Json::Members& members = target.edit_members();
  if (const Json& retained = patch["$retainKeys"]; retained.is_array()) {
    std::erase_if(members, [&](const auto& member) {
      return position_in(retained.items(), member.first, {}) == retained.size();
    });
  }
  for (const auto& [name, value] : patch.members()) {
    if (name.starts_with(delete_directive)) {
      const auto list = members.find(name.substr(delete_directive.size()));
      if (list == members.end()) continue;
      for (const Json& unwanted : value.items()) std::erase(list->second.edit_items(), unwanted);
    } else if (name.starts_with(order_directive)) {
      const std::string field = name.substr(order_directive.size());
      if (patch.contains(field) || !target.get(field).is_array()) continue;
      members[field] =
          KEELSON_TRY(merge_list(target.get(field).items(), {}, value, merge_key_of(field)));
    } else if (name == "$retainKeys") {
      continue;
    } else if (value.is_null()) {
      members.erase(name);
    } else if (value.is_object()) {
      Json& member = members[name];
      member = KEELSON_TRY(apply_strategic_patch(std::move(member), value));
    } else if (value.is_array() && (name == "finalizers" || !merge_key_of(name).empty())) {
      members[name] =
          KEELSON_TRY(merge_list(target.get(name).items(), value,
                                 patch[std::string(order_directive) + name], merge_key_of(name)));
    } else {
      members[name] = value;
    }
  }
  return target;
}

}  // namespace keelson::edge::agent
