#include "spelling.h"

#include <algorithm>
#include <array>

#include <keelson/core/quantity.h>

namespace keelson::rollout::takeover {
namespace {

// Where zero is the same as nothing. Elsewhere it is a choice, as in `runAsUser: 0` and
// `emptyDir: {}`.
constexpr auto plain_fields = std::to_array<std::string_view>({"annotations",
                                                               "failureThreshold",
                                                               "hostIPC",
                                                               "hostNetwork",
                                                               "hostPID",
                                                               "hostPort",
                                                               "initialDelaySeconds",
                                                               "labels",
                                                               "limits",
                                                               "matchLabels",
                                                               "metadata",
                                                               "nodeSelector",
                                                               "periodSeconds",
                                                               "readOnly",
                                                               "requests",
                                                               "resources",
                                                               "stdin",
                                                               "stdinOnce",
                                                               "successThreshold",
                                                               "timeoutSeconds",
                                                               "tty"});

// Whose keys are the user's words, and not fields.
bool is_map(std::string_view field) {
  return field == "labels" || field == "annotations" || field == "nodeSelector" ||
         field == "matchLabels" || field == "limits" || field == "requests";
}

bool says_nothing(std::string_view field, const Json& value) {
  if (value.is_null() || (value.is_string() && value.string_or().empty()) ||
      (value.is_array() && value.empty()))
    return true;
  if (field == "divisor") return value == "0";
  if (std::ranges::find(plain_fields, field) == plain_fields.end()) return false;
  if (!value.is_object()) return value == false || value == 0;
  if (is_map(field)) return value.empty();
  return std::ranges::all_of(value.members(), [](const auto& member) {
    return says_nothing(member.first, member.second);
  });
}

bool is_amount(std::string_view field, std::string_view key) {
  return field == "limits" || field == "requests" || key == "sizeLimit" || key == "divisor";
}

bool is_same_quantity(const Json& left, const Json& right) {
  const auto one = Quantity::from_json(left);
  const auto other = Quantity::from_json(right);
  return one && other && *one == *other;
}

const Json& counterpart(const Json& item, std::size_t index, const Json& originals) {
  if (item["name"] != originals[index]["name"]) {
    for (const Json& original : originals.items()) {
      if (original["name"] == item["name"]) return original;
    }
  }
  return originals[index];
}

Json respell(const Json& copy, const Json& original, std::string_view field) {
  if (copy.is_array() && original.is_array()) {
    Json items = Json::array();
    for (std::size_t index = 0; index < copy.size(); ++index) {
      items.push_back(respell(copy[index], counterpart(copy[index], index, original), field));
    }
    return items;
  }
  if (!copy.is_object() || !original.is_object()) return copy;

  Json result = Json::object();
  for (const auto& [key, value] : copy.members()) {
    if (original.contains(key)) {
      const bool same = is_amount(field, key) && is_same_quantity(value, original[key]);
      result[key] = same ? original[key] : respell(value, original[key], key);
    } else if (is_map(field) || !says_nothing(key, value)) {
      result[key] = value;
    }
  }
  for (const auto& [key, value] : original.members()) {
    if (!copy.contains(key) && !is_map(field) && says_nothing(key, value)) result[key] = value;
  }
  return result;
}

}  // namespace

Json respelled(const Json& copy, const Json& original) { return respell(copy, original, {}); }

Json plainly_spelled(const Json& value, std::string_view field) {
  if (value.is_array()) {
    Json items = Json::array();
    for (const Json& item : value.items()) items.push_back(plainly_spelled(item, field));
    return items;
  }
  if (!value.is_object()) return value;
  Json result = Json::object();
  for (const auto& [key, member] : value.members()) {
    if (!is_map(field) && says_nothing(key, member)) continue;
    result[key] = plainly_spelled(member, key);
    if (!is_amount(field, key)) continue;
    if (const auto amount = Quantity::from_json(member)) result[key] = amount->text();
  }
  return result;
}

}  // namespace keelson::rollout::takeover
