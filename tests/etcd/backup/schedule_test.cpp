#include "backup/schedule.h"

#include <random>

#include <gmock/gmock.h>

#include <keelson/core/yaml.h>
#include <keelson/runtime/conditions.h>

#include "backup/ages.h"
#include "backup/cron.h"
#include "support/must.h"

namespace keelson::etcd::backup::schedule_tests {
namespace {

using test::must;
using testing::HasSubstr;

/// The 1st of January 2026 is a Thursday.
Time at(double hours) {
  return must(parse_time("2026-01-01T00:00:00Z")) +
         std::chrono::seconds(static_cast<int>(hours * 3600));
}

TEST(Cron, reads_what_a_cronjob_does) {
  for (const auto& [text, next] : std::initializer_list<std::pair<const char*, const char*>>{
           {"* * * * *", "2026-01-01T00:01:00Z"},
           {" 30\t2 * * * ", "2026-01-01T02:30:00Z"},
           {"10/20 */6 * * ?", "2026-01-01T00:10:00Z"},
           {"0 0 * * SAT,mon", "2026-01-03T00:00:00Z"},
           {"0 0 * * 7", "2026-01-04T00:00:00Z"},
           {"0 0 13 * fri", "2026-01-02T00:00:00Z"},
           {"0 0 1 mar-may *", "2026-03-01T00:00:00Z"},
           {"0 0 29 2 *", "2028-02-29T00:00:00Z"},
           {"@daily", "2026-01-02T00:00:00Z"},
           {"@every 15m", "2026-01-01T00:15:00Z"}}) {
    EXPECT_EQ(format_time(must(Cron::parse(text)).next(at(0))), next) << text;
  }
}

TEST(Cron, refuses_what_is_wrong_or_never_comes) {
  for (const char* text :
       {"", "* * * *", "0 0 0 * * *", "60 * * * *", "*/0 * * * *", "5-1 * * * *", "1,,2 * * * *",
        "1/9223372036854775807 * * * *", "0 0 30 2 *", "@often", "@every 0s", "TZ=UTC 0 0 * * *"}) {
    EXPECT_TRUE(failed_with(Cron::parse(text), Code::invalid)) << text;
  }
}

TEST(Cron, the_due_time_is_the_last_that_was_missed) {
  std::mt19937 random(6);
  for (const char* text : {"7,50 */5 * * mon-wed", "@every 47m"}) {
    const Cron cron = must(Cron::parse(text));
    for (int round = 0; round < 100; ++round) {
      const Time after = at(0) + std::chrono::minutes(random() % 10000);
      const Time now = after + std::chrono::minutes(random() % 5000);
      std::optional<Time> last;
      for (Time time = cron.next(after); time <= now; time = cron.next(time)) last = time;
      ASSERT_EQ(cron.due(after, now), last) << text;
    }
  }
}

Json hourly() {
  return must(parse_yaml_document(R"(
metadata: {name: s, creationTimestamp: "2026-01-01T00:30:00Z"}
spec: {cluster: a, schedule: "@hourly", retention: {count: 2}, storage: {volume: {claimName: v}}}
)"));
}

BackupFacts good(int hour, std::string oldest_kept = {}) {
  const std::string id = std::to_string(hour);
  return {.key = {"ns", id},
          .cluster = "a",
          .cluster_uid = "u",
          .created = at(hour),
          .succeeded = true,
          .id = id,
          .taken = at(hour),
          .size = 7,
          .oldest_kept = std::move(oldest_kept)};
}

BackupFacts bad(int hour) {
  return {.key = {"ns", std::to_string(hour)},
          .cluster = "a",
          .created = at(hour),
          .failed = true,
          .message = "why"};
}

std::string reason_of(const SchedulePlan& plan) {
  return std::string(find_condition(plan.status, "Ready")["reason"].string_or());
}

TEST(Schedule, missed_times_make_one_backup_and_then_it_settles) {
  Json schedule = hourly();
  EXPECT_TRUE(plan_schedule(schedule, {}, "u", at(0.9)).create.is_null());
  const SchedulePlan plan = plan_schedule(schedule, {}, "u", at(5.5));
  EXPECT_EQ(plan.create["metadata"]["name"], "s-1767243600");
  EXPECT_FALSE(plan.create["spec"].contains("retention"));
  EXPECT_EQ(plan.wake, at(6));
  // After a crash before the status is written, it asks for the same name.
  EXPECT_EQ(plan_schedule(schedule, {}, "u", at(5.6)).create, plan.create);

  schedule["status"] = plan.status;
  const SchedulePlan again = plan_schedule(schedule, {}, "u", at(5.7));
  EXPECT_TRUE(again.create.is_null());
  EXPECT_EQ(again.status, plan.status);
}

TEST(Schedule, says_why_it_makes_no_backup) {
  Json schedule = hourly();
  EXPECT_TRUE(plan_schedule(schedule, {{.created = at(1)}}, "u", at(3)).create.is_null());
  const auto held = [&](std::string_view uid) {
    const SchedulePlan plan = plan_schedule(schedule, {}, uid, at(3));
    return plan.create.is_null() ? reason_of(plan) : "created";
  };
  EXPECT_EQ(held(""), "NoCluster");
  schedule["spec"]["suspend"] = true;
  EXPECT_EQ(held("u"), "Suspended");
  schedule["spec"]["schedule"] = "nightly";
  EXPECT_EQ(held("u"), "InvalidSchedule");
}

TEST(Schedule, removes_only_backups_whose_files_are_gone_and_old_failures) {
  BackupFacts elsewhere = good(0);
  elsewhere.storage = "another";
  BackupFacts of_namesake = good(1);
  of_namesake.cluster_uid = "earlier";
  const SchedulePlan plan = plan_schedule(
      hourly(),
      {elsewhere, of_namesake, good(2), good(3), good(4, "3"), bad(5), bad(6), bad(7), bad(8)}, "u",
      at(9));
  ASSERT_EQ(plan.remove.size(), 2U);
  EXPECT_EQ(plan.remove[0].key.name, "5");
  EXPECT_EQ(plan.remove[1].key.name, "2");
  EXPECT_EQ(reason_of(plan), "BackupFailed");
  EXPECT_EQ(plan.status["lastSuccessfulBackup"], "4");
}

TEST(BackupMetrics, the_age_is_of_the_newest_good_backup_of_that_very_cluster) {
  const std::vector<BackupFacts> all{good(2), good(1), bad(3)};
  const std::string text = backup_metrics({{{"ns", "a"}, "u"}}, all, at(4));
  EXPECT_THAT(text, HasSubstr("age_seconds{cluster=\"a\",namespace=\"ns\"} 7200\n"));
  EXPECT_THAT(text, HasSubstr("failing{cluster=\"a\",namespace=\"ns\"} 1\n"));
  const std::string namesake = backup_metrics({{{"ns", "a"}, "later"}}, all, at(4));
  EXPECT_THAT(namesake, testing::Not(HasSubstr("age_seconds{")));
  EXPECT_THAT(namesake, HasSubstr("timestamp_seconds{cluster=\"a\",namespace=\"ns\"} 0\n"));
}

}  // namespace
}  // namespace keelson::etcd::backup::schedule_tests
