#include <gmock/gmock.h>

#include <keelson/core/names.h>
#include <keelson/core/yaml.h>

#include "backup/job_control.h"
#include "support/must.h"

namespace keelson::etcd::backup::jobs_tests {
namespace {

using test::must;
using testing::HasSubstr;
using testing::Not;

Json parsed(std::string_view text) { return must(parse_yaml_document(text)); }

Json seed_pod(const char* version, Json source = {}) {
  Spec cluster;
  cluster.name = "a";
  cluster.version = version;
  cluster.pod_template = parsed("resources: {limits: {memory: 1Gi}}");
  Seed seed{.from = {.id = "x", .source = std::move(source)}, .old_data_dir = "/old"};
  seed.peer_url = "https://a-etcd-0.a-etcd-headless:2380";
  return must(seed_job({.image = "keelson"}, cluster, seed))["spec"]["template"]["spec"];
}

TEST(SeedJob, uses_the_tool_and_the_revision_bump_that_the_version_has) {
  const auto command = [](const char* version) {
    return seed_pod(version)["initContainers"][1]["command"].dump();
  };
  for (const char* version : {"3.4.26", "3.5.9"})
    EXPECT_THAT(command(version), Not(HasSubstr("bump")));
  for (const char* version : {"3.4.27", "3.5.10", "3.6.0"}) {
    EXPECT_THAT(command(version), HasSubstr(R"("--bump-revision=1000000000","--mark-compacted")"));
  }
  EXPECT_THAT(command("3.4.27"), HasSubstr("etcdctl"));
  EXPECT_THAT(command("3.5.0"), HasSubstr("etcdutl"));
}

TEST(SeedJob, etcds_image_sees_no_credential_and_checks_a_backups_hash) {
  const Json pod = seed_pod("3.4.23", parsed(R"(
cluster: ns/a
storage: {s3: {credentialsSecret: c, prefix: $(HOME)}}
encryption: {keySecret: k})"));
  EXPECT_EQ(pod["initContainers"][0]["volumeMounts"].size(), 4U);
  EXPECT_THAT(pod["initContainers"][0]["args"].dump(), HasSubstr("$$(HOME)"));
  EXPECT_EQ(pod["initContainers"][1]["volumeMounts"].size(), 2U);
  EXPECT_THAT(pod.dump(), Not(HasSubstr("--skip-hash-check")));
  EXPECT_THAT(seed_pod("3.4.23").dump(), HasSubstr("--skip-hash-check"));
}

TEST(SeedJob, has_the_members_resources_unless_the_backup_names_its_own) {
  const auto memory = [](Json source) {
    return seed_pod("3.4.23",
                    std::move(source))["initContainers"][1]["resources"]["limits"]["memory"];
  };
  EXPECT_EQ(memory({}), "1Gi");
  EXPECT_EQ(memory(parsed(
                "{cluster: ns/a, storage: {s3: {}}, job: {resources: {limits: {memory: 2Gi}}}}")),
            "2Gi");
}

TEST(JobOutcome, is_stuck_from_its_creation_or_last_failure_while_no_pod_works) {
  const Json job = parsed(R"(metadata: {creationTimestamp: "2026-01-01T00:00:00Z"})");
  const Json pending = parsed(R"(
metadata: {creationTimestamp: "2026-01-01T00:09:00Z"}
status: {phase: Pending})");
  const Json failed = parsed(R"(
status:
  phase: Failed
  containerStatuses: [{state: {terminated: {finishedAt: "2026-01-01T00:20:00Z"}}}])");
  const Time created = must(parse_time("2026-01-01T00:00:00Z"));
  EXPECT_EQ(outcome_of(job, {}).stuck_since, created);
  EXPECT_EQ(outcome_of(job, {pending}).stuck_since, created);
  EXPECT_EQ(outcome_of(job, {failed}).stuck_since, created + std::chrono::minutes(20));
  EXPECT_FALSE(outcome_of(job, {failed, parsed("status: {phase: Running}")}).stuck_since);
}

TEST(JobName, is_valid_for_any_subject_and_new_for_a_reused_name) {
  const std::string name = "a.b" + std::string(250, 'c');
  const Key first = JobIdentity{"backup", {"ns", name}, "1"}.key();
  EXPECT_TRUE(is_dns_label(first.name + "-12345"));
  EXPECT_NE(first, (JobIdentity{"backup", {"ns", name}, "2"}.key()));
}

TEST(JobOutcome, names_what_the_newest_pod_suffers_from) {
  const Json crashed = parsed(R"(
metadata: {creationTimestamp: "2026-01-01T00:00:00Z"}
status:
  initContainerStatuses: [{state: {terminated: {exitCode: 1, message: "noise\nError: no room\n"}}}])");
  const Json stuck = parsed(R"(
metadata: {creationTimestamp: "2026-01-01T00:01:00Z"}
status:
  phase: Pending
  conditions: [{type: PodScheduled, status: "False", message: no such claim}])");
  EXPECT_EQ(outcome_of({}, {crashed}).message, "Error: no room");
  EXPECT_EQ(outcome_of({}, {crashed}).state, SeedProgress::State::running);
  const JobOutcome late = outcome_of(
      parsed(R"(status: {conditions: [{type: Failed, status: "True", reason: DeadlineExceeded}]})"),
      {stuck, crashed});
  EXPECT_EQ(late.state, SeedProgress::State::failed);
  EXPECT_EQ(late.message, "it took too long: no such claim");
}

}  // namespace
}  // namespace keelson::etcd::backup::jobs_tests
