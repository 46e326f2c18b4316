#include "compose/records.h"

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/scheduler/manifest.h>

#include "compose/inventory.h"
#include "compose/labels.h"

namespace keelson::scheduler::compose {

Result<> Records::add(const Json& volume, const std::string& network_id) {
  const Json& labels = volume["Labels"];
  Record record{.serial = parse_int(labels[label::serial].string_or()).value_or(0),
                .volume = text_of(volume["Name"])};
  if (labels[label::network_id].string_or() != network_id) {
    stale_volumes.push_back(std::move(record.volume));
    return {};
  }
  const std::optional<Kind> kind = find_kind(labels[label::record].string_or());
  auto manifest = Json::parse(labels[label::object].string_or());
  auto heritage = Json::parse(labels[label::heritage].string_or("null"));
  if (!kind || !manifest || !heritage) {
    return fail(Code::malformed, "the volume " + quote(record.volume) +
                                     " is not a record that Keelson wrote; remove it");
  }
  record.manifest = *std::move(manifest);
  record.heritage = *std::move(heritage);
  Record& latest = current[{*kind, key_of(record.manifest)}];
  if (record.serial > latest.serial) std::swap(latest, record);
  if (!record.volume.empty()) stale_volumes.push_back(std::move(record.volume));
  return {};
}

const Record* Records::find(Kind kind, const Key& key) const {
  const auto found = current.find({kind, key});
  return found != current.end() ? &found->second : nullptr;
}

Json record_volume(Kind kind, const Record& record, const std::string& network_id) {
  const Key key = key_of(record.manifest);
  const std::string name = "keelson." + std::string(info(kind).short_name) + "." +
                           key.name.substr(0, 63) + "." + short_hash(network_id + key.name) + "." +
                           std::to_string(record.serial);
  Json labels = Json::object({{label::project, key.ns},
                              {label::volume, name},
                              {label::format, stored_format},
                              {label::record, info(kind).name},
                              {label::network_id, network_id},
                              {label::serial, std::to_string(record.serial)},
                              {label::object, record.manifest.dump()}});
  if (info(kind).workload) labels[label::workload] = "true";
  if (!record.heritage.is_null()) labels[label::heritage] = record.heritage.dump();
  return Json::object({{"Name", in_project(key.ns, name)}, {"Labels", std::move(labels)}});
}

Result<> store_record(Engine& engine, Kind kind, Record record, const std::string& network_id,
                      const Call& call) {
  constexpr std::size_t most_blanks = 100;
  const Key key = key_of(record.manifest);
  const std::string writer = random_suffix(13);
  Json made;
  // An engine that stops while it makes a volume leaves it without labels. Every writer passes over
  // those, so that all still meet at one name. Removing one first might remove another's record.
  std::vector<std::string> blanks;
  for (;; ++record.serial) {
    Json wanted = record_volume(kind, record, network_id);
    wanted["Labels"][label::writer] = writer;
    // Of a name that is taken, the engine returns the volume that has it.
    made = KEELSON_TRY(engine.ask({"POST", "/volumes/create", {}, wanted.dump()}, call));
    if (!made.get("Labels").empty() || blanks.size() == most_blanks) break;
    blanks.push_back(text_of(wanted.get("Name")));
  }
  // The name is also free if two others have written since we read.
  const Inventory after = KEELSON_TRY(take_inventory(engine, key.ns, kind, call));
  KEELSON_TRY(remove_volumes(engine, after.records.stale_volumes, call));
  const Record* latest = after.records.find(kind, key);
  if (label_of(made, label::writer) == writer && latest != nullptr &&
      latest->serial == record.serial) {
    return remove_volumes(engine, blanks, call);
  }
  return fail(Code::conflict, "someone else has written it meanwhile; read it again");
}

Result<> remove_volumes(Engine& engine, const std::vector<std::string>& names, const Call& call) {
  std::vector<EngineRequest> requests;
  requests.reserve(names.size());
  for (const std::string& name : names) {
    requests.push_back({"DELETE", "/volumes/" + net::percent_encode(name)});
  }
  return all_gone(engine.ask_all(requests, call));
}

}  // namespace keelson::scheduler::compose
