#include <gmock/gmock.h>

#include <keelson/core/yaml.h>

#include "backup/kinds.h"
#include "etcd/backup/sample.h"
#include "etcd/backup/surroundings.h"
#include "support/cluster.h"
#include "support/eventually.h"

namespace keelson::test::backup_surroundings::backup_tests {
namespace {

namespace backup = etcd::backup;
using backup_sample::error_of;
using etcd_fixture::yaml;
using testing::HasSubstr;

ETCD_SCENARIO(S3, a_real_store_takes_a_file_in_parts_and_explains_its_refusals) {
  backup::S3Options options = bucket_options("odd &<é>+%20/" + stage.ns());
  options.part_size = std::size_t{5} << 20;
  const auto store = must(backup::s3_store(options));
  std::string large;
  for (int i = 0; large.size() < (std::size_t{11} << 20); ++i)
    large += std::to_string(i) + std::string(999, '.');
  must(store->write("large", backup_sample::source_of(large, 1 << 20)));
  std::string read;
  must(store->read("large", backup_sample::into(read)));
  EXPECT_TRUE(read == large);
  EXPECT_THAT(must(store->list()), testing::ElementsAre("large"));
  must(store->remove("large"));
  must(store->remove("large"));
  EXPECT_TRUE(failed_with(store->read("large", backup_sample::into(read)), Code::not_found));

  options.first_retry = {};
  const auto refusal = [&](const std::function<void(backup::S3Options&)>& spoil) {
    backup::S3Options spoilt = options;
    spoil(spoilt);
    return error_of(must(backup::s3_store(spoilt))->list());
  };
  EXPECT_THAT(refusal([](auto& o) { o.credentials.secret_key = "wrong"; }),
              HasSubstr("Check the keys"));
  EXPECT_THAT(refusal([](auto& o) { o.bucket = "missing"; }), HasSubstr("Create the bucket"));
  EXPECT_THAT(refusal([](auto& o) { o.authority.clear(); }), HasSubstr("certificate"));
}

ETCD_SCENARIO(Backups, bad_requests_are_refused_or_fail_with_the_cause) {
  for (const Json& example : must(parse_manifest(must(read_file("examples/etcd-backups.yaml"))))) {
    stage.apply(example);
  }
  const auto refusal = [&](const char* kind, const char* spec) -> std::string {
    try {
      request(stage, kind, "x", yaml(spec));
      return "accepted";
    } catch (const std::runtime_error& error) {
      return error.what();
    }
  };
  EXPECT_THAT(refusal("EtcdBackup", "{cluster: a, storage: {}}"), HasSubstr("either s3 or volume"));
  EXPECT_THAT(
      refusal("EtcdBackup", "{cluster: a, storage: {s3: {bucket: b, credentialsSecret: c}}}"),
      HasSubstr("endpoint: Required"));
  EXPECT_THAT(
      refusal("EtcdBackup", "{cluster: a, storage: {volume: {claimName: v, prefix: ../x}}}"),
      HasSubstr("a prefix can't"));
  EXPECT_THAT(refusal("EtcdRestore", "{cluster: a, from: {latest: true, backup: b}}"),
              HasSubstr("give one of"));
  EXPECT_EQ(refusal("EtcdBackup", "{cluster: a, timeout: 1s, storage: {volume: {claimName: v}}}"),
            "accepted");
  EXPECT_THAT(refusal("EtcdBackup", "{cluster: b, storage: {volume: {claimName: v}}}"),
              HasSubstr("can't change"));

  start_operator(stage);
  EXPECT_THAT(await_end(stage, "etcdbackups", "x").dump(),
              HasSubstr("took too long: there is no EtcdCluster"));
  const Output unsure = stage.keelson({"etcd", "restore", "a"});
  EXPECT_EQ(unsure.status.code, 2);
  EXPECT_THAT(unsure.err, HasSubstr("say what to restore"));
  EXPECT_THAT(stage.keelson({"etcd", "backup", "a", "--to=volume://v"}).err,
              HasSubstr("not found"));
}

ETCD_SCENARIO(Backups, a_schedule_keeps_its_newest_and_they_outlive_the_cluster_unless_told) {
  const std::string metrics = std::string(sandbox::RealNode::address) + ":19090";
  start_operator(stage, {"--address=" + metrics});
  Json spec = bucket_storage(stage);
  stage.create("a", 1);
  const auto files = bucket_folder(stage, "a");

  spec["cluster"] = "a";
  Json tied = spec;
  tied["deletionPolicy"] = "DeleteWithCluster";
  request(stage, "EtcdBackup", "tied", tied);
  spec["schedule"] = "@every 2s";
  spec["retention"]["count"] = 2;
  request(stage, "EtcdBackupSchedule", "often", spec);
  const Json tied_status = await_end(stage, "etcdbackups", "tied");
  ASSERT_EQ(tied_status["phase"], "Succeeded") << tied_status;
  std::string first;
  stage.await("a scheduled backup", [&] {
    first = stage.get("etcdbackupschedules", "often")["status"]["lastSuccessfulBackup"].string_or();
    return !first.empty();
  });
  stage.await("the first to expire", [&] { return stage.get("etcdbackups", first).is_null(); });
  spec["suspend"] = true;
  request(stage, "EtcdBackupSchedule", "often", spec);
  std::vector<std::string> ids;
  stage.await("the objects to be those of the files", [&] {
    if (stage.get("etcdbackupschedules", "often")["status"].contains("nextScheduleTime"))
      return false;
    ids.clear();
    for (const Json& each : stage.list("etcdbackups"))
      ids.emplace_back(each["status"]["snapshot"]["id"].string_or());
    std::ranges::sort(ids);
    return ids.size() == 3 && ids == must(backup::list_backups(*files)) &&
           stage.list("jobs").empty();
  });
  EXPECT_EQ(must(files->list()).size(), 6U);
  const auto scrape =
      must(must(net::HttpClient::create()).send({.url = "http://" + metrics + "/metrics"}));
  EXPECT_THAT(scrape.body, HasSubstr("keelson_etcd_backup_age_seconds{cluster=\"a\""));

  // Settled, it writes nothing, not even after a restart.
  const auto state = [&] {
    return Json(stage.list("etcdbackups")).dump() + Json(stage.list("etcdbackupschedules")).dump() +
           Json(stage.list("jobs")).dump();
  };
  const std::string settled = state();
  start_operator(stage);
  EXPECT_TRUE(consistently([&] { return state() == settled; }, std::chrono::seconds(3)));

  stage.remove("etcdbackupschedules", "often");
  stage.remove("etcdclusters", "a");
  stage.await("the tied backup to go", [&] { return stage.get("etcdbackups", "tied").is_null(); });
  std::erase(ids, tied_status["snapshot"]["id"].string_or());
  EXPECT_EQ(must(backup::list_backups(*files)), ids);
  EXPECT_EQ(must(files->list()).size(), 4U);
  EXPECT_EQ(stage.list("etcdbackups").size(), 2U);
}

ETCD_SCENARIO(Backups, a_job_logs_in_and_its_copy_of_the_password_goes_with_it) {
  start_operator(stage);
  create_claim(stage);
  stage.apply(
      yaml("{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {username: root, "
           "password: pass-word}}"));
  stage.create("a", 1,
               "spec: {secure: {tls: null, auth: {credentialSecret: {name: login}}}, "
               "template: {extraArgs: [" +
                   etcd_fixture::patient_raft + "]}}");
  for (Words words : {Words{"user", "add", "root:pass-word"}, Words{"auth", "enable"}}) {
    words.insert(words.end(), {"--endpoints=" + stage.endpoint("a", 0), "--dial-timeout=30s",
                               "--command-timeout=30s"});
    const Output output = must(
        run_process({.program = etcd_fixture::etcd_program("etcdctl", etcd_fixture::new_version),
                     .arguments = words,
                     .inherit_environment = false}));
    ASSERT_TRUE(output.status.ok()) << output.err;
  }
  const Output taken = stage.keelson({"etcd", "backup", "a", "--to=volume://backups"});
  EXPECT_THAT(taken.out, HasSubstr("succeeded: verified backup")) << taken.err;
  stage.await("the copy to go", [&] { return stage.list("secrets").size() == 1; });

  const Output keyless =
      stage.keelson({"etcd", "backup", "a", "--to=volume://backups", "--key-secret=missing"});
  EXPECT_EQ(keyless.status.code, 1);
  EXPECT_THAT(keyless.err, HasSubstr("the Secret \"missing\" must exist"));
  stage.start_operator();
  EXPECT_THAT(stage.keelson({"etcd", "backup", "a", "--to=volume://backups"}).err,
              HasSubstr("--etcd-job-image"));
  EXPECT_THAT(stage.operator_log() + stage.events(), testing::Not(HasSubstr("pass-word")));
}

TEST(Unpack, writes_a_snapshot_that_etcdctl_reads) {
  const backup_sample::Scratch scratch;
  const Output unpacked = must(
      run_process({built_program("keelson"),
                   {"etcd", "unpack", backup_sample::folder + '/' + backup_sample::id + ".json",
                    scratch / "db", "--key-file", backup_sample::folder + "/key.txt"}}));
  EXPECT_THAT(unpacked.out, HasSubstr("at revision 43")) << unpacked.err;
  const Output status =
      must(run_process({etcd_fixture::etcd_program("etcdctl", etcd_fixture::new_version),
                        {"snapshot", "status", scratch / "db", "--write-out=json"}}));
  EXPECT_THAT(status.out, HasSubstr("\"revision\":43"));
}

}  // namespace
}  // namespace keelson::test::backup_surroundings::backup_tests
