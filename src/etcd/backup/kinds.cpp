#include "kinds.h"

#include <algorithm>

#include <keelson/client/finalizers.h>

namespace keelson::etcd::backup {
namespace {

Time time_in(const Json& field) { return parse_time(field.string_or()).value_or(Time()); }

}  // namespace

bool is_finished(const Json& status) {
  return status["phase"] == "Succeeded" || status["phase"] == "Failed";
}

Time deadline_of(const Json& object) {
  const Duration timeout =
      parse_duration(object["spec"]["timeout"].string_or()).value_or(std::chrono::hours(1));
  return time_in(object["metadata"]["creationTimestamp"]) +
         std::min<Duration>(timeout, std::chrono::hours(24));
}

BackupFacts facts_of(const Object& backup) {
  const Json json = backup.json().value_or(Json());
  const Json& status = json["status"];
  return {.key = backup.key(),
          .uid = std::string(backup.uid()),
          .cluster = std::string(json["spec"]["cluster"].string_or()),
          .cluster_uid = std::string(status["clusterUID"].string_or()),
          .schedule = std::string(backup.label(schedule_label).value_or("")),
          .storage = json["spec"]["storage"],
          .created = time_in(json["metadata"]["creationTimestamp"]),
          .deleting = is_deleting(backup),
          .succeeded = status["phase"] == "Succeeded",
          .failed = status["phase"] == "Failed",
          .message = std::string(status["message"].string_or()),
          .id = std::string(status["snapshot"]["id"].string_or()),
          .taken = time_in(status["snapshot"]["time"]),
          .size = status["snapshot"]["sizeBytes"].int_or(),
          .oldest_kept = std::string(status["oldestKept"].string_or())};
}

std::string describe_snapshot(const Json& snapshot) {
  return "backup " + std::string(snapshot["id"].string_or()) + ", taken at " +
         std::string(snapshot["time"].string_or()) + " at revision " +
         std::to_string(snapshot["revision"].int_or());
}

}  // namespace keelson::etcd::backup
