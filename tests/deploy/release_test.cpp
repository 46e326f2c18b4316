#include "deploy/release.h"

#include <map>

#include <gmock/gmock.h>

#include <keelson/core/file.h>
#include <keelson/core/text.h>

#include "support/cluster.h"

// The chart at work on the real node.
namespace keelson::test::deploy {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;
using testing::Not;

// Until it succeeds: DNS, kube-proxy and the authoriser each follow the API server at their own
// pace.
std::string output_once_it_succeeds(const Command& command, const std::string& input = {}) {
  Output last;
  std::ignore = eventually([&] {
    last = must(run_process(command, {.input = input, .timeout = 2min}));
    return last.status.ok();
  });
  return succeeded(last);
}

Command curl(const std::string& url) {
  return {"curl", {"-sSf", "--connect-timeout", "5", "--noproxy", "*", url}};
}

std::string fetch(const std::string& url) { return output_once_it_succeeds(curl(url)); }

TEST_F(Release, two_ready_replicas_of_each_component_run_as_non_root_and_serve_metrics) {
  std::map<std::string, int> replicas;
  for (const Json& pod : own_pods()) {
    ++replicas[std::string(pod["spec"]["serviceAccountName"].string_or())];
  }
  EXPECT_EQ(replicas, (std::map<std::string, int>{{"keelson-edge-hub", 2},
                                                  {"keelson-etcd", 2},
                                                  {"keelson-rollout", 2},
                                                  {"keelson-sync", 2}}));
  for (const char* ns : {"keelson", "keelson-edge"}) {
    EXPECT_THAT(kubectl({"run", "root", "--image=shard:1", "-n", ns}).err,
                HasSubstr(R"(violates PodSecurity "restricted)"));
  }
  for (const std::string name : {"rollout-metrics.keelson", "etcd-metrics.keelson",
                                 "sync-metrics.keelson", "edge-hub-metrics.keelson-edge"}) {
    // A standby of sync may have no metric yet, but it answers.
    EXPECT_NO_THROW(fetch("keelson-" + name + ".svc.cluster.local:8080/metrics"));
  }
}

TEST_F(Release, each_account_is_refused_what_its_job_does_not_need) {
  const std::map<std::string, Words> refused{
      {"rollout",
       {"get - secrets shop", "list - secrets", "create batch jobs shop",
        "update coordination.k8s.io leases keelson keelson-etcd"}},
      {"etcd",
       {"list - secrets shop", "watch - secrets shop", "delete etcd.tkestack.io etcdclusters shop",
        "patch carbon.taobao.com shardgroups shop"}},
      {"sync", {"list - secrets", "get - secrets keelson", "patch - pods shop"}},
      {"edge-hub",
       {"create - pods shop", "delete - pods shop", "update - secrets keelson-edge",
        "impersonate - users - system:node:real-node"}}};
  for (auto [account, requests] : refused) {
    EXPECT_TRUE(may(account, "list - pods shop")) << account;
    requests.insert(requests.end(),
                    {"update coordination.k8s.io leases kube-system kube-controller-manager",
                     "patch - nodes", "delete - namespaces", "patch apps deployments keelson",
                     "delete apiextensions.k8s.io customresourcedefinitions",
                     "create rbac.authorization.k8s.io rolebindings shop"});
    for (const std::string& request : requests) {
      EXPECT_FALSE(may(account, request)) << account << " may " << request;
    }
  }
}

TEST_F(Release, the_doctor_finds_that_each_account_has_what_it_needs) {
  for (const char* name : {"rollout", "etcd", "sync"}) expect_doctors_approval(name, name);
  expect_doctors_approval("hub", "edge-hub");
}

TEST_F(Release, sync_writes_to_postgresql_with_a_url_that_only_the_secret_has) {
  expect_mirroring();
  const auto in_pod = [](const char* word) {
    return kube({"-n=keelson", "exec", "deploy/keelson-sync", "--", "keelson", "sync", word});
  };
  EXPECT_THAT(in_pod("status"), HasSubstr("configmaps"));
  EXPECT_THAT(kube({"-n=keelson", "exec", "deploy/keelson-sync", "--", "keelson", "query",
                    "configmaps", "-n=shop"}),
              HasSubstr("mirrored-"));
  EXPECT_THAT(in_pod("--help"), Not(HasSubstr(password)));
  expect_clean_logs();
}

TEST_F(Release, sync_is_alive_but_not_ready_until_it_has_reached_its_database) {
  // The node's network is the test's own, so its ports are known to be free.
  Command command = program("keelson", {"sync", "--address=127.0.0.1:8090"});
  command.environment["KEELSON_STORE"] = std::string("postgres://me:") + password + "@127.0.0.1:1";
  const std::string log = cluster().directory() + "/stranded-sync.log";
  const Process stranded = must(Process::start(command, log));
  ASSERT_TRUE(eventually(
      [&] { return testing::Value(must(read_file(log)), HasSubstr("waiting for the store")); }));
  EXPECT_EQ(fetch("127.0.0.1:8090/healthz"), "ok");
  EXPECT_THAT(must(run_process(curl("127.0.0.1:8090/readyz"))).err, HasSubstr("500"));
  EXPECT_THAT(must(read_file(log)), Not(HasSubstr(password)));
}

TEST_F(Release, the_hub_serves_a_node_that_was_enrolled_with_only_the_documented_rights) {
  kube({"apply", "-f", "tests/deploy/enroller.yaml"});
  const std::string enroller = "--kubeconfig=" + must(cluster().add_user("enroller"));
  const auto edge = [](Words words) {
    words.insert(words.begin(), "edge");
    return program("keelson", std::move(words));
  };
  const std::string token = output_once_it_succeeds(edge({"enrol", "shop-1", enroller}));
  const std::string folder = cluster().directory() + "/shop-1";
  output_once_it_succeeds(edge({"join", "--hub=keelson-edge-hub.keelson-edge.svc.cluster.local",
                                "--token-file=-", "--dir", folder, "--key-file", folder + ".key"}),
                          token);
  Process agent = must(Process::start(edge({"agent", "--dir", folder})));
  const Client kubelet =
      must(Client::from_environment({.kubeconfig = folder + "/kubelet.kubeconfig"})).with_json();

  const Json node = Json::object({{"metadata", Json::object({{"name", "shop-1"}})}});
  ASSERT_TRUE(eventually([&] {
    const auto created = kubelet.api({"", "v1", "Node", "nodes", false}).create(node);
    return created || failed_with(created, Code::already_exists);
  }));
  kube({"-n=shop", "run", "till", "--image=till:1",
        R"(--overrides={"spec": {"nodeName": "shop-1"}})"});
  // With the toleration that the hub raises to a day.
  EXPECT_TRUE(eventually([&] {
    const auto pod = kubelet.request({.path = "/api/v1/namespaces/shop/pods/till"});
    return pod && testing::Value(pod->body, HasSubstr(R"("tolerationSeconds":86400)"));
  }));
  expect_clean_logs();
  EXPECT_THAT(keelson({"edge", "status", enroller}), HasSubstr("shop-1"));
  agent.stop(10s);
  kube({"-n=shop", "delete", "pod/till", "node/shop-1", "--force"});
  keelson({"edge", "revoke", "shop-1", enroller});
}

TEST_F(Release, the_hubs_namespace_is_the_charts_only_if_the_chart_made_it) {
  const auto is_the_charts = [](const std::string& ns) {
    const std::string plan =
        succeeded(helm({"upgrade", "keelson", "deploy", "--reuse-values", "--dry-run=server",
                        "-ojson", "--set=hub.edgeNamespace=" + ns},
                       {}, cluster().kubeconfig()));
    const std::string manifest(must(Json::parse(plan)).get("manifest").string_or());
    return objects_in(manifest).contains("Namespace//" + ns);
  };
  EXPECT_TRUE(is_the_charts("keelson-edge"));
  EXPECT_FALSE(is_the_charts("shop"));
}

TEST_F(Release, a_rollout_completes_under_the_in_cluster_service_account) {
  roll();
  EXPECT_THAT(fetch("search.shop.svc.cluster.local/query"), HasSubstr("model-"));
  expect_clean_logs();
}

TEST_F(Release, an_etcd_cluster_is_founded_backed_up_and_restored_under_the_operators_role) {
  await_restored_etcd();
  EXPECT_TRUE(eventually([] {
    return kube({"-n=shop", "get", "etcdbackupschedule/paused",
                 "-ojsonpath={.status.conditions[0].reason}"}) == "Suspended";
  }));
  expect_clean_logs();
}

TEST_F(Release, an_upgrade_mends_the_definitions_splits_a_controller_and_narrows_all_rights) {
  const Words short_names{"get", "crd/shardgroups.carbon.taobao.com",
                          "-ojsonpath={.spec.names.shortNames}"};
  const std::string before = kube(short_names);
  kube({"patch", short_names[1], "--type=merge", "--field-manager=helm",
        R"(-p={"spec": {"names": {"shortNames": null}}})"});
  ASSERT_NE(kube(short_names), before);

  kube({"-n=shop", "label", "--overwrite", "shardgroup/search", "servicepublisher/search",
        "tier=gold"});
  upgrade(R"(
rollout:
  namespaces: [shop]
  replicas: 1
  parts: {gold: {selector: tier=gold}, rest: {selector: tier!=gold}}
etcd: {namespaces: [shop]}
sync: {namespace: shop}
hub: {namespaces: [shop]}
)");
  EXPECT_EQ(kube(short_names), before);
  for (const Json& pod : own_pods()) {
    EXPECT_THAT(pod["spec"]["containers"][0]["args"].dump(), HasSubstr("=shop"));
  }
  for (const char* account : {"rollout-gold", "rollout-rest", "etcd", "sync", "edge-hub"}) {
    EXPECT_TRUE(may(account, "list - pods shop")) << account;
    EXPECT_FALSE(may(account, "list - pods kube-system")) << account;
    EXPECT_FALSE(may(account, "get - secrets keelson")) << account;
  }
  const std::string in_shop = "--namespaces=shop";
  expect_doctors_approval("rollout", "rollout-gold", {in_shop, "--selector=tier=gold"});
  for (const char* name : {"etcd", "sync"}) expect_doctors_approval(name, name, {in_shop});
  expect_doctors_approval("hub", "edge-hub", {in_shop});

  const sandbox::AuditLog log = cluster().audit_log().from_now();
  roll("rollout-gold");
  EXPECT_EQ(must(log.count({.user = "system:serviceaccount:keelson:keelson-rollout-rest",
                            .resource = "pods"})),
            0U);
  expect_mirroring();
  expect_clean_logs();
}

TEST_F(Release, uninstalling_deletes_no_workload_and_the_plain_manifests_carry_on) {
  keelson({"rollout", "status", "shardgroup/search", "-n", "shop", "--timeout=3m"});
  await_restored_etcd();
  // Each line is an object's UID, and the time of its deletion if that has begun.
  const auto workloads = [] {
    const std::string each =
        R"(-ojsonpath={range .items[*]}{.metadata.uid} {.metadata.deletionTimestamp}{"\n"}{end})";
    return kube({"-n=shop", "get", "pods", "-l!keelson.dev/etcd-task", each}) +
           kube({"get", "crds,namespaces,pvc,secrets,shardgroups,etcdclusters", "-A",
                 "-lowner!=helm", each});
  };
  std::string before;
  // What the restore replaced may still be on its way out.
  ASSERT_TRUE(eventually([&] {
    before = workloads();
    return before.find(':') == std::string::npos;
  }));
  ASSERT_THAT(
      before,
      HasSubstr(kube({"-n=shop", "get", "pod/store-etcd-0", "-ojsonpath={.metadata.uid}"})));

  // The garbage collector has done its work once Keelson's own pods have gone.
  uninstall();
  EXPECT_EQ(workloads(), before);
  EXPECT_TRUE(eventually([] { return !may("etcd", "get - secrets shop"); }));

  // Their holders have gone, and waiting for them to run out would show nothing about the chart.
  kube({"-n=keelson", "delete", "leases", "--all"});
  kube({"apply", "-k", "deploy/manifests"});
  await_pods();
  roll();
  expect_clean_logs();
  kube({"delete", "-k", "deploy/manifests"});
  ASSERT_TRUE(eventually([] { return own_pods().empty(); }, 3min));
  EXPECT_EQ(workloads(), before);
}

}  // namespace
}  // namespace keelson::test::deploy
