#include "variables.h"

#include <algorithm>

#include <keelson/core/text.h>

#include "api.h"
#include "read_job.h"
#include "record.h"

namespace keelson::scheduler::nomad {

std::optional<std::string> variable_path(std::string name) {
  const bool fits = std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '/' || c == '.';
  });
  if (!fits || name.size() > 128 || ("/" + name).find("//") != std::string::npos)
    return std::nullopt;
  std::ranges::replace(name, '.', '~');
  return name;
}

Result<Json> items_of(const Config& config) {
  Json items = Json::object();
  Json record = Json::object({{"labels", object_of(config.metadata.labels)},
                              {"annotations", object_of(config.metadata.annotations)}});
  for (const auto& [key, text] : config.reserved) record["reserved"][key] = text;
  for (const auto& [key, text] : config.data) items[key] = text;
  for (const auto& [key, bytes] : config.binary_data) {
    items[key] = base64_encode(bytes);
    record["binary"].push_back(key);
  }
  if (items.empty()) record["empty"] = true;  // A variable must have an item.
  write_record(items, std::move(record));

  std::size_t size = 0;
  for (const auto& [key, text] : items.members()) size += key.size() + text.string_or().size();
  if (size <= std::size_t{64} << 10) return items;
  return refuse(Kind::config, "more than 64 KiB in data", "split it into several");
}

Config config_of(const Json& variable) {
  const Json record = read_record(variable["Items"]);
  Config config{.metadata = {.name = text_of(variable["Path"]),
                             .ns = text_of(variable["Namespace"]),
                             .labels = strings_of(record["labels"]),
                             .annotations = strings_of(record["annotations"]),
                             .uid = "variable-" + variable["CreateIndex"].dump(),
                             .resource_version = variable["ModifyIndex"].dump(),
                             .created = time_of(variable["CreateTime"])},
                .data = strings_of(variable["Items"]),
                .reserved = strings_of(record["reserved"])};
  std::ranges::replace(config.metadata.name, '~', '.');
  for (const Json& key : record["binary"].items()) {
    const auto entry = config.data.find(key.string_or());
    if (entry == config.data.end()) continue;
    if (auto bytes = base64_decode(entry->second)) {
      config.binary_data[entry->first] = *std::move(bytes);
      config.data.erase(entry);
    }
  }
  return config;
}

}  // namespace keelson::scheduler::nomad
