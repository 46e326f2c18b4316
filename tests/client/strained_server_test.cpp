#include <gmock/gmock.h>

#include "support/cluster.h"
#include "support/fault_proxy.h"
#include "surroundings.h"

namespace keelson::test {
namespace {

// One test, because starting such a server costs more than all the rest.
TEST(StrainedServer, thousands_of_writes_and_a_list_outlast_429_goaway_and_compaction) {
  const sandbox::Cluster strained = must(sandbox::Cluster::start(
      {.api_server_flags = {"--enable-priority-and-fairness=false",
                            "--max-mutating-requests-inflight=40", "--goaway-chance=0.005",
                            "--watch-cache=false", "--etcd-compaction-interval=1s"}}));
  // The administrator is exempt from the limits.
  const Client admin = must(strained.client());
  const Resource bindings{"rbac.authorization.k8s.io", "v1", "ClusterRoleBinding",
                          "clusterrolebindings", false};
  must(admin.api(bindings).create(named("busy", R"({"subjects":[{"kind":"User","name":"busy"}],
      "roleRef":{"kind":"ClusterRole","name":"cluster-admin"}})")));
  FaultProxy proxy(strained.server());
  Config config = must(Config::load({.kubeconfig = must(strained.add_user("busy"))}));
  config.server = proxy.url();
  const Client busy = must(Client::create(config));
  const auto maps = busy.api(config_maps, "default");
  ASSERT_TRUE(eventually([&] { return maps.create(named("m"), {.dry_run = true}).has_value(); }));

  std::map<int, int> statuses;
  Hook hook = busy.observe([&](const RequestInfo& info) { ++statuses[info.status]; });
  std::vector<Write> writes(2000);
  for (std::size_t i = 0; i < writes.size(); ++i) {
    writes[i] = Write::create(config_maps, "default", named("m" + std::to_string(i)));
  }
  const auto results = busy.send_all(writes);
  for (std::size_t i = 0; i < writes.size(); ++i) ASSERT_EQ(must(results[i]).key(), writes[i].key);
  EXPECT_EQ(statuses[201], 2000);
  EXPECT_GT(statuses[429], 0);
  EXPECT_GT(proxy.connections(), 1);

  // Holds the list up after its first page, until etcd has forgotten that version.
  statuses.clear();
  hook = busy.observe([&](const RequestInfo& info) {
    if (++statuses[info.status] > 1 || info.status != 200) return;
    const Object marker = must(admin.api(config_maps, "kube-system").create(named("marker")));
    must(admin.api(config_maps, "kube-system").remove("marker"));
    const RawRequest at_marker{
        .path = "/api/v1/namespaces/kube-system/configmaps",
        .query = {{"resourceVersion", std::string(marker.resource_version())},
                  {"resourceVersionMatch", "Exact"}}};
    EXPECT_TRUE(eventually([&] { return failed_with(admin.request(at_marker), Code::expired); }));
  });
  EXPECT_EQ(must(maps.list()).items.size(), 2000);
  EXPECT_GE(statuses[410], 1);  // On a busy machine, the next compaction catches the next try too.
}

}  // namespace
}  // namespace keelson::test
