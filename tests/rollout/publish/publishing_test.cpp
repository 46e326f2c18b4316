#include <algorithm>
#include <csignal>

#include <keelson/runtime/conditions.h>

#include "routed_fixture.h"

namespace keelson::rollout {
namespace {

using test::consistently;
using test::eventually;

class Publishing : public RoutedTest {
 protected:
  void deploy_published(Json manifest) {
    create_service("web");
    publish();
    deploy(std::move(manifest));
  }

  Json status() const { return fetch(service_publishers(), "p").get("status"); }

  testing::AssertionResult reports(std::string_view reason) const {
    return eventually([&] {
             const Json publisher = fetch(service_publishers(), "p");
             return publisher["status"]["reason"] == reason &&
                    publisher["status"]["observedGeneration"] ==
                        publisher["metadata"]["generation"];
           })
           << status().dump();
  }

  testing::AssertionResult lists(const Names& names, const std::string& service = "web") const {
    return eventually([&] { return listed(service) == names; })
           << testing::PrintToString(listed(service));
  }

  // For how many workers the publisher gives that reason.
  int workers_that_are(std::string_view reason) const {
    int found = 0;
    for (const Object& worker : all(worker_nodes())) {
      const Json json = test::must(worker.json());
      for (const Json& each : json["status"]["serviceConditions"].items()) {
        found += each["name"] == "p" && each["reason"] == reason ? 1 : 0;
      }
    }
    return found;
  }
};

TEST_F(Publishing, no_pod_stops_while_it_is_listed_and_a_restart_writes_nothing) {
  create_service("stock", Json::object({{"shardgroup", "g"}}));
  deploy_published(group_manifest({{"a", 4}, {"b", 4}}));
  EXPECT_EQ(listed(), pod_names());
  const auto made = slices("web");
  EXPECT_EQ(made.at(0).ports()[0].port(), 8080);
  const RoutingWitness witness(test::client(), ns());

  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "replaced"; });
  roll("index:3");
  ASSERT_TRUE(completes_on("index:3"));
  EXPECT_EQ(listed(), pod_names());
  EXPECT_TRUE(witness.sees_clean_stops(16));

  Json::Items ips;
  for (const core::v1::Pod& pod : pods()) ips.emplace_back(pod.status().pod_ip());
  EXPECT_TRUE(
      eventually([&] { return std::ranges::is_permutation(status().get("ips").items(), ips); }));
  EXPECT_TRUE(eventually([&] { return workers_that_are("Published") == 8; }));
  ASSERT_TRUE(settles());
  controller->signal(SIGKILL);
  const sandbox::AuditLog log = test::cluster().audit_log().from_now();
  controller = start_controller();
  EXPECT_TRUE(stays_quiet());
  EXPECT_EQ(log.count({.user = std::string(sandbox::users::keelson), .ns = ns()}).value(), 0);
}

TEST_F(Publishing, a_third_version_while_unpublishing_is_slow_stops_nothing_and_skips_the_second) {
  deploy_published(group_manifest({{"a", 4}, {"b", 4}}));
  const auto before = restarts();
  const RoutingWitness witness(test::client(), ns());
  jam_slices(true);

  roll("index:2");
  ASSERT_TRUE(eventually([&] { return closed().size() == 2; }));
  ASSERT_TRUE(reports("WriteFailed"));
  const Names draining = closed();
  roll("index:3");
  controller->signal(SIGKILL);
  controller = start_controller();
  ASSERT_TRUE(eventually([&] {
    const Json object = read();
    return object["status"]["observedGeneration"] == object["metadata"]["generation"];
  }));
  EXPECT_TRUE(consistently([&] { return count("index:1") == 8 && closed() == draining; }));
  EXPECT_TRUE(eventually(
      [&] { return read().get("status").dump().find("ServicePublisher p") != std::string::npos; }));

  jam_slices(false);
  ASSERT_TRUE(completes_on("index:3"));
  EXPECT_EQ(restarts(), restarted(before, 1));
  EXPECT_TRUE(witness.sees_clean_stops(8));
}

