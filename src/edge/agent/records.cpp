#include "agent/records.h"

#include <keelson/core/text.h>

namespace keelson::edge::agent {
namespace {

std::uint64_t unsigned_in(const Json& number) {
  return static_cast<std::uint64_t>(number.int_or());
}

Result<Json> parse_record(std::string_view text) {
  auto json = Json::parse(text);
  if (!json || !json->is_object()) return fail(Code::malformed, "a record isn't a JSON object");
  return json;
}

}  // namespace

std::string object_key(const ObjectId& id) {
  return object_prefix + id.resource + '/' + id.ns + '/' + id.name;
}

Result<ObjectId> id_in_key(std::string_view key) {
  const auto parts = split(key, '/');
  if (parts.size() != 4) return fail(Code::malformed, quote(key) + " names no object");
  return ObjectId{std::string(parts[1]), std::string(parts[2]), std::string(parts[3])};
}

std::string object_record(const Entry& entry, std::string_view body) {
  Json head = Json::object({{"uid", entry.uid},
                            {"digest", entry.digest},
                            {"origin", entry.origin_version},
                            {"version", entry.version},
                            {"first", entry.first_version}});
  if (entry.hidden) head["hidden"] = true;
  if (entry.unsent.creation) head["create"] = true;
  if (entry.unsent.deletion) head["delete"] = true;
  if (!entry.unsent.touched.empty()) head["touched"] = entry.unsent.touched;
  for (const std::string& pod : entry.local_pods) head["pods"].push_back(pod);
  return head.dump().append("\n").append(body);
}

Result<Entry> entry_in_record(std::string_view record) {
  const Json head = KEELSON_TRY(parse_record(record.substr(0, record.find('\n'))));
  Entry entry{.uid = std::string(head["uid"].string_or()),
              .digest = unsigned_in(head["digest"]),
              .origin_version = unsigned_in(head["origin"]),
              .version = unsigned_in(head["version"]),
              .first_version = unsigned_in(head["first"]),
              .hidden = head["hidden"].bool_or(),
              .unsent = {.creation = head["create"].bool_or(),
                         .touched = head["touched"],
                         .deletion = head["delete"].bool_or()}};
  for (const Json& pod : head["pods"].items()) entry.local_pods.emplace_back(pod.string_or());
  return entry;
}

std::string body_in_record(std::string record) {
  record.erase(0, record.find('\n') + 1);
  return record;
}

Result<StandingRecord> StandingRecord::parse(std::string_view record) {
  const Json json = KEELSON_TRY(parse_record(record));
  StandingRecord result{.node = std::string(json["node"].string_or()),
                        .objects = unsigned_in(json["objects"]),
                        .standing = {.version = unsigned_in(json["version"]),
                                     .last_removal = unsigned_in(json["lastRemoval"]),
                                     .cluster_network = json["clusterNetwork"].bool_or()}};
  if (const auto synced = parse_time(json["synced"].string_or())) result.standing.synced = *synced;
  return result;
}

std::string StandingRecord::text() const {
  return Json::object({{"node", node},
                       {"objects", objects},
                       {"version", standing.version},
                       {"lastRemoval", standing.last_removal},
                       {"synced", standing.synced ? Json(format_time(*standing.synced)) : Json()},
                       {"clusterNetwork", standing.cluster_network}})
      .dump();
}

}  // namespace keelson::edge::agent
