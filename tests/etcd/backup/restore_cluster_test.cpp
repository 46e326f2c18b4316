#include <gmock/gmock.h>

#include <keelson/core/text.h>

#include "backup/kinds.h"
#include "etcd/backup/sample.h"
#include "etcd/backup/surroundings.h"
#include "etcd/fixture/writer.h"
#include "support/cluster.h"

namespace keelson::test::backup_surroundings::restore_tests {
namespace {

using etcd_fixture::yaml;
using testing::HasSubstr;

Json restore_order(const Stage& stage, const std::string& cluster) {
  return stage.get("etcdclusters", cluster)["metadata"]["annotations"]["keelson.dev/restore"];
}

std::string pod_uids(const Stage& stage) {
  std::string uids;
  for (const Json& pod : stage.pods("a")) uids += pod["metadata"]["uid"].dump();
  return uids;
}

/// Kills the operator each time that the request or the cluster's part in it has moved on.
Json await_end_with_crashes(Stage& stage, const std::string& plural, const std::string& name) {
  std::string seen;
  Json status;
  stage.await(name + " to end", [&] {
    status = stage.get(plural, name).get("status");
    const std::string now =
        status.get("phase").dump() + stage.status("a")["restore"]["phase"].dump();
    if (std::exchange(seen, now) != now) start_operator(stage);
    if (!etcd::backup::is_finished(status)) throw std::runtime_error(status.dump());
    return true;
  });
  return status;
}

ETCD_SCENARIO(Restores, a_corrupt_backup_stops_nothing_and_a_good_one_is_restored_despite_crashes) {
  start_operator(stage);
  create_claim(stage);
  stage.create("a", 3);
  const std::int64_t revision = put(stage, "a", "k-before");
  request(stage, "EtcdBackup", "one",
          yaml("{cluster: a, storage: {volume: {claimName: backups}}}"));
  const Json taken = await_end_with_crashes(stage, "etcdbackups", "one");
  ASSERT_EQ(taken["phase"], "Succeeded") << taken;
  EXPECT_EQ(taken["snapshot"]["revision"], revision);
  put(stage, "a", "k-since");

  const std::string file =
      cluster().directory() + "/real-node/volumes/" +
      std::string(
          stage.get("persistentvolumeclaims", "backups")["spec"]["volumeName"].string_or()) +
      '/' + stage.ns() + "/a/" + std::string(taken["snapshot"]["id"].string_or()) + ".db";
  const std::string good = must(read_file(file));
  std::string bad = good;
  bad[bad.find("k-before")] = 'K';
  must(write_file(file, bad, 0644));
  const std::string pods = pod_uids(stage);
  etcd_fixture::Writer writer(stage, "a");
  const Output refused = stage.keelson({"etcd", "restore", "a", "--backup=one"});
  EXPECT_EQ(refused.status.code, 1);
  EXPECT_THAT(refused.err, HasSubstr("is corrupt"));
  writer.finish();
  EXPECT_EQ(pod_uids(stage), pods);
  EXPECT_FALSE(stage.status("a").contains("restore"));

  must(write_file(file, good, 0644));
  request(stage, "EtcdRestore", "back", yaml("{cluster: a, from: {latest: true}}"));
  const Json restored = await_end_with_crashes(stage, "etcdrestores", "back");
  ASSERT_EQ(restored["phase"], "Succeeded") << restored;
  EXPECT_THAT(restored["message"].dump(), HasSubstr("can't raise the revision"));
  stage.await_running("a", 3);
  for (int ordinal = 0; ordinal < 3; ++ordinal) EXPECT_EQ(keys_in(stage, "a", ordinal), "k-before");
  stage.await("the order and the Jobs to go",
              [&] { return restore_order(stage, "a").is_null() && stage.list("jobs").empty(); });
}

ETCD_SCENARIO(Restores, a_new_cluster_starts_from_the_bucket_alone) {
  start_operator(stage);
  Json from = bucket_storage(stage);
  stage.create("a", 1);
  put(stage, "a", "k-saved");
  Json spec = from;
  spec["cluster"] = "a";
  request(stage, "EtcdBackup", "one", spec);
  const Json taken = await_end(stage, "etcdbackups", "one");
  ASSERT_EQ(taken["phase"], "Succeeded") << taken;
  stage.remove("etcdbackups", "one");
  stage.remove("etcdclusters", "a");

  // This version's etcdctl wants the member's name to resolve, though no member runs.
  stage.apply(Stage::manifest(
      "b", 1, "{metadata: {annotations: {keelson.dev/restore: await}}, spec: {version: 3.4.16}}"));
  const Json& s3 = from["storage"]["s3"];
  Words restore{"etcd",
                "restore",
                "b",
                "--source=a",
                "--s3-secret=s3",
                "--s3-ca-secret=s3",
                "--from=s3://backups/" + std::string(s3["prefix"].string_or()),
                "--s3-endpoint=" + std::string(s3["endpoint"].string_or())};
  EXPECT_THAT(stage.keelson(restore).err, HasSubstr("no key was given"));
  EXPECT_THAT(stage.pods("b"), testing::IsEmpty());

  // The key has been rotated since.
  Json secret = yaml("{apiVersion: v1, kind: Secret, metadata: {name: rotated}}");
  secret["stringData"] =
      Json::object({{"key", base64_encode(std::string(32, 'n'))},
                    {"2025", must(read_file(backup_sample::folder + "/key.txt"))}});
  stage.apply(secret);
  restore.emplace_back("--key-secret=rotated");
  const Output restored = stage.keelson(restore);
  ASSERT_TRUE(restored.status.ok()) << restored.err;
  stage.await_running("b", 1);
  EXPECT_EQ(keys_in(stage, "b"), "k-saved");
}

ETCD_SCENARIO(Restores, one_that_fails_after_the_stop_brings_the_old_data_back) {
  start_operator(stage);
  Json spec = bucket_storage(stage);
  spec["cluster"] = "a";
  stage.create("a", 1);
  request(stage, "EtcdBackup", "one", spec);
  const Json taken = await_end(stage, "etcdbackups", "one");
  ASSERT_EQ(taken["phase"], "Succeeded") << taken;
  put(stage, "a", "k-since");

  // The pause holds the restore between its check and the stop, while the backup vanishes.
  stage.patch("a", R"(metadata: {labels: {etcdcluster.etcd.tkestack.io/control-paused: "true"}})");
  const auto ordered = [&](const char* name) {
    const std::string uid(stage.get("etcdrestores", name)["metadata"]["uid"].string_or("none"));
    return restore_order(stage, "a").dump().find(uid) != std::string::npos;
  };
  request(stage, "EtcdRestore", "dropped", yaml("{cluster: a, from: {backup: one}}"));
  stage.await("the first order", [&] { return ordered("dropped"); });
  // A second restore waits its turn, which comes when the first is deleted.
  request(stage, "EtcdRestore", "back", yaml("{cluster: a, from: {backup: one}}"));
  stage.await("the second to wait", [&] {
    return stage.get("etcdrestores", "back")["status"]["message"] ==
           "another restore of this cluster is under way";
  });
  EXPECT_TRUE(ordered("dropped"));
  stage.remove("etcdrestores", "dropped");
  stage.await("the second order", [&] { return ordered("back"); });
  must(bucket_folder(stage, "a")
           ->remove(std::string(taken["snapshot"]["id"].string_or()) + ".db.enc"));
  stage.patch("a", "metadata: {labels: null}");
  const Json ended = await_end(stage, "etcdrestores", "back");
  EXPECT_EQ(ended["phase"], "Failed");
  EXPECT_THAT(ended["message"].dump(), HasSubstr("404"));
  stage.await_running("a", 1);
  EXPECT_EQ(keys_in(stage, "a"), "k-since");
}

ETCD_SCENARIO(Restores, a_cluster_that_lost_everything_is_rebuilt_from_its_latest_backup) {
  start_operator(stage);
  Json spec = bucket_storage(stage);
  spec["cluster"] = "a";
  spec["schedule"] = "0 0 29 2 *";
  stage.create("a", 1, "spec: {healing: {rebuildFrom: Backup, rebuildAfter: 5s}}");
  request(stage, "EtcdBackupSchedule", "rarely", spec);
  std::int64_t revision = 0;
  for (const char* key : {"k1", "k2"}) {
    revision = put(stage, "a", key);
    const Output taken = stage.keelson({"etcd", "backup", "a"});
    ASSERT_TRUE(taken.status.ok()) << taken.err;
  }
  put(stage, "a", "k3");
  stage.wipe_member("a", 0);
  stage.await("the rebuild", [&] { return stage.status("a")["rebuild"]["phase"] == "Succeeded"; });
  stage.await_running("a", 1);
  EXPECT_EQ(keys_in(stage, "a"), "k1 k2");
  EXPECT_THAT(
      stage.status("a")["rebuild"].dump(),
      HasSubstr("at revision " + std::to_string(revision) + ". Any write after that is lost"));
}

}  // namespace
}  // namespace keelson::test::backup_surroundings::restore_tests
