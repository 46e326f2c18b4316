#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "etcd/fixture/scenario.h"
#include "etcd/fixture/writer.h"
#include "probes.h"
#include "support/cluster.h"
#include "support/eventually.h"

namespace keelson::test::etcd_fixture {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

ETCD_SCENARIO(Upkeep, a_full_database_is_cleared_and_a_bloated_one_defragmented) {
  stage.create("a", 2,
               "spec: {version: 3.4.16, template: {extraArgs: [quota-backend-bytes=8000000]}, "
               "upkeep: {defragmentAbove: 1Mi}}");
  Writer writer(stage, "a");
  writer.await_progress();
  const auto client = stage.etcd("a");
  const std::string url = stage.endpoint("a", 0);
  // Each commit copies whole pages, so a few large values could fill the quota a second time.
  const std::string value(mebibyte / 16, 'x');
  stage.await("the quota to be reached", [&] {
    for (int i = 0; i < 32; ++i) {
      const auto put = client.put(url, "large", value);
      if (!put) return etcd::rpc::refusal_of(put.error()) == etcd::rpc::Refusal::no_space;
    }
    return false;
  });
  await_event(stage, "SpaceCleared");
  writer.await_progress();
  stage.await_running("a", 2);

  const auto size = [&](int ordinal) {
    return must(client.status(stage.endpoint("a", ordinal))).db_size;
  };
  std::int64_t revision = 0;
  for (int i = 0; i < 40; ++i) {
    revision = stage.retry("a write", [&] { return client.put(url, "large", value); });
  }
  stage.await("both to grow", [&] { return std::min(size(0), size(1)) > 2 * mebibyte; });
  stage.await("the compaction", [&] {
    const auto done = client.compact(url, revision);
    return done || etcd::rpc::refusal_of(done.error()) == etcd::rpc::Refusal::compacted;
  });
  stage.await("both to shrink", [&] { return std::max(size(0), size(1)) < mebibyte; });
  writer.finish();
}

ETCD_SCENARIO(Upkeep, a_database_full_of_live_keys_stays_ready_is_backed_up_and_gets_more_room) {
  stage.start_operator({std::string("--etcd-job-image=") + job_image});
  stage.create("a", 2,
               "spec: {version: 3.4.16, template: {extraArgs: [quota-backend-bytes=4000000]}}");
  const auto client = stage.etcd("a");
  const std::string value(mebibyte / 16, 'x');
  int keys = 0;
  const auto put = [&] {
    const bool done =
        client.put(stage.endpoint("a", 0), "k" + std::to_string(keys), value).has_value();
    keys += done ? 1 : 0;
    return done;
  };
  stage.await("live keys to fill the quota", [&] {
    while (put()) continue;
    return condition_of(stage, "Degraded")["reason"] == "DatabaseFull";
  });

  stage.apply(yaml(R"(
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}})"));
  stage.apply(yaml(R"(
apiVersion: keelson.dev/v1alpha1
kind: EtcdBackup
metadata: {name: full}
spec: {cluster: a, storage: {volume: {claimName: backups}}})"));
  stage.await("the pod to be ready",
              [&] { return condition_is_true(stage.pod("a", 0).get("status"), "Ready"); });
  // Longer than a failing probe would take to show.
  EXPECT_TRUE(
      consistently([&] { return condition_is_true(stage.pod("a", 0).get("status"), "Ready"); },
                   std::chrono::seconds(10)));
  const auto backup = [&] { return stage.get("etcdbackups", "full").get("status"); };
  stage.await("the backup", [&] { return backup()["phase"] == "Succeeded"; });
  EXPECT_EQ(backup()["clusterEpoch"], 1);
  await_condition(stage, "Available", "NoSpace");

  stage.patch("a", "spec: {template: {extraArgs: [quota-backend-bytes=40000000]}}");
  stage.await_running("a", 2);
  stage.await("a write", put);
  const auto read = stage.retry("a read", [&] { return client.list(stage.endpoint("a", 0), "k"); });
  EXPECT_EQ(std::ssize(read.items), keys);
}

ETCD_SCENARIO(Upkeep, the_example_runs_writes_nothing_once_settled_and_grows_its_volume) {
  Json example = yaml(must(read_file("examples/etcd-cluster.yaml")));
  stage.start_operator(
      {"--etcdcluster-status-reconcile-interval=500ms", "--etcdcluster-reconcile-interval=500ms"});
  example["metadata"]["name"] = "a";
  example["spec"]["size"] = 1;
  example["spec"]["repository"] = repository;
  example["spec"]["version"] = new_version;
  stage.apply(example);
  stage.await_running("a", 1);
  await_event(stage, "Running: ");
  const sandbox::AuditLog log = cluster().audit_log().from_now();
  const auto writes = [&] { return must(log.count({.user = "keelson", .ns = stage.ns()})); };
  stage.await("ten passes without a write", [&] {
    const auto before = writes();
    return static_cast<bool>(
        consistently([&] { return writes() == before; }, std::chrono::seconds(5)));
  });

  stage.remove("services", "a-etcd-headless");
  stage.await("the Service", [&] { return !stage.get("services", "a-etcd-headless").is_null(); });

  stage.patch("a",
              "spec: {template: {persistentVolumeClaimSpec: {resources: {requests: "
              "{storage: 20Gi}}}}}");
  await_condition(stage, "Degraded", "VolumeNotUpdated");
  const Json pods = pod_uids(stage);
  must(stage.client()
           .api(*find_builtin_resource("storage.k8s.io/v1", "StorageClass"))
           .patch("standard", Patch::merge(yaml("allowVolumeExpansion: true"))));
  stage.await("a larger claim", [&] {
    return claim_of(stage, 0).get("spec")["resources"]["requests"]["storage"] == "20Gi";
  });
  EXPECT_EQ(pod_uids(stage), pods);
}

ETCD_SCENARIO(Upkeep, volumes_outlive_a_cluster_unless_it_says_otherwise) {
  stage.create("a", 1);
  stage.retry("a write",
              [&] { return stage.etcd("a").put(stage.endpoint("a", 0), "kept", "yes"); });
  const auto remove_cluster = [&] {
    stage.remove("etcdclusters", "a");
    stage.await("its objects to go", [&] {
      return stage.pods("a").empty() && stage.list("services").empty() &&
             stage.list("poddisruptionbudgets").empty();
    });
  };
  remove_cluster();

  stage.create("a", 1, "spec: {deletionPolicy: Delete}");
  const auto list = [&] { return stage.etcd("a").list(stage.endpoint("a", 0), "kept"); };
  EXPECT_EQ(stage.retry("a read", list).items.size(), 1U);
  remove_cluster();
  stage.await("the claim to go", [&] { return claim_of(stage, 0).is_null(); });
}

}  // namespace
}  // namespace keelson::test::etcd_fixture
