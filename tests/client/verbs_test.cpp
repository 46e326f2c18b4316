#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/client/discovery.h>

#include "support/cluster.h"
#include "surroundings.h"

namespace keelson::test {
namespace {

using core::v1::ConfigMap;
using core::v1::Pod;
using testing::HasSubstr;

constexpr std::string_view pod_body = R"({"metadata":{"labels":{"app":"a"}},"spec":{"containers":[
    {"name":"a","image":"a","resources":{"requests":{"cpu":"1"}}},{"name":"b","image":"b"}]}})";

Json whole(const Result<Object>& object) { return must(must(object).json()); }

/// Every test runs once with protobuf and once with JSON.
class Verbs : public ClusterTest, public testing::WithParamInterface<Encoding> {
 protected:
  Client own = (GetParam() == Encoding::json ? client().with_json() : client()).with_own_hooks();
  Api<ConfigMap> maps = own.api<ConfigMap>(ns());
  Api<Pod> pods = own.api<Pod>(ns());
};

INSTANTIATE_TEST_SUITE_P(In, Verbs, testing::Values(Encoding::protobuf, Encoding::json),
                         [](const auto& each) { return each.index == 0 ? "protobuf" : "json"; });

TEST_P(Verbs, what_is_created_can_be_read_and_errors_carry_the_status) {
  must(pods.create(named("web", pod_body)));
  const Pod pod = must(pods.get("web"));
  EXPECT_EQ(pod.encoding(), GetParam());
  EXPECT_EQ(must(pod.json()), json(kubectl({"get", "pod/web", "-ojson", "--show-managed-fields"})));
  const Object brief = must(own.get(Pod::resource(), pod.key(), {.metadata_only = true}));
  EXPECT_EQ(brief.kind(), "PartialObjectMetadata");
  EXPECT_EQ(brief.uid(), pod.uid());

  EXPECT_TRUE(failed_with(pods.create(named("web", pod_body)), Code::already_exists));
  EXPECT_TRUE(failed_with(pods.create(named("empty")), Code::invalid));
  const Error error = pods.get("none").error();
  EXPECT_EQ(error.text(), "get pods " + ns() + "/none: pods \"none\" not found");
  EXPECT_EQ(error.status, 404);
  EXPECT_EQ(error.reason, "NotFound");
}

TEST_P(Verbs, each_type_of_patch_has_its_own_meaning) {
  must(pods.create(named("web", pod_body)));
  const Json second = json(R"({"spec":{"containers":[{"name":"b","image":"b2"}]}})");
  EXPECT_EQ(whole(pods.patch("web", Patch::strategic(second)))["spec"]["containers"].size(), 2);
  EXPECT_TRUE(failed_with(pods.patch("web", Patch::merge(second)), Code::invalid));
  const auto unlabel = Patch::json(json(R"([{"op":"remove","path":"/metadata/labels/app"}])"));
  EXPECT_FALSE(whole(pods.patch("web", unlabel))["metadata"].contains("labels"));

  must(maps.apply(named("m", R"({"data":{"k":"1"}})")));
  const Json other = named("m", R"({"data":{"k":"2"}})");
  EXPECT_TRUE(failed_with(maps.apply(other, {.field_manager = "other"}), Code::conflict));
  Json forced = whole(maps.apply(other, {.field_manager = "other", .force = true}));
  EXPECT_EQ(forced["metadata"]["managedFields"][0]["manager"], Json("other"));
}

TEST_P(Verbs, an_update_is_conditional_and_writes_only_a_change) {
  const ConfigMap first = must(maps.create(named("m")));
  int writes = 0;
  const Hook hook = own.observe([&](const RequestInfo& info) { writes += info.write ? 1 : 0; });
  const auto edit = [](Json& object) { object["data"]["k"] = "v"; };
  const ConfigMap second = must(maps.update(first, edit));
  must(maps.update(second, edit));
  EXPECT_EQ(writes, 1);
  EXPECT_TRUE(failed_with(maps.update(first, edit), Code::conflict));
  EXPECT_TRUE(failed_with(maps.replace(must(first.json())), Code::conflict));
  EXPECT_FALSE(whole(maps.replace(named("m"))).contains("data"));
}

TEST_P(Verbs, a_dry_run_changes_nothing) {
  must(maps.create(named("m"), {.dry_run = true}));
  EXPECT_TRUE(failed_with(maps.get("m"), Code::not_found));
  const Pod pod = must(pods.create(named("web", pod_body)));
  must(pods.patch("web", Patch::merge(json(R"({"metadata":{"labels":null}})")), {.dry_run = true}));
  must(pods.remove("web", {.dry_run = true}));
  must(pods.evict("web", {.dry_run = true}));
  must(pods.remove_all({}, {.dry_run = true}));
  Write late = Write::remove(Pod::resource(), pod.key());
  late.options.dry_run = true;
  must(own.send(late));
  EXPECT_EQ(whole(pods.get("web")), must(pod.json()));
}

