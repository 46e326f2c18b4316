#include "support/cluster.h"

#include <csignal>
#include <filesystem>
#include <set>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

namespace keelson::sandbox {
namespace {

namespace fs = std::filesystem;
using test::cluster;
using test::eventually;
using testing::HasSubstr;
using SandboxCluster = test::ClusterTest;

const bool with_controllers =
    test::use_cluster({.controller_manager = true,
                       .scheduler = true,
                       .controller_manager_flags = {"--node-monitor-period=250ms",
                                                    "--node-monitor-grace-period=3s"}});

/// The addresses, as /proc writes them, of the TCP sockets on which a process listens.
std::vector<std::string> listening_addresses(int pid) {
  std::set<std::string> sockets;
  for (const auto& entry : fs::directory_iterator("/proc/" + std::to_string(pid) + "/fd")) {
    std::error_code closed_meanwhile;
    sockets.insert(fs::read_symlink(entry, closed_meanwhile));
  }
  std::vector<std::string> addresses;
  const std::string table =
      read_file("/proc/net/tcp").value() + read_file("/proc/net/tcp6").value_or("");
  for (const std::string_view line : split(table, '\n')) {
    auto fields = split(line, ' ');
    std::erase(fields, "");
    if (fields.size() > 9 && fields[3] == "0A" &&
        sockets.contains("socket:[" + std::string(fields[9]) + "]")) {
      addresses.emplace_back(split(fields[1], ':').front());
    }
  }
  return addresses;
}

TEST_F(SandboxCluster, listens_on_loopback_alone_and_etcd_on_no_port) {
  EXPECT_THAT(listening_addresses(cluster().pid(Component::etcd)), testing::IsEmpty());
  for (const Component component :
       {Component::api_server, Component::controller_manager, Component::scheduler}) {
    EXPECT_THAT(listening_addresses(cluster().pid(component)), testing::ElementsAre("0100007F"));
  }
  EXPECT_EQ(fs::status(cluster().directory()).permissions(), fs::perms::owner_all);
}

TEST_F(SandboxCluster, an_added_user_has_only_the_rights_that_rbac_gives) {
  const std::string as_guest = "--kubeconfig=" + cluster().add_user("a:guest", {"guests"}).value();
  EXPECT_THAT(test::kubectl({as_guest, "-n", ns(), "get", "pods"}).err,
              HasSubstr("User \"a:guest\" cannot list"));
  kubectl({"create", "rolebinding", "guests", "--clusterrole=cluster-admin", "--group=guests"});
  EXPECT_TRUE(
      eventually([&] { return test::kubectl({as_guest, "-n", ns(), "get", "pods"}).status.ok(); }));
}

TEST_F(SandboxCluster, audit_log_tells_writers_apart_and_leaves_out_reads) {
  const std::string as_keelson = "--kubeconfig=" + cluster().kubeconfig(users::keelson);
  kubectl({as_keelson, "create", "configmap", "before"});
  ASSERT_TRUE(eventually([] { return cluster().audit_log().count({.name = "before"}) == 1U; }));

  const AuditLog log = cluster().audit_log().from_now();
  kubectl({as_keelson, "get", "configmaps"});
  kubectl({as_keelson, "label", "configmap", "before", "a=b"});
  kubectl({"create", "deployment", "web", "--image=web:1"});
  ASSERT_TRUE(eventually([&] {
    return log.count({.user = std::string(users::scheduler), .resource = "pods/status"}).value() >
           0;
  }));
  EXPECT_THAT(log.tally({.user = "keelson"}).value(),
              testing::ElementsAre(testing::Pair("keelson patch configmaps", 1)));
  EXPECT_THAT(log.tally({.verb = "create", .ns = ns()}).value(),
              testing::IsSupersetOf({testing::Key("admin create deployments"),
                                     testing::Key("system:kube-controller-manager create pods")}));
}

TEST_F(SandboxCluster, the_control_plane_notices_an_unreachable_node_and_its_return) {
  const auto nodes = test::must(SimulatedNodes::start(
      test::client(users::nodes), {.count = 1, .lease_interval = std::chrono::milliseconds(250)}));
  const auto wait_for = [&](const std::string& ready, const char* object) {
    kubectl({"wait", "--timeout=90s", "--for=condition=Ready=" + ready, object});
  };
  const std::string unreachable(annotations::unreachable);
  kubectl({"run", "web", "--image=web:1"});
  wait_for("True", "pod/web");

  kubectl({"annotate", "node/node-1", unreachable + "=true"});
  wait_for("Unknown", "node/node-1");
  wait_for("False", "pod/web");

  kubectl({"annotate", "node/node-1", unreachable + "-"});
  wait_for("True", "node/node-1");
  wait_for("True", "pod/web");
  EXPECT_EQ(kubectl({"get", "pod/web", "-o=jsonpath={..restartCount}"}), "0");
  kubectl({"delete", "node/node-1"});
}

TEST_F(SandboxCluster, a_crash_is_reported_and_a_restart_keeps_address_and_data) {
  kubectl({"create", "configmap", "kept"});
  ASSERT_TRUE(cluster().check());
  ::kill(cluster().pid(Component::api_server), SIGKILL);
  ASSERT_TRUE(eventually([] { return !cluster().check(); }));
  EXPECT_THAT(cluster().check().error().text(), HasSubstr("kube-apiserver ended with signal 9"));

  test::must(cluster().restart(Component::api_server));
  EXPECT_EQ(kubectl({"get", "configmap", "kept", "-o", "name"}), "configmap/kept\n");
}

TEST(SandboxVolumes, a_claim_of_either_class_is_bound_and_its_volume_goes_with_it) {
  const Cluster own = test::must(Cluster::start(ClusterOptions::complete(2)));
  const auto kubectl = [&](std::vector<std::string> arguments, std::string input = {}) {
    arguments.push_back("--kubeconfig=" + own.kubeconfig());
    const Output output = test::kubectl(std::move(arguments), std::move(input));
    EXPECT_TRUE(output.status.ok()) << output.err;
    return output.out;
  };
  kubectl({"create", "-f-"}, R"(---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: b},
 spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}, storageClassName: local}}
---
{apiVersion: v1, kind: Pod, metadata: {name: db}, spec: {containers: [{name: db, image: db}],
 volumes: [{name: a, persistentVolumeClaim: {claimName: a}},
           {name: b, persistentVolumeClaim: {claimName: b}}]}})");
  kubectl({"wait", "--timeout=90s", "--for=condition=Ready", "pod/db"});
  EXPECT_EQ(kubectl({"get", "pv", "-o=jsonpath={..matchExpressions[*].values[*]}"}),
            kubectl({"get", "pod/db", "-o=jsonpath={.spec.nodeName}"}));
  kubectl({"delete", "pod/db", "pvc/a", "pvc/b"});
  EXPECT_TRUE(eventually([&] { return kubectl({"get", "pv", "-o=name"}).empty(); }));
}