TEST_F(Publishing, kubernetes_own_slices_hold_a_pod_unless_they_list_it_whatever_its_state) {
  create_service("web", Json::object({{"shardgroup", "g"}}));
  kubectl({"create", "service", "clusterip", "peers", "--clusterip=None"});
  kubectl(
      {"patch", "service", "peers", "-p",
       R"({"spec":{"publishNotReadyAddresses":true,"selector":{"app":null,"shardgroup":"g"}}})"});
  deploy(group_manifest({{"a", 2}}, 1));
  ASSERT_TRUE(lists(pod_names()));
  ASSERT_TRUE(lists(pod_names(), "peers"));
  jam_slices(true);

  roll("index:2");
  ASSERT_TRUE(eventually([&] { return closed().size() == 1; }));
  EXPECT_TRUE(consistently([&] { return count("index:1") == 2; }));
  jam_slices(false);
  EXPECT_TRUE(completes_on("index:2"));
}

TEST_F(Publishing, dying_after_any_write_or_a_frozen_slice_cache_stops_no_listed_pod) {
  deploy_published(group_manifest({{"a", 3}}, 1));
  controller.reset();
  const RoutingWitness witness(test::client(), ns());
  roll("index:2");
  EXPECT_GT(limp_until([&] { return count("index:2") == 3 && listed().size() == 3; }), 3);
  EXPECT_EQ(slices("web").size(), 1);

  Lagging lagging(ns(), [](Manager& manager) -> Informer& {
    return manager.cache<discovery::v1::EndpointSlice>(
        {.label_selector = "endpointslice.kubernetes.io/managed-by=publisher.keelson.dev"});
  });
  ASSERT_TRUE(completes_on("index:2"));
  lagging.frozen = true;
  roll("index:3");
  ASSERT_TRUE(eventually([&] { return listed().size() == 2; }));
  EXPECT_TRUE(consistently([&] { return count("index:3") == 0 && slices("web").size() == 1; }));
  lagging.frozen = false;
  lagging.frozen.notify_all();
  ASSERT_TRUE(completes_on("index:3"));
  EXPECT_TRUE(witness.sees_clean_stops(6));
}

TEST_F(Publishing, a_selector_finds_labels_of_owners_and_slices_follow_every_edit) {
  Json manifest = group_manifest({{"a", 2}, {"b", 1}});
  manifest["metadata"]["labels"]["app"] = "search";
  manifest["spec"]["shardTemplates"]["a"]["metadata"]["labels"]["zone"] = "front";
  deploy_published(manifest);
  publish(Json::object({{"selector", Json::object({{"app", "search"}, {"zone", "front"}})}}));
  ASSERT_TRUE(lists(pod_names("rs-version-hash=g.a")));

  publish(Json::object({{"selector", Json::object({{"chosen", "yes"}})}}));
  ASSERT_TRUE(lists({}));
  kubectl({"label", "workernodes", "-l", "rs-version-hash=g.b", "chosen=yes"});
  const Names chosen = pod_names("rs-version-hash=g.b");
  ASSERT_TRUE(lists(chosen));

  kubectl({"delete", "endpointslices", "--all"});
  ASSERT_TRUE(lists(chosen));
  kubectl({"patch", "service", "web", "-p", R"({"spec":{"ports":[{"port":80,"targetPort":90}]}})"});
  EXPECT_TRUE(eventually([&] {
    const auto found = slices("web");
    return found.size() == 1 && found[0].ports()[0].port() == 90;
  }));

  kubectl({"delete", "servicepublisher", "p", "--cascade=orphan", "--wait=false"});
  EXPECT_TRUE(eventually([&] { return slices("web").empty(); }));
}

TEST_F(Publishing, an_offline_shard_is_complete_only_once_no_slice_routes_to_it) {
  deploy_published(group_manifest({{"a", 2}}, 1));
  observer.reset();
  jam_slices(true);
  shard()["online"] = false;
  apply();
  ASSERT_TRUE(eventually([&] {
    const Json group_now = read();
    return group_now["status"]["shards"][0]["waiting"].string_or().starts_with("going offline (");
  }));
  EXPECT_FALSE(is_complete());
  jam_slices(false);
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(listed(), Names());

  ASSERT_TRUE(settles());
  const Json settled = read().get("status");
  controller.reset();
  controller = start_controller();
  EXPECT_TRUE(stays_quiet());
  EXPECT_EQ(read().get("status"), settled);
}