TEST_P(Verbs, a_delete_heeds_preconditions_grace_and_propagation) {
  const Pod pod = must(pods.create(named("web", pod_body)));
  must(pods.bind("web", "node"));
  EXPECT_TRUE(failed_with(pods.remove("web", {.uid = "other"}), Code::conflict));
  EXPECT_TRUE(failed_with(pods.remove("web", {.resource_version = "1"}), Code::conflict));
  must(pods.remove("web", {.uid = std::string(pod.uid()), .grace_seconds = 77}));
  EXPECT_EQ(whole(pods.get("web"))["metadata"]["deletionGracePeriodSeconds"], Json(77));
  must(pods.remove("web", {.grace_seconds = 0}));
  EXPECT_TRUE(failed_with(pods.get("web"), Code::not_found));

  must(maps.create(named("m")));
  must(maps.remove("m", {.propagation = Propagation::orphan}));
  EXPECT_EQ(whole(maps.get("m"))["metadata"]["finalizers"], Json::array({"orphan"}));
}

TEST_P(Verbs, subresources_reach_status_size_and_scale) {
  const Pod pod = must(pods.create(named("web", pod_body)));
  must(pods.update_status(pod, [](Json& object) { object["status"]["message"] = "m"; }));
  Json status = whole(pods.patch_status("web", Patch::merge(json(R"({"status":{"reason":"r"}})"))));
  EXPECT_EQ(status["status"]["message"], Json("m"));
  EXPECT_EQ(status["status"]["reason"], Json("r"));
  const Json more =
      json(R"({"spec":{"containers":[{"name":"a","resources":{"requests":{"cpu":"2"}}}]}})");
  Json resized = whole(pods.resize("web", Patch::strategic(more)));
  EXPECT_EQ(resized["spec"]["containers"][0]["resources"]["requests"]["cpu"], Json("2"));

  const auto controllers = own.api<core::v1::ReplicationController>(ns());
  Json controller = named("c");
  controller["spec"]["template"] = json(pod_body);
  must(controllers.create(controller));
  must(controllers.scale("c", 3));
  EXPECT_EQ(whole(controllers.get_scale("c"))["spec"]["replicas"], Json(3));
  must(controllers.scale("c", 0));
  EXPECT_EQ(whole(controllers.get("c"))["spec"]["replicas"], Json(0));
}

TEST_P(Verbs, an_eviction_that_a_budget_forbids_fails_at_once) {
  must(pods.create(named("web", pod_body)));
  must(pods.patch_status("web", Patch::merge(json(R"({"status":{"phase":"Running"}})"))));
  kubectl({"create", "pdb", "budget", "--selector=app=a", "--min-available=1"});
  int attempts = 0;
  const Hook hook = own.observe([&](const RequestInfo&) { ++attempts; });
  EXPECT_TRUE(failed_with(pods.evict("web"), Code::too_many_requests));
  EXPECT_EQ(attempts, 1);
  kubectl({"delete", "pdb", "budget", "--wait=false"});
  must(pods.evict("web"));
  EXPECT_TRUE(failed_with(pods.get("web"), Code::not_found));
}

TEST_P(Verbs, a_batch_of_mixed_writes_is_listed_page_by_page) {
  std::vector<Write> writes = {Write::remove(config_maps, {ns(), "none"}),
                               Write::create(Pod::resource(), ns(), named("web", pod_body))};
  for (int i = 0; i < 600; ++i) {
    Json map = named("m" + std::to_string(i));
    map["metadata"]["labels"]["third"] = std::to_string(i % 3);
    map["data"]["k"] = std::string(4000, 'v');
    writes.push_back(Write::create(config_maps, ns(), map));
  }
  const auto results = own.send_all(writes);
  EXPECT_TRUE(failed_with(results[0], Code::not_found));
  for (std::size_t i = 1; i < writes.size(); ++i) EXPECT_EQ(must(results[i]).key(), writes[i].key);

  int pages = 0;
  const Hook hook = own.observe([&](const RequestInfo&) { ++pages; });
  const auto all = must(maps.list());
  EXPECT_EQ(pages, 2);
  ASSERT_EQ(all.items.size(), 600);
  EXPECT_EQ(all.items[599].kind(), "ConfigMap");
  EXPECT_EQ(must(maps.list({.field_selector = "metadata.name=m7"})).items.size(), 1);
  const auto brief = must(own.list(config_maps, ns(), {.page_size = 250, .metadata_only = true}));
  ASSERT_EQ(brief.items.size(), 600);
  EXPECT_EQ(brief.items[0].kind(), "PartialObjectMetadata");
  EXPECT_EQ(error_of(maps.list_each({}, [](const auto&) { return fail(Code::unknown, "enough"); })),
            "enough");

  must(maps.remove_all({.label_selector = "third=0"}));
  EXPECT_EQ(must(maps.list()).items.size(), 400);
}

