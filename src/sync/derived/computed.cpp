#include "derived/computed.h"

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/sync/derived.h>

namespace keelson::sync::derived {
namespace {

Kind derived_kind(const std::string& name, bool namespaced) {
  return {{std::string(derived_group), "v1", name, to_lower(name) + "s", namespaced},
          to_lower(name)};
}

}  // namespace

Kind export_service_kind() { return derived_kind("ExportService", true); }
Kind ip_summary_kind() { return derived_kind("IPPoolStatic", false); }
Kind ip_detail_kind() { return derived_kind("IPPoolStaticDetail", false); }

Json envelope(const Resource& resource, const Key& key, Json record) {
  Json object = Json::object({{"apiVersion", resource.api_version()}, {"kind", resource.kind}});
  object["metadata"]["name"] = key.name;
  if (!key.ns.empty()) object["metadata"]["namespace"] = key.ns;
  object["data"] = std::move(record);
  return object;
}

Json export_envelope(const Resource& resource, const Json& service, Json record) {
  const Json& metadata = service["metadata"];
  const Key key{std::string(metadata["namespace"].string_or()),
                std::string(metadata["name"].string_or())};
  Json object = envelope(resource, key, std::move(record));
  for (const char* field : {"labels", "creationTimestamp"}) {
    if (metadata.contains(field)) object["metadata"][field] = metadata[field];
  }
  return object;
}

Json ip_envelope(const Resource& resource, const std::string& cluster, Json record) {
  return envelope(resource, {.name = resource.kind + "-" + cluster}, std::move(record));
}

Result<Offer> ComputedSource::discover(const std::stop_token& /*stop*/) { return Offer{kinds_}; }

Result<std::string> ComputedSource::list(const Resource& resource, const EachObject& each,
                                         const std::stop_token& stop) {
  std::uint64_t hash = 0;
  const std::vector<Json> objects = KEELSON_TRY(compute(resource, stop));
  for (const Json& object : objects) {
    const Json& metadata = object["metadata"];
    Change change{.key = {std::string(metadata["namespace"].string_or()),
                          std::string(metadata["name"].string_or())},
                  .json = object.dump()};
    hash = hash64(change.json, hash);
    KEELSON_TRY(each(std::move(change)));
  }
  const std::lock_guard lock(mutex_);
  listed_[resource.plural] = hash;
  return "";
}

Result<> ComputedSource::watch(const Resource& resource, const std::string& /*position*/,
                               const EachEvent& each, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  const std::uint64_t listed = listed_[resource.plural];
  lock.unlock();
  while (Clock::system().sleep_for(interval_, stop)) {
    std::uint64_t hash = 0;
    const std::vector<Json> objects = KEELSON_TRY(compute(resource, stop));
    for (const Json& object : objects) hash = hash64(object.dump(), hash);
    if (hash != listed) break;
    KEELSON_TRY(each({}));
  }
  return {};
}

}  // namespace keelson::sync::derived
