#include "place.h"

#include <keelson/core/key.h>
#include <keelson/core/names.h>
#include <keelson/core/text.h>

#include "archive/manifest.h"

namespace keelson::etcd::backup {
namespace {

std::string_view prefix_in(const Json& storage) {
  return storage[storage.contains("s3") ? "s3" : "volume"]["prefix"].string_or();
}

}  // namespace

Result<Place> Place::from_json(const Json& json) {
  Place place{.storage = json["storage"],
              .encryption = json["encryption"],
              .job = json["job"],
              .cluster = std::string(json["cluster"].string_or()),
              .id = std::string(json["id"].string_or()),
              .sha256 = std::string(json["sha256"].string_or())};
  if (place.storage.contains("s3") == place.storage.contains("volume")) {
    return fail(Code::invalid, "storage needs either s3 or volume");
  }
  for (const std::string_view segment : split(prefix_in(place.storage), '/')) {
    if (segment == "." || segment == "..") {
      return fail(Code::invalid, "the storage's prefix can't hold . or .. as a folder");
    }
  }
  const Key cluster = Key::parse(place.cluster);
  if (!is_dns_label(cluster.ns) || !is_dns_subdomain(cluster.name)) {
    return fail(Code::invalid,
                quote(place.cluster) + " is no cluster. Write NAME or NAMESPACE/NAME");
  }
  if (!place.id.empty() && !time_of_id(place.id)) {
    return fail(Code::invalid,
                quote(place.id) + " is no backup's ID, which is like 20260506T070809Z-3fa85f64");
  }
  return place;
}

Result<Place> Place::of_backup(const Json& backup) {
  const Json& metadata = backup["metadata"];
  const Time created = KEELSON_TRY(parse_time(metadata["creationTimestamp"].string_or()));
  // Once it is taken, the status knows: the object may have been copied from another cluster.
  const Json& snapshot = backup["status"]["snapshot"];
  Json json = backup["spec"];
  json["cluster"] = std::string(metadata["namespace"].string_or()) + '/' +
                    std::string(backup["spec"]["cluster"].string_or());
  json["id"] =
      snapshot.is_null() ? backup_id(created, metadata["uid"].string_or()) : snapshot["id"];
  json["sha256"] = snapshot["sha256"];
  return from_json(json);
}

Json Place::json() const {
  Json json = Json::object({{"storage", storage}, {"cluster", cluster}});
  if (!encryption.is_null()) json["encryption"] = encryption;
  if (!job.is_null()) json["job"] = job;
  if (!id.empty()) json["id"] = id;
  if (!sha256.empty()) json["sha256"] = sha256;
  return json;
}

std::string Place::folder() const {
  std::string path;
  for (const std::string_view segment : split(prefix_in(storage), '/')) {
    if (!segment.empty()) path += std::string(segment) + '/';
  }
  return path + cluster;
}

std::string Place::text() const {
  return (storage.contains("s3")
              ? "s3://" + std::string(storage["s3"]["bucket"].string_or())
              : "volume://" + std::string(storage["volume"]["claimName"].string_or())) +
         '/' + folder();
}

}  // namespace keelson::etcd::backup