TEST(SandboxStart, a_failure_quotes_the_log_and_leaves_nothing_behind) {
  const std::string folder = cluster().directory() + "/inner";
  const auto failed = Cluster::start({.directory = folder, .api_server_flags = {"--no-such-flag"}});
  ASSERT_FALSE(failed);
  EXPECT_THAT(failed.error().text(), HasSubstr("kube-apiserver ended with exit status 1"));
  EXPECT_THAT(failed.error().text(), HasSubstr("unknown flag: --no-such-flag"));
  EXPECT_FALSE(fs::exists(folder));
}

TEST(SandboxStart, removes_all_its_own_files_and_none_that_were_put_beside_them) {
  const std::string folder = cluster().directory() + "/shared";
  {
    const Cluster inner = test::must(Cluster::start({.directory = folder}));
    test::must(write_file(folder + "/manifest.yaml", "text"));
  }
  const std::vector<fs::path> left(fs::directory_iterator(folder), {});
  EXPECT_THAT(left, testing::ElementsAre(folder + "/manifest.yaml"));
}

TEST(SandboxStart, never_takes_a_folder_that_is_in_use_or_holds_other_files) {
  EXPECT_TRUE(
      failed_with(Cluster::start({.directory = cluster().directory()}), Code::already_exists));
  EXPECT_TRUE(fs::exists(cluster().kubeconfig()));

  const std::string folder = cluster().directory() + "/documents";
  fs::create_directory(folder);
  test::must(write_file(folder + "/thesis", "text"));
  EXPECT_THAT(Cluster::start({.directory = folder}).error().text(), HasSubstr("holds other files"));
  EXPECT_EQ(read_file(folder + "/thesis").value(), "text");
}

}  // namespace
}  // namespace keelson::sandbox
