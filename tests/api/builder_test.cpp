#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/api/applied.h>
#include <keelson/api/apps/v1_builders.h>
#include <keelson/api/coordination/v1_builders.h>
#include <keelson/client/client.h>
#include <keelson/core/yaml.h>

#include "support/cluster.h"

namespace keelson::core::v1 {
namespace {

using apps::v1::Deployment;
using apps::v1::DeploymentBuilder;
using apps::v1::DeploymentSpecBuilder;
using apps::v1::DeploymentStatusBuilder;
using test::must;

template <class T, class Body>
constexpr int verbs_taking = requires(Api<T> api, Body body) {
  api.create(body);
} + requires(Api<T> api, Body body) { api.replace(body); } + requires(Api<T> api, Body body) {
  api.apply(body, {.force = true});
} + requires(Api<T> api, Body body) { api.apply_status(body); };
static_assert(verbs_taking<Pod, PodBuilder> == 4);
static_assert(verbs_taking<Object, PodBuilder> == 4);
static_assert(verbs_taking<Pod, Json> == 4);
static_assert(verbs_taking<Deployment, PodBuilder> == 0);
static_assert(verbs_taking<Pod, PodStatusBuilder> == 0);
static_assert(verbs_taking<Object, PodSpecBuilder> == 0);

Json yaml(std::string_view text) { return must(parse_yaml_document(text)); }

ContainerBuilder web_container() {
  return ContainerBuilder().name("web").image("web:1").add_ports(
      ContainerPortBuilder().container_port(80));
}

DeploymentSpecBuilder spec_with(const ContainerBuilder& container) {
  return DeploymentSpecBuilder()
      .selector(meta::v1::LabelSelectorBuilder().add_match_labels("app", "web"))
      .template_(PodTemplateSpecBuilder()
                     .metadata(meta::v1::ObjectMetaBuilder().add_labels("app", "web"))
                     .spec(PodSpecBuilder().add_containers(container)));
}

TEST(Builder, holds_only_what_was_set_zero_or_not) {
  EXPECT_EQ(DeploymentBuilder().json(), yaml("{apiVersion: apps/v1, kind: Deployment}"));
  EXPECT_EQ(DeploymentSpecBuilder().replicas(0).paused(false).json(),
            yaml("{replicas: 0, paused: false}"));
  EXPECT_EQ(ContainerBuilder().image("").args({}).json(), yaml("{image: '', args: []}"));
  EXPECT_EQ(VolumeBuilder().empty_dir({}).json(), yaml("{emptyDir: {}}"));
}

TEST(Builder, writes_each_scalar_in_the_apis_form) {
  const Time time = must(parse_time("2024-05-06T07:08:09.5Z"));
  EXPECT_EQ(TaintBuilder().time_added(time).json(), yaml("timeAdded: '2024-05-06T07:08:09Z'"));
  EXPECT_EQ(coordination::v1::LeaseSpecBuilder().renew_time(time).json(),
            yaml("renewTime: '2024-05-06T07:08:09.500000Z'"));
  EXPECT_EQ(SecretBuilder().add_data("a", "b").json()["data"], yaml("a: Yg=="));
  EXPECT_EQ(ResourceRequirementsBuilder()
                .limits({{"cpu", Quantity::from_millis(100)}, {"memory", "1Gi"}})
                .json(),
            yaml("limits: {cpu: 100m, memory: 1Gi}"));
  EXPECT_EQ(apps::v1::RollingUpdateDeploymentBuilder().max_surge(0).max_unavailable("25%").json(),
            yaml("{maxSurge: 0, maxUnavailable: 25%}"));
}

TEST(Builder, setters_replace_and_adders_add_from_braces_containers_and_views) {
  const std::vector<std::string> words = {"a", "b"};
  EXPECT_EQ(ContainerBuilder().args({"gone"}).args(words).add_args("c").json(),
            yaml("args: [a, b, c]"));
  const std::map<std::string, std::string> pairs = {{"a", "1"}};
  const ConfigMap map(must(Object::from_json(ConfigMapBuilder().data(pairs).add_data("b", "2"))));
  EXPECT_EQ(ServiceSpecBuilder().selector(map.data()).set("newer", true).json(),
            yaml("{selector: {a: '1', b: '2'}, newer: true}"));
}

TEST(Builder, metadata_keeps_the_name_and_there_is_one_controller) {
  const Object first = must(Object::from_json(ConfigMapBuilder("first").uid("1")));
  const Object second = must(Object::from_json(DeploymentBuilder("second").uid("2")));
  const auto pod = PodBuilder("a", "b")
                       .label("c", "d")
                       .annotation("e", "f")
                       .metadata(meta::v1::ObjectMetaBuilder().add_finalizers("g"))
                       .controlled_by(first)
                       .controlled_by(second);
  EXPECT_EQ(pod.json()["metadata"],
            yaml("{name: a, namespace: b, labels: {c: d}, annotations: {e: f}, finalizers: [g],"
                 " ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: second,"
                 " uid: '2', controller: true, blockOwnerDeletion: true}]}"));
}

class Applying : public test::ClusterTest {
 protected:
  const Api<Deployment> api_ = test::client().with_field_manager("us").api<Deployment>(ns());
};

TEST_F(Applying, zero_is_sent_and_what_is_left_unset_is_given_up) {
  const auto spec = spec_with(web_container());
  const Deployment none =
      must(api_.apply(DeploymentBuilder("web").spec(DeploymentSpecBuilder(spec).replicas(0)),
                      {.validation = WriteOptions::Validation::strict}));
  EXPECT_EQ(none.spec().replicas(), 0);
  const Deployment unset = must(api_.apply(DeploymentBuilder("web").spec(spec)));
  EXPECT_EQ(unset.spec().replicas(), 1);

  kubectl({"scale", "deployment/web", "--replicas=5"});
  const Deployment scaled = must(api_.apply(DeploymentBuilder("web").spec(spec)));
  EXPECT_EQ(scaled.spec().replicas(), 5);
}

TEST_F(Applying, a_status_goes_only_to_the_object_with_its_uid) {
  const Deployment made =
      must(api_.create(DeploymentBuilder()
                           .metadata(meta::v1::ObjectMetaBuilder().generate_name("web-"))
                           .spec(spec_with(web_container()))));
  auto status = DeploymentBuilder(made.name())
                    .uid(made.uid())
                    .status(DeploymentStatusBuilder().replicas(2).ready_replicas(0).add_conditions(
                        apps::v1::DeploymentConditionBuilder().type("Checked").status("True")));
  const Deployment after = must(api_.apply_status(status));
  EXPECT_EQ(after.status().replicas(), 2);
  EXPECT_EQ(after.status().conditions()[0].type(), "Checked");
  EXPECT_TRUE(is_applied(after, status, "us", "status"));
  EXPECT_FALSE(is_applied(after, status, "us"));

  status.uid("another");
  EXPECT_FALSE(is_applied(after, status, "us", "status"));
  EXPECT_FALSE(api_.apply_status(status));
}

TEST_F(Applying, is_applied_holds_just_when_the_server_would_change_nothing) {
  const auto env = [](const char* name) { return EnvVarBuilder().name(name).value("1"); };
  const auto with = [](const ContainerBuilder& container) {
    return DeploymentBuilder("web").spec(spec_with(container));
  };
  const auto finalizers = [&](const ListOf<std::string_view>& names) {
    return with(web_container()).metadata(meta::v1::ObjectMetaBuilder().finalizers(names));
  };
  const std::vector<DeploymentBuilder> wishes = {
      with(web_container()),
      with(web_container()).label("a", "b"),
      with(web_container().image("web:2")),
      with(web_container().tty(false)),
      with(web_container().tty(true)),
      with(web_container().args({"a", "b"})),
      with(web_container().args({"a"})),
      with(web_container().env({env("A"), env("B")})),
      with(web_container().env({env("B"), env("A")})),
      with(web_container().env({env("B")})),
      with(web_container().add_ports(ContainerPortBuilder().container_port(81).protocol("UDP"))),
      finalizers({"example.com/a", "example.com/b"}),
      finalizers({"example.com/a"})};
  for (const DeploymentBuilder& applied : wishes) {
    const Deployment live = must(api_.apply(applied));
    for (const DeploymentBuilder& wanted : wishes) {
      EXPECT_EQ(is_applied(live, wanted, "us"), &wanted == &applied)
          << applied.json() << " then " << wanted.json();
    }
    const Deployment again = must(api_.apply(applied));
    EXPECT_EQ(again.resource_version(), live.resource_version());
  }
}

TEST_F(Applying, is_applied_minds_only_other_writers_changes_to_our_fields) {
  const auto wanted = DeploymentBuilder("web").spec(spec_with(web_container()));
  EXPECT_FALSE(is_applied({}, wanted, "us"));
  EXPECT_FALSE(is_applied(must(api_.apply(wanted)), wanted, "them"));
  kubectl({"scale", "deployment/web", "--replicas=5"});
  kubectl({"patch", "deployment/web", "-p",
           R"({"spec":{"template":{"spec":{"containers":[{"name":"sidecar","image":"a"}]}}}})"});
  EXPECT_TRUE(is_applied(must(api_.get("web")), wanted, "us"));
  kubectl({"set", "image", "deployment/web", "web=web:2"});
  EXPECT_FALSE(is_applied(must(api_.get("web")), wanted, "us"));
  EXPECT_TRUE(is_applied(must(api_.apply(wanted, {.force = true})), wanted, "us"));
}

}  // namespace
}  // namespace keelson::core::v1
