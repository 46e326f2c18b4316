// Caches of a real API server.

#include "support/cluster.h"

#include <atomic>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/cache/event_stream.h>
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

TEST_F(LiveCache, a_source_uses_the_version_that_it_was_given_for_its_first_read_alone) {
  const ListOptions which{.resource_version = "bad"};
  const auto ignore = [](const Object& /*item*/) {};
  const ListWatch listed = list_watch(client, maps.resource(), ns(), which);
  EXPECT_FALSE(listed.list(ignore, {}));
  EXPECT_TRUE(listed.list(ignore, {}));

  kubectl({"create", "configmap", "a"});
  const ListWatch watched = list_watch(client, maps.resource(), ns(), which);
  std::stop_source enough;
  const auto until_an_object = [&](const WatchEvent<>& event) {
    if (event.object) enough.request_stop();
  };
  std::ignore = watched.watch({}, until_an_object, enough.get_token());
  EXPECT_TRUE(watched.list(ignore, {}));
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

TEST_F(LiveCache, a_server_that_knows_no_roles_is_given_time_before_its_refusal_counts) {
  const Client early = client_of(must(test::cluster().add_user("early")));
  const auto bindings =
      client.api(*find_builtin_resource("rbac.authorization.k8s.io/v1", "ClusterRoleBinding"));
  std::vector<Json> forgotten;
  for (const char* name : {"system:discovery", "system:public-info-viewer"}) {
    forgotten.push_back(must(must(bindings.get(name)).json()));
    forgotten.back()["metadata"] = Json::object({{"name", name}});
    must(bindings.remove(name));
  }
  EXPECT_TRUE(eventually([&] { return !early.request({.path = "/readyz"}); }));
  const Instant began = Clock::system().now();
  EXPECT_TRUE(failed_with(Cache<ConfigMap>(early, options).wait_synced(), Code::forbidden));
  EXPECT_GE(Clock::system().now() - began, 10s);
  for (const Json& binding : forgotten) must(bindings.create(binding));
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

  options.metadata_only = true;
  const Cache<> metadata(client, widgets, options);
  must(metadata.wait_synced());
  const Object partial = metadata.get(created.key());
  EXPECT_EQ(partial.kind(), "Widget");
  EXPECT_TRUE(must(partial.json())["spec"].is_null());
  const Object written =
      must(client.api(widgets, ns()).update(partial, [](Json& all) { all["spec"]["more"] = 1; }));
  EXPECT_EQ(must(written.json())["spec"]["count"], widget["spec"]["count"]);
}

TEST_F(LiveCache, metadata_only_keeps_the_kind_and_an_update_of_it_loses_nothing) {
  create("listed");
  options.metadata_only = true;
  const Cache<ConfigMap> cache(client, options);
  must(cache.wait_synced());
  create("watched");
  ASSERT_TRUE(eventually([&] { return cache.size() == 2; }));
  for (const ConfigMap& cached : cache.list()) {
    EXPECT_EQ(cached.kind(), "ConfigMap");
    EXPECT_EQ(cached.label("tier"), "web");
    EXPECT_TRUE(cached.data().empty());
    const ConfigMap written = must(maps.update(cached, [](Json& map) { map["data"]["b"] = "c"; }));
    EXPECT_EQ(written.data().get("name"), cached.name());
  }
}

TEST_F(LiveCache, a_transform_comes_before_the_store_and_an_update_of_its_result_loses_nothing) {
  create("a");
  options.transform = Transform::edit_json([](Json& map) { map["data"] = Json::object(); });
  Cache<ConfigMap> cache(client, options);
  std::atomic<std::size_t> seen = 0;
  const auto count = [&](const ConfigMap& map) { seen += 1 + 100 * map.data().size(); };
  const Subscription subscription = cache.subscribe({.added = count, .deleted = count});
  must(cache.wait_synced());
  const ConfigMap cached = cache.get({ns(), "a"});
  EXPECT_TRUE(cached.data().empty());
  const ConfigMap written = must(maps.update(cached, [](Json& map) { map["data"]["b"] = "c"; }));
  EXPECT_EQ(written.data().get("name"), "a");
  must(maps.remove("a"));
  ASSERT_TRUE(eventually([&] { return cache.size() == 0; }));
  subscription.wait_caught_up();
  EXPECT_EQ(seen, 2);
}

TEST_F(LiveCache, dropping_managed_fields_drops_nothing_else) {
  const ConfigMap created = create("a");
  Json expected = must(created.json());
  ASSERT_TRUE(expected["metadata"].erase("managedFields"));
  options.transform = Transform::drop_managed_fields();
  for (const Client& reader : {client, client.with_json()}) {
    const Cache<ConfigMap> cache(reader, options);
    must(cache.wait_synced());
    EXPECT_EQ(must(cache.get(created.key()).json()), expected);
  }
}

TEST_F(LiveCache, a_transform_that_fails_or_renames_leaves_the_object_as_it_was) {
  const std::vector<ConfigMap> created{create("renamed"), create("throws")};
  options.transform = Transform::edit_json([](Json& map) {
    if (map["metadata"]["name"] == "throws") throw std::runtime_error("no");
    map["metadata"]["name"] = "other";
  });
  const Cache<ConfigMap> cache(client, options);
  must(cache.wait_synced());
  for (const ConfigMap& map : created) EXPECT_EQ(cache.get(map.key()).bytes(), map.bytes());
}

TEST_F(LiveCache, several_namespaces_need_permission_only_there_and_share_the_lowest_version) {
  const Client tenant = client_of(must(test::cluster().add_user("tenant")));
  const std::string other = test::fresh_namespace();
  const auto admit = [&](const std::string& name) {
    test::kubectl({"-n", name, "create", "role", "read", "--verb=list,watch", "--resource=cm"});
    test::kubectl({"-n", name, "create", "rolebinding", "read", "--role=read", "--user=tenant"});
    test::kubectl({"-n", name, "create", "configmap", "first"});
  };
  admit(ns());
  test::kubectl({"-n", test::fresh_namespace(), "create", "configmap", "elsewhere"});
  options.namespaces = {other, ns()};
  const Cache<ConfigMap> cache(tenant, options);
  ASSERT_TRUE(eventually([&] { return cache.size() == 1; }));
  EXPECT_EQ(cache.wait_synced().error().code, Code::forbidden);
  EXPECT_FALSE(cache.synced());
  EXPECT_EQ(cache.resource_version(), "");

  // The list of the second namespace must not take the first one's objects for vanished.
  admit(other);
  ASSERT_TRUE(eventually([&] { return cache.synced() && cache.size() == 2; }));
  const ConfigMap earlier = create("second");
  const ConfigMap later = must(client.api<ConfigMap>(other).patch(
      "first", Patch::merge(Json::object({{"data", Json::object({{"a", "b"}})}}))));
  ASSERT_TRUE(eventually([&] {
    return cache.contains(earlier.key()) && cache.get(later.key()).bytes() == later.bytes();
  }));
  EXPECT_EQ(cache.resource_version(), earlier.resource_version());
  EXPECT_EQ(cache.size(), 3);
}

TEST_F(LiveCache, many_handlers_streams_and_resyncs_share_one_list_and_one_watch) {
  create("a");
  const Client observed = client.with_own_hooks();
  std::atomic<int> requests = 0;
  const Hook hook = observed.observe([&](const RequestInfo&) { ++requests; });
  ManualClock clock;
  Cache<ConfigMap> cache(observed, {.ns = ns(), .streaming_list = false, .clock = &clock});
  std::atomic<int> added = 0;
  std::atomic<int> resynced = 0;
  std::vector<Subscription> subscriptions(20);
  for (Subscription& subscription : subscriptions) {
    subscription = cache.subscribe(
        {.added = [&](const ConfigMap&) { ++added; },
         .updated = [&](const ConfigMap& before,
                        const ConfigMap& after) { resynced += before.bytes() == after.bytes(); },
         .resync = &subscription == subscriptions.data() ? 10min : 0min});
  }
  EventStream<ConfigMap> stream(cache);
  create("b");
  ASSERT_TRUE(eventually([&] { return added == 40; }));
  EXPECT_EQ(must(stream.next()).object.key().name, "a");
  for (const int expected : {2, 4}) {
    ASSERT_TRUE(clock.await_sleepers());
    clock.advance(10min);
    ASSERT_TRUE(eventually([&] { return resynced == expected; }));
  }
  EXPECT_TRUE(eventually([&] { return requests == 2; }));
  for (const Subscription& subscription : subscriptions) subscription.wait_caught_up();
  EXPECT_EQ(resynced, 4);
}

std::vector<std::string> pull(EventStream<ConfigMap>& stream, int count) {
  std::vector<std::string> events;
  events.reserve(count);
  for (int i = 0; i < count; ++i) {
    const auto event = must(stream.next());
    events.push_back("+~-|"[static_cast<int>(event.type)] + event.object.key().name);
  }
  return events;
}

TEST_F(LiveCache, a_stream_marks_the_end_of_what_existed_and_outlasts_an_outage) {
  create("a");
  test::FaultProxy proxy(test::cluster().server());
  EventStream<ConfigMap> stream(client_through(proxy), options);
  EXPECT_THAT(pull(stream, 2), ElementsAre("+a", "|"));
  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_EQ(stream.next(stopped.get_token()).error().code, Code::cancelled);

  proxy.refuse();
  kubectl({"label", "configmap", "a", "b=c"});
  must(maps.remove("a"));
  proxy.heal();
  EXPECT_THAT(pull(stream, 2), ElementsAre("~a", "-a"));
}

TEST_F(LiveCache, a_stream_that_is_not_read_holds_one_change_for_each_object) {
  create("reborn");
  options.handler_backlog = 0;
  EventStream<ConfigMap> stream(client, options);
  EXPECT_THAT(pull(stream, 2), ElementsAre("+reborn", "|"));
  for (int i = 0; i < 20; ++i) {
    must(maps.remove("reborn"));
    create("reborn");
  }
  create("z");
  ASSERT_TRUE(eventually([&] { return stream.cache().contains({ns(), "z"}); }));
  EXPECT_EQ(stream.backlog(), 2);
  EXPECT_THAT(pull(stream, 3), ElementsAre("-reborn", "+reborn", "+z"));
}

TEST_F(LiveCache, a_stream_reports_a_refusal_instead_of_waiting) {
  options.field_selector = "data.a=b";
  EventStream<ConfigMap> stream(client, options);
  EXPECT_THAT(stream.next().error().text(), HasSubstr("data.a"));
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
  EventStream<ConfigMap> stream(cache);
  pull(stream, 5);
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
  EXPECT_THAT(pull(stream, 3), ElementsAre("-reborn", "+reborn", "-gone"));
}

}  // namespace
}  // namespace keelson