TEST_P(Verbs, a_watch_carries_on_from_a_list_and_survives_a_cancelled_wait) {
  auto watch = must(maps.watch({.resource_version = must(maps.list()).resource_version}));
  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_TRUE(failed_with(watch.next(stopped.get_token()), Code::cancelled));
  must(maps.create(named("m")));
  must(maps.replace(named("m", R"({"data":{"k":"v"}})")));
  must(maps.remove("m"));
  for (const EventType type : {EventType::added, EventType::modified, EventType::deleted}) {
    const auto event = must(watch.next()).value();
    EXPECT_EQ(event.type, type);
    EXPECT_EQ(event.object.name(), "m");
    EXPECT_EQ(event.object.encoding(), GetParam());
  }
}

TEST_P(Verbs, a_watch_starts_with_what_exists_and_ends_in_good_order) {
  must(maps.create(named("m")));
  auto watch = must(maps.watch({.timeout = std::chrono::seconds(1)}));
  EXPECT_EQ(must(watch.next()).value().object.key().name, "m");
  EXPECT_FALSE(must(watch.next()));
}

class Kinds : public ClusterTest {};

TEST_F(Kinds, a_custom_kind_works_through_discovery_beside_a_broken_group) {
  kubectl({"create", "-f-"}, R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.test.keelson.dev}
spec:
  group: test.keelson.dev
  scope: Namespaced
  names: {kind: Widget, plural: widgets, shortNames: [wd]}
  versions:
  - name: v1
    served: true
    storage: true
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.broken.keelson.dev}
spec: {group: broken.keelson.dev, version: v1, groupPriorityMinimum: 1, versionPriority: 1,
       service: {namespace: default, name: missing}}
)");
  Discovery found;
  ASSERT_TRUE(eventually([&] {
    found = must(Discovery::fetch(client()));
    return found.find("wd") && !found.broken.empty();
  }));
  int requests = 0;
  const Client counted = client().with_own_hooks();
  const Hook hook = counted.observe([&](const RequestInfo&) { ++requests; });
  must(Discovery::fetch(counted));
  EXPECT_EQ(requests, 2);
  EXPECT_EQ(must(found.find_kind("test.keelson.dev/v1", "Widget")), widgets);
  for (const char* name : {"deploy", "Deployment", "deployments.apps", "deployment.v1.apps"}) {
    EXPECT_EQ(must(found.find(name)).name(), "deployments.apps");
  }
  EXPECT_EQ(must(found.find("events")).group, "");
  EXPECT_EQ(must(found.find("events.events")).group, "events.k8s.io");
  EXPECT_FALSE(must(found.find("no")).namespaced);
  EXPECT_THAT(error_of(found.find_kind("apps/v1beta1", "Deployment")), HasSubstr("in apps/v1"));
  kubectl({"delete", "apiservice", "v1.broken.keelson.dev", "--wait=false"});

  const auto api = client().api(widgets, ns());
  auto watch = must(api.watch());
  const Object made = must(api.create(named("w", R"({"big":9007199254740993,"text":["]"]})")));
  must(api.update(made, [](Json& object) { object["more"] = true; }));
  EXPECT_EQ(whole(must(api.list()).items.at(0))["big"].int_or(), 9007199254740993);
  EXPECT_EQ(must(watch.next()).value().object.key().name, "w");
}

TEST_F(Kinds, an_unknown_field_is_a_warning_or_on_request_an_error) {
  std::string warnings;
  Config config = client().config();
  config.on_warning = [&](std::string_view text) { warnings += text; };
  const auto maps = must(Client::create(config)).api<ConfigMap>(ns());
  const Json typo = named("m", R"({"dta":{}})");
  EXPECT_THAT(error_of(maps.create(typo, {.validation = WriteOptions::Validation::strict})),
              HasSubstr("dta"));
  must(maps.create(typo));
  EXPECT_EQ(warnings, "unknown field \"dta\"");
}

}  // namespace
}  // namespace keelson::test
