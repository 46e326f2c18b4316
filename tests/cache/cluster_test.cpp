// Caches of a real API server.

#include "support/cluster.h"

#include <atomic>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/core/hash.h>

#include "scripted_source.h"
#include "support/fault_proxy.h"

namespace keelson {
namespace {

using namespace std::chrono_literals;
using core::v1::ConfigMap;
using test::eventually;
using test::must;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// With etcd 3.4 the watch cache refuses streaming lists. Secrets bypass it, and so can stream.
const bool cluster_configured =
    test::use_cluster({.api_server_flags = {"--watch-cache-sizes=secrets#0"}});

Client client_through(const test::FaultProxy& proxy) {
  Config config = must(Config::from_files({test::cluster().kubeconfig()}));
  config.server = proxy.url();
  return must(Client::create(std::move(config)));
}

Client client_of(const std::string& kubeconfig) {
  return must(Client::create(must(Config::from_files({kubeconfig}))));
}

class LiveCache : public test::ClusterTest {
 protected:
  ConfigMap create(const std::string& name, const std::string& tier = "web") {
    Json object;
    object["metadata"] = Json::object({{"name", name}, {"labels", Json::object({{"tier", tier}})}});
    object["data"]["name"] = name;
    return must(maps.create(object));
  }

  Client client = test::client();
  Api<ConfigMap> maps = client.api<ConfigMap>(ns());
  CacheOptions options{.ns = ns(), .backoff = {20ms, 200ms}};
};

TEST_F(LiveCache, holds_every_page_byte_for_byte_and_follows_changes) {
  for (int i = 0; i < 7; ++i) create("map-" + std::to_string(i));
  options.page_size = 2;
  for (const bool streaming : {true, false}) {
    options.streaming_list = streaming;
    const Cache<ConfigMap> cache(client, options);
    must(cache.wait_synced());
    ASSERT_EQ(cache.size(), 7);
    for (const ConfigMap& served : must(maps.list()).items) {
      const ConfigMap cached = cache.get(served.key());
      EXPECT_EQ(cached.encoding(), Encoding::protobuf);
      EXPECT_EQ(cached.bytes(), served.bytes());
      EXPECT_EQ(must(cached.managed_fields()).size(), 1);
    }

    const ConfigMap changed = must(maps.patch(
        "map-0",
        Patch::merge(Json::object({{"data", Json::object({{"a", streaming ? "1" : "2"}})}}))));
    ASSERT_TRUE(eventually([&] { return cache.get(changed.key()).bytes() == changed.bytes(); }));
    EXPECT_EQ(cache.stats().failures, 0);
  }
}

TEST_F(LiveCache, a_server_that_streams_is_asked_once_for_both_list_and_watch) {
  kubectl({"create", "secret", "generic", "a"});
  const Client observed = client.with_own_hooks();
  std::atomic<int> requests = 0;
  const Hook hook = observed.observe([&](const RequestInfo&) { ++requests; });
  const Cache<core::v1::Secret> cache(observed, options);
  must(cache.wait_synced());
  EXPECT_EQ(cache.size(), 1);
  kubectl({"create", "secret", "generic", "b"});
  ASSERT_TRUE(eventually([&] { return cache.size() == 2; }));
  EXPECT_EQ(requests, 1);
}

TEST_F(LiveCache, a_list_that_is_cut_half_way_ends_with_each_object_reported_once) {
  constexpr int count = 30;
  for (int i = 0; i < count; ++i) {
    Json big;
    big["metadata"]["name"] = "map-" + std::to_string(i);
    big["data"]["filler"] = random_suffix(10'000);
    must(maps.create(big));
  }
  test::FaultProxy proxy(test::cluster().server());
  proxy.cut_after(100'000);
  options.streaming_list = false;
  Cache<ConfigMap> cache(client_through(proxy), options);
  test::Journal journal(cache);
  must(cache.wait_synced());
  EXPECT_GT(proxy.connections(), 1);
  EXPECT_EQ(cache.size(), count);
  EXPECT_THAT(journal.take(),
              testing::AllOf(testing::SizeIs(count), testing::Each(StartsWith("+"))));
}

TEST_F(LiveCache, a_watch_resumes_after_an_outage_without_a_list_and_misses_nothing) {
  test::FaultProxy proxy(test::cluster().server());
  Cache<ConfigMap> cache(client_through(proxy), options);
  must(cache.wait_synced());
  test::Journal journal(cache);
  proxy.refuse();
  ASSERT_TRUE(eventually([&] { return cache.last_error().has_value(); }));
  create("brief");
  must(maps.remove("brief"));
  create("last");
  proxy.heal();
  ASSERT_TRUE(eventually([&] { return cache.contains({ns(), "last"}); }));
  EXPECT_THAT(journal.take(),
              ElementsAre(StartsWith("+brief@"), StartsWith("-brief@"), StartsWith("+last@")));
  EXPECT_EQ(cache.stats().lists, 1);
  EXPECT_FALSE(cache.last_error());
}

TEST_F(LiveCache, an_object_that_leaves_the_selectors_is_deleted) {
  create("a");
  create("b");
  create("c", "db");
  options.label_selector = "tier=web";
  options.field_selector = "metadata.name!=b";
  Cache<ConfigMap> cache(client, options);
  must(cache.wait_synced());
  test::Journal journal(cache);
  kubectl({"label", "--overwrite", "configmap", "b", "other=label"});
  kubectl({"label", "--overwrite", "configmap", "a", "tier=db"});
  ASSERT_TRUE(eventually([&] { return cache.size() == 0; }));
  EXPECT_THAT(journal.take(), ElementsAre(StartsWith("+a@"), StartsWith("-a@")));
}

TEST_F(LiveCache, missing_permission_is_reported_and_granting_it_is_enough) {
  const Cache<ConfigMap> cache(client_of(must(test::cluster().add_user("reader"))), options);
  const Error error = cache.wait_synced().error();
  EXPECT_EQ(error.code, Code::forbidden);
  EXPECT_THAT(error.text(), HasSubstr("cannot list resource \"configmaps\""));

  kubectl({"create", "role", "read", "--verb=list,watch", "--resource=configmaps"});
  kubectl({"create", "rolebinding", "read", "--role=read", "--user=reader"});
  EXPECT_TRUE(eventually([&] { return cache.synced(); }));
}

TEST_F(LiveCache, a_bad_selector_is_reported) {
  options.field_selector = "data.a=b";
  const Cache<ConfigMap> cache(client, options);
  EXPECT_THAT(cache.wait_synced().error().text(), HasSubstr("data.a"));
}

TEST_F(LiveCache, a_missing_crd_is_reported_and_installing_it_is_enough) {
  const Resource widgets{"example.com", "v1", "Widget", "widgets"};
  const Cache<> cache(client, widgets, options);
  const Error error = cache.wait_synced().error();
  EXPECT_EQ(error.code, Code::not_found);
  EXPECT_THAT(error.text(), HasSubstr("CRD"));

  kubectl({"create", "-f", "-"}, R"(
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.example.com}
    spec:
      group: example.com
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  )");
  ASSERT_TRUE(eventually([&] { return cache.synced(); }));

  Json widget;
  widget["metadata"]["name"] = "a";
  widget["metadata"]["labels"]["size"] = "large";
  widget["spec"]["count"] = 9007199254740993;
  const Object created = must(client.api(widgets, ns()).create(widget));
  ASSERT_TRUE(eventually([&] { return cache.contains(created.key()); }));
  EXPECT_EQ(must(cache.get(created.key()).json()), must(created.json()));
  EXPECT_EQ(cache.list(ns(), must(Selector::parse("size=large"))).size(), 1);
}

TEST_F(LiveCache, catches_up_with_what_happened_while_it_was_cut_off_by_a_crash) {
  create("gone");
  create("reborn");
  create("same");
  // The gate keeps the cache away until the server has restarted twice, and so forgotten the
  // events.
  std::mutex gate;
  const ListWatch real = list_watch(client, ConfigMap::resource(), ns(), {});
  ListWatch gated = real;
  gated.watch = [&](const WatchOptions& watch, const auto& each, const std::stop_token& stop) {
    {
      const std::lock_guard pass(gate);
    }
    return real.watch(watch, each, stop);
  };
  Cache<ConfigMap> cache(gated, ConfigMap::resource(), options);
  must(cache.wait_synced());
  create("watched");
  ASSERT_TRUE(eventually([&] { return cache.size() == 4; }));
  test::Journal journal(cache);
  journal.take();
  {
    const std::lock_guard closed(gate);
    must(test::cluster().restart(sandbox::Component::api_server));
    ASSERT_TRUE(eventually([&] { return maps.list().has_value(); }));
    must(maps.remove("gone"));
    must(maps.remove("reborn"));
    create("reborn");
    must(test::cluster().restart(sandbox::Component::api_server));
  }
  ASSERT_TRUE(eventually([&] { return cache.stats().lists == 2; }));
  EXPECT_THAT(journal.take(),
              ElementsAre(StartsWith("-reborn@"), StartsWith("+reborn@"), StartsWith("-gone@")));
}

}  // namespace
}  // namespace keelson
