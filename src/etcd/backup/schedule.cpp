#include "schedule.h"

#include <algorithm>

#include <keelson/runtime/conditions.h>

#include "cron.h"

namespace keelson::etcd::backup {
namespace {

constexpr int failures_kept = 3;

Json scheduled_backup(const Json& schedule, Time time) {
  const std::string name(schedule["metadata"]["name"].string_or());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time.time_since_epoch());
  Json backup;
  backup["metadata"]["name"] = name + '-' + std::to_string(seconds.count());
  backup["metadata"]["labels"][schedule_label] = name;
  backup["spec"] = schedule["spec"];
  for (const char* own : {"schedule", "suspend", "retention"}) backup["spec"].erase(own);
  return backup;
}

std::vector<BackupFacts> outdated(const std::vector<BackupFacts>& newest_first) {
  std::vector<BackupFacts> found;
  int failures = 0;
  for (const BackupFacts& backup : newest_first) {
    const auto erased_by = [&](const BackupFacts& later) {
      return backup.id < later.oldest_kept && later.cluster_uid == backup.cluster_uid &&
             later.storage == backup.storage;
    };
    const bool gone = backup.succeeded && std::ranges::any_of(newest_first, erased_by);
    if (gone || (backup.failed && ++failures > failures_kept)) found.push_back(backup);
  }
  return found;
}

}  // namespace

SchedulePlan plan_schedule(const Json& schedule, std::vector<BackupFacts> made,
                           std::string_view cluster_uid, Time now) {
  const Json& spec = schedule["spec"];
  std::erase_if(made, [](const BackupFacts& backup) { return backup.deleting; });
  std::ranges::sort(made, std::greater(), &BackupFacts::created);
  SchedulePlan plan{.remove = outdated(made), .status = schedule["status"]};
  const auto conclude = [&](bool ready, const char* reason, const std::string& message) {
    set_condition(plan.status,
                  {"Ready", ready, reason, message, schedule["metadata"]["generation"].int_or()},
                  now);
    return plan;
  };

  for (const char* field : {"nextScheduleTime", "lastSuccessfulTime", "lastSuccessfulBackup"}) {
    plan.status.erase(field);
  }
  const auto good = std::ranges::find_if(made, [&](const BackupFacts& backup) {
    return backup.succeeded && backup.cluster_uid == cluster_uid;
  });
  if (good != made.end()) {
    plan.status["lastSuccessfulTime"] = format_time(good->taken);
    plan.status["lastSuccessfulBackup"] = good->key.name;
  }

  const auto cron = Cron::parse(spec["schedule"].string_or());
  if (!cron) return conclude(false, "InvalidSchedule", cron.error().text());
  if (spec["suspend"].bool_or()) return conclude(false, "Suspended", "spec.suspend is set");
  if (cluster_uid.empty()) {
    return conclude(false, "NoCluster",
                    "there is no EtcdCluster " + std::string(spec["cluster"].string_or()));
  }

  const Time last = parse_time(schedule["status"]["lastScheduleTime"].string_or(
                                   schedule["metadata"]["creationTimestamp"].string_or()))
                        .value_or(now);
  const auto finished = [](const BackupFacts& backup) { return backup.succeeded || backup.failed; };
  // Times that were missed, or that came while a backup ran, are made up for by one backup.
  if (const auto due = cron->due(last, now); due && std::ranges::all_of(made, finished)) {
    plan.create = scheduled_backup(schedule, *due);
    plan.status["lastScheduleTime"] = format_time(*due);
  }
  plan.wake = cron->next(std::max(last, now));
  plan.status["nextScheduleTime"] = format_time(*plan.wake);

  const auto latest = std::ranges::find_if(made, finished);
  if (latest != made.end() && latest->failed) {
    return conclude(false, "BackupFailed", latest->key.name + " failed: " + latest->message);
  }
  return conclude(true, "Scheduled", "");
}

}  // namespace keelson::etcd::backup
