// What changes in a running pod, other than its images.

#include <fmt/format.h>

#include <keelson/core/yaml.h>
#include <keelson/runtime/webhooks.h>

#include "fixture.h"

namespace keelson::rollout {
namespace {

using test::eventually;
using test::must;

class Changes : public RolloutTest {
 protected:
  Json& container() { return shard()["template"]["spec"]["containers"][0]; }

  void deploy_with_resources(const Annotations& annotations = {}) {
    group = group_manifest({{"a", 4}}, "25%", 0, annotations);
    container()["resources"] =
        must(parse_yaml_document("{requests: {cpu: 10m}, limits: {cpu: 20m}}"));
    deploy(group);
  }

  /// The distinct values that the pods have at a JSON path.
  [[nodiscard]] std::set<std::string> values(const std::string& path) const {
    const std::string text =
        kubectl({"get", "pods", "-o", "jsonpath={range .items[*]}{" + path + "}{'|'}{end}"});
    std::set<std::string> found;
    for (std::size_t at = 0; at < text.size(); at = text.find('|', at) + 1) {
      found.insert(text.substr(at, text.find('|', at) - at));
    }
    return found;
  }
  [[nodiscard]] bool all_have(const std::string& path, const std::string& value) const {
    return values(path) == std::set{value};
  }
};

TEST_F(Changes, cpu_and_memory_are_resized_with_no_restart_and_survive_any_crash) {
  deploy_with_resources();
  const auto before = restarts();
  controller.reset();
  container()["resources"]["requests"]["cpu"] = "15m";
  container()["resources"]["limits"]["cpu"] = "500m";
  apply();
  EXPECT_GT(limp_until([this] { return is_complete(); }), 3);
  EXPECT_TRUE(all_have(".status.containerStatuses[0].resources.limits.cpu", "500m"));
  EXPECT_TRUE(all_have(".spec.containers[0].resources.requests.cpu", "15m"));
  EXPECT_EQ(restarts(), before);
}

TEST_F(Changes, a_resize_that_the_node_cannot_fit_replaces_the_pod) {
  deploy_with_resources({{sandbox::annotations::resize, "Infeasible"}});
  container()["resources"]["limits"]["cpu"] = "2";
  apply();
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_TRUE(all_have(".status.containerStatuses[0].resources.limits.cpu", "2"));
  EXPECT_EQ(observer->report().uids.size(), 8);
}

TEST_F(Changes, a_resize_past_the_quota_costs_no_pod_and_can_be_taken_back) {
  create_quota("cpu", "limits.cpu=1");
  deploy_with_resources();
  const auto before = restarts();
  container()["resources"]["limits"]["cpu"] = "2";
  apply();
  ASSERT_TRUE(reaches("WriteRefused"));
  container()["resources"]["limits"]["cpu"] = "20m";
  apply();
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_EQ(restarts(), before);
}

TEST_F(Changes, what_a_webhook_injected_stays_through_labels_images_and_a_resize) {
  Webhooks webhooks;
  webhooks.mutate("/inject", [](const auto&, Json& pod) {
    pod["metadata"]["labels"]["injected"] = "yes";
    pod["metadata"]["annotations"]["injected"] = "yes";
    pod["spec"]["containers"][0]["env"].push_back(
        Json::object({{"name", "INJECTED"}, {"value", "yes"}}));
    Json::Items& containers = pod["spec"]["containers"].edit_items();
    containers.insert(containers.begin(), Json::object({{"name", "proxy"}, {"image", "proxy:1"}}));
    return Verdict::allow();
  });
  Manager injector(test::client().with_own_hooks(), {.ns = ns()});
  const WebhookServer server = serve_webhooks(injector, std::move(webhooks),
                                              {.address = "127.0.0.1:0",
                                               .issue = {{{ns(), "tls"},
                                                          {"127.0.0.1"},
                                                          {},
                                                          {ns()},
                                                          std::chrono::hours(24),
                                                          std::chrono::seconds(3)}},
                                               .check_every = std::chrono::milliseconds(200),
                                               .shutdown_delay = {}});
  const std::jthread serving([&](std::stop_token stop) { std::ignore = injector.run(stop); });
  ASSERT_TRUE(eventually([&] { return !server.url().empty(); }));
  Json hooks = must(parse_yaml_document(R"({apiVersion: admissionregistration.k8s.io/v1,
      kind: MutatingWebhookConfiguration, webhooks: [{name: inject.test.dev, sideEffects: None,
      admissionReviewVersions: [v1],
      rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]}]})"));
  hooks["metadata"]["name"] = ns();
  hooks["webhooks"][0]["clientConfig"]["url"] = server.url() + "/inject";
  hooks["webhooks"][0]["namespaceSelector"]["matchLabels"]["kubernetes.io/metadata.name"] = ns();
  kubectl({"create", "-f", "-"}, hooks.dump());
  ASSERT_TRUE(eventually([&] {
    return test::kubectl({"-n", ns(), "run", "p", "--image=p", "--dry-run=server", "-o", "yaml"})
               .out.find("proxy:1") != std::string::npos;
  }));

  group = group_manifest({{"a", 4}});
  shard()["template"]["metadata"] = must(parse_yaml_document("{labels: {tier: old, gone: x}}"));
  container()["resources"]["requests"]["cpu"] = "10m";
  controller = start_controller();
  observer.emplace(
      test::client(),
      test::ObserverOptions{
          .ns = ns(), .promise = promise(), .version_label = std::string(version_label)});
  apply();
  ASSERT_TRUE(reaches("Complete"));
  const auto before = restarts();

