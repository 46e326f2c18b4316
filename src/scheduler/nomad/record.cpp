#include "record.h"

namespace keelson::scheduler::nomad {

Json read_record(const Json& map) {
  if (!map.contains(record_key)) return {};
  Json record = Json::parse(map[record_key].string_or()).value_or(Json());
  return record.get("format") == record_format ? record : Json();
}

Result<> check_record(const Json& map) {
  if (!map.contains(record_key) || !read_record(map).is_null()) return {};
  return fail(Code::invalid,
              "its " + std::string(record_key) +
                  " is damaged or from a later Keelson; upgrade, or delete that key");
}

void write_record(Json& map, Json record) {
  record.erase("format");
  std::erase_if(record.edit_members(), [](const auto& member) {
    return member.second.is_null() || (member.second.is_object() && member.second.empty());
  });
  if (record.empty()) {
    map.erase(record_key);
    return;
  }
  record["format"] = record_format;
  map[record_key] = record.dump();
}

StringMap strings_of(const Json& map) {
  StringMap strings;
  for (const auto& [key, value] : map.members()) {
    if (key != record_key) strings.emplace_hint(strings.end(), key, value.string_or());
  }
  return strings;
}

Json object_of(const StringMap& strings) {
  Json map = Json::object();
  for (const auto& [key, value] : strings) {
    if (!key.starts_with(derived_prefix) && key != record_key) map[key] = value;
  }
  return map;
}

}  // namespace keelson::scheduler::nomad