TEST_F(Publishing, an_offline_lone_worker_is_complete_only_once_no_slice_routes_to_it) {
  controller = start_controller();
  create_service("web");
  publish(Json::object({{"selector", Json::object({{"worker-version-hash", "w"}})}}));
  kubectl({"apply", "-f", "-"}, R"(
apiVersion: carbon.taobao.com/v1
kind: WorkerNode
metadata: {name: w}
spec: {minReadySeconds: 0, template: {spec: {containers: [{name: main, image: "index:1"}]}}}
)");
  const auto says = [&](const char* field) {
    const Json worker = fetch(worker_nodes(), "w");
    return std::string(find_condition(worker["status"], "Complete")[field].string_or());
  };
  ASSERT_TRUE(eventually([&] { return says("reason") == "Complete" && listed().size() == 1; }));
  jam_slices(true);
  kubectl({"patch", "workernode", "w", "--type=merge", "-p", R"({"spec": {"online": false}})"});
  ASSERT_TRUE(eventually([&] { return says("message").starts_with("waiting for EndpointSlice"); }));
  EXPECT_EQ(says("status"), "False");
  jam_slices(false);
  ASSERT_TRUE(eventually([&] { return says("reason") == "Complete"; }));
  EXPECT_EQ(listed(), Names());
}

TEST_F(Publishing, soft_delete_adds_no_pod_and_online_false_withdraws_them_all) {
  deploy_published(group_manifest({{"a", 2}}, 1));
  const auto before = restarts();
  group["spec"]["shardTemplates"]["a"]["shardSpec"]["online"] = false;
  observer.reset();
  apply();
  ASSERT_TRUE(lists({}));
  group["spec"]["shardTemplates"]["a"]["shardSpec"]["online"] = true;
  apply();
  const Names first = pod_names();
  ASSERT_TRUE(lists(first));
  EXPECT_EQ(restarts(), before);

  publish(Json::object({{"softDelete", true}}));
  ASSERT_TRUE(reports("SoftDeleted"));
  group["spec"]["shardTemplates"]["a"]["shardSpec"]["replicas"] = 3;
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(listed(), first);
  roll("index:2");
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(listed(), Names());
}

TEST_F(Publishing, a_pod_that_warms_up_gets_no_traffic_and_holds_the_rollout_across_a_restart) {
  deploy_published(group_manifest({{"a", 2}}, 1));
  group["spec"]["warmupSeconds"] = 3600;
  apply();
  ASSERT_TRUE(eventually([&] { return read("rset/g.a").get("spec").contains("warmupSeconds"); }));
  roll("index:2");
  ASSERT_TRUE(eventually([&] { return listed("web", false).size() == 1; }));
  EXPECT_TRUE(eventually([&] { return workers_that_are("WarmingUp") == 1; }));
  controller->signal(SIGKILL);
  controller = start_controller();
  EXPECT_TRUE(consistently([&] { return listed().size() == 1 && count("index:2") == 1; }));

  group["spec"]["warmupSeconds"] = 1;
  apply();
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(listed(), pod_names());
}

TEST_F(Publishing, a_publisher_that_cannot_work_says_why_keeps_its_pods_and_holds_no_rollout) {
  publish();
  deploy(group_manifest({{"a", 2}}, 1));
  EXPECT_TRUE(reports("ServiceNotFound"));
  create_service("web");
  ASSERT_TRUE(lists(pod_names()));

  publish(Json::object({{"selector", Json::object({{"no label", "x"}})}}));
  EXPECT_TRUE(reports("InvalidSelector"));
  publish(Json::object({{"registryType", "Vipserver"}}));
  EXPECT_TRUE(reports("UnsupportedRegistry"));
  EXPECT_EQ(find_condition(status(), "Ready")["status"], "False");
  EXPECT_TRUE(has_event("UnsupportedRegistry"));
  EXPECT_EQ(listed(), pod_names());
  roll("index:2");
  EXPECT_TRUE(completes_on("index:2"));
  EXPECT_EQ(listed(), Names());
}

}  // namespace
}  // namespace keelson::rollout
