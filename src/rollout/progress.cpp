#include <keelson/rollout/progress.h>
#include <keelson/runtime/conditions.h>

namespace keelson::rollout {

Result<Progress> Progress::of(const Object& object) {
  const Json json = KEELSON_TRY(object.json());
  const Json& status = json["status"];
  const Json& condition = find_condition(status, "Progressing");
  const auto count = [](const Json& value) { return static_cast<int>(value.int_or()); };

  Progress progress{.observed = status["observedGeneration"] == json["metadata"]["generation"],
                    .reason = std::string(condition["reason"].string_or()),
                    .message = std::string(condition["message"].string_or()),
                    .floor_percent = status["floorPercent"].double_or()};
  if (status.contains("capacityPercent"))
    progress.capacity_percent = status["capacityPercent"].double_or();
  for (const Json& entry : status["shards"].items()) {
    Shard& shard =
        progress.shards.emplace_back(Shard{.name = std::string(entry["name"].string_or()),
                                           .size = count(entry["replicas"]),
                                           .goal = count(entry["goal"]),
                                           .waiting = std::string(entry["waiting"].string_or())});
    for (const Json& version : entry["versions"].items()) {
      shard.versions.push_back({std::string(version["version"].string_or()),
                                count(version["replicas"]), count(version["readyReplicas"])});
    }
  }

  if (!progress.observed) return progress;
  // Failing pods and refused writes often pass by themselves, so they count only at the deadline.
  for (const std::string_view reason :
       {"InvalidSpec", "ProgressDeadlineExceeded", "NoSafeStep", "LatestPercentUnset"}) {
    if (progress.reason == reason) progress.outcome = Outcome::failed;
  }
  if (progress.reason == "Complete" || progress.reason == "CanaryReached") {
    progress.outcome = Outcome::reached;
  }
  return progress;
}

}  // namespace keelson::rollout