  shard()["template"]["metadata"] =
      must(parse_yaml_document("{labels: {tier: new}, annotations: {note: hi}}"));
  container()["resources"]["requests"]["cpu"] = "20m";
  roll("index:2");
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_EQ(observer->report().uids.size(), before.size());
  EXPECT_TRUE(all_have(".spec.containers[*].image", "proxy:1 index:2"));
  EXPECT_TRUE(all_have(".spec.containers[1].resources.requests.cpu", "20m"));
  EXPECT_TRUE(all_have(".spec.containers[1].env[?(@.name=='INJECTED')].value", "yes"));
  EXPECT_TRUE(all_have(".status.containerStatuses[?(@.name=='proxy')].restartCount", "0"));
  EXPECT_TRUE(all_have(".metadata.labels['tier', 'injected']", "new yes"));
  EXPECT_TRUE(all_have(".metadata.labels.gone", ""));
  EXPECT_TRUE(all_have(".metadata.annotations['note', 'injected']", "hi yes"));
}

TEST_F(Changes, details_reach_every_pod_at_once_with_no_rollout) {
  const std::string path = R"(.metadata.annotations.app\.c2\.io/biz-detail-parts)";
  deploy(group_manifest({{"a", 3}}, "25%", 0, {{"app.c2.io/biz-detail-parts", "1"}}));
  EXPECT_TRUE(all_have(path, "1"));
  shard()["template"]["metadata"]["annotations"]["app.c2.io/biz-detail-parts"] = "2";
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_TRUE(all_have(path, "2"));
  shard()["template"].erase("metadata");
  apply();
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_TRUE(all_have(path, ""));
  EXPECT_EQ(observer->report().lowest_capacity, 1);
  EXPECT_EQ(observer->report().uids.size(), 3);
}

TEST_F(Changes, an_offline_shard_runs_unpublished_and_still_rolls) {
  const std::string ready = ".status.conditions[?(@.type=='Ready')].status";
  deploy(group_manifest({{"a", 4}}));
  observer.reset();
  const auto before = restarts();
  shard()["online"] = false;
  apply();
  ASSERT_TRUE(eventually([&] { return all_have(ready, "False"); }));
  roll("index:2");
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_TRUE(all_have(ready, "False"));
  shard()["online"] = true;
  apply();
  EXPECT_TRUE(eventually([&] { return all_have(ready, "True"); }));
  EXPECT_EQ(restarts(), restarted(before, 1));
}

TEST_F(Changes, a_shard_is_not_complete_while_a_pod_has_yet_to_go_offline) {
  deploy(group_manifest({{"a", 2}}));
  observer.reset();
  admit_updates_only_if("pods/status", "false");
  const Write probe =
      Write::patch(core::v1::Pod::resource(), pods().at(0).key(), Patch::merge(Json::object()),
                   {.subresource = "status", .dry_run = true});
  ASSERT_TRUE(eventually([&] { return !test::client().send(probe); }));
  shard()["online"] = false;
  apply();
  EXPECT_TRUE(reaches("WriteRefused"));
  EXPECT_FALSE(is_complete());
  kubectl({"delete", "validatingadmissionpolicybinding", ns()});
  ASSERT_TRUE(reaches("Complete"));
  EXPECT_TRUE(
      all_have(fmt::format(".status.conditions[?(@.type=='{}')].reason", serving_gate), "Offline"));
}

TEST_F(Changes, an_offline_version_takes_no_more_than_the_budget_from_one_that_serves) {
  deploy(group_manifest({{"a", 4}}));
  shard()["online"] = false;
  roll("index:2");
  ASSERT_TRUE(eventually(
      [&] { return read().get("status")["shards"].items().front()["waiting"] == "1 offline"; }));
  EXPECT_TRUE(test::consistently([&] { return count("index:2") == 1; }));
  shard().erase("online");
  apply();
  EXPECT_TRUE(completes_on("index:2"));
}

TEST_F(Changes, without_updating_gracefully_a_new_signature_rolls_with_every_pod_in_routing) {
  Json manifest = group_manifest({{"a", 4}});
  manifest["spec"]["updatingGracefully"] = false;
  manifest["spec"]["drainDelaySeconds"] = 600;
  deploy(manifest);
  const std::string path = R"(.metadata.labels.keelson\.dev/version)";
  const auto before = values(path);
  shard()["signature"] = "2";
  apply();
  ASSERT_TRUE(completes_on("index:1"));
  EXPECT_NE(values(path), before);
  EXPECT_EQ(observer->report().lowest_capacity, 1);
}

TEST_F(Changes, a_higher_level_publishes_a_version_only_as_far_as_the_one_below_has_it) {
  group = group_manifest({{"a", 4}, {"b", 4}}, "50%");
  shard("b")["dependencyLevel"] = 1;
  deploy(group);
  shard("a")["template"]["metadata"]["annotations"][sandbox::annotations::never_ready] = "index:2";
  roll("index:2");
  ASSERT_TRUE(eventually([&] {
    return read().get("status")["shards"].items().back()["waiting"] == "depends on shard a";
  }));
  EXPECT_EQ(count("index:2", "b"), 2);
  EXPECT_EQ(observer->report().ready["g.b"][full_image("index:2")], 0);
  roll("index:3");
  EXPECT_TRUE(completes_on("index:3"));
}

}  // namespace
}  // namespace keelson::rollout
