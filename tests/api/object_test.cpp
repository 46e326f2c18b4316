#include <algorithm>
#include <random>
#include <ranges>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/api/apps/v1.h>
#include <keelson/api/core/v1.h>
#include <keelson/api/object_parts.h>

#include "api/wire.h"
#include "transcode.h"

namespace keelson {
namespace {

using core::v1::Pod;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view pod_text = R"({
  "apiVersion": "v1", "kind": "Pod",
  "metadata": {
    "name": "web-0", "namespace": "shop", "uid": "u1", "resourceVersion": "7",
    "creationTimestamp": "2024-05-06T07:08:09Z",
    "labels": {"app": "web", "empty": ""},
    "managedFields": [{"manager": "kubelet", "fieldsV1": {"f:status": {}}}],
    "ownerReferences": [{"apiVersion": "v1", "kind": "K", "name": "o", "uid": "u0", "controller": true}]
  },
  "spec": {
    "nodeName": "node-1", "priority": 0, "runtimeClassName": "",
    "securityContext": {"runAsUser": 9007199254740993, "supplementalGroups": [0, -5]},
    "containers": [
      {"name": "app", "args": ["", "b"], "resources": {"limits": {"memory": "1536Mi"}},
       "readinessProbe": {"httpGet": {"port": "http"}}, "livenessProbe": {"tcpSocket": {"port": 80}}},
      {"name": "proxy"}],
    "volumes": [{"name": "scratch", "emptyDir": {}}]
  },
  "status": {"podIP": "10.0.0.1"}
})";

template <class T>
concept LendsSpec = requires { std::declval<T>().spec(); };
template <class T>
concept LendsAnyOfObject =
    requires { std::declval<T>().name(); } || requires { std::declval<T>().ns(); } ||
    requires { std::declval<T>().uid(); } || requires { std::declval<T>().kind(); } ||
    requires { std::declval<T>().api_version(); } || requires { std::declval<T>().metadata(); } ||
    requires { std::declval<T>().resource_version(); } ||
    requires { std::declval<T>().label(""); } || requires { std::declval<T>().annotation(""); };

// Borrowing from a temporary handle doesn't compile.
static_assert(LendsSpec<Pod&> && LendsSpec<const Pod&>);
static_assert(!LendsSpec<Pod> && !LendsSpec<const Pod>);
static_assert(LendsAnyOfObject<const Object&>);
static_assert(!LendsAnyOfObject<Object> && !LendsAnyOfObject<const Object> &&
              !LendsAnyOfObject<Pod>);
static_assert(!LendsSpec<decltype(std::declval<Result<Pod>>().value())>);

static_assert(std::ranges::forward_range<Repeated<core::v1::Container>>);
static_assert(std::ranges::forward_range<Map<Quantity>>);

std::string pod_protobuf() { return test::to_protobuf(Json::parse(pod_text).value()); }

class EitherEncoding : public testing::TestWithParam<Encoding> {
 protected:
  const std::string bytes = GetParam() == Encoding::json ? std::string(pod_text) : pod_protobuf();
  const Pod pod{(GetParam() == Encoding::json ? Object::from_json_text(bytes)
                                              : Object::from_protobuf("v1", "Pod", bytes))
                    .value()};
};

INSTANTIATE_TEST_SUITE_P(Object, EitherEncoding,
                         testing::Values(Encoding::protobuf, Encoding::json));

TEST_P(EitherEncoding, metadata_reads_the_same) {
  EXPECT_EQ(pod.encoding(), GetParam());
  EXPECT_EQ(pod.key(), (Key{"shop", "web-0"}));
  EXPECT_EQ(pod.uid(), "u1");
  EXPECT_EQ(pod.resource_version(), "7");
  EXPECT_EQ(pod.label("app"), "web");
  EXPECT_EQ(pod.label("empty"), "");
  EXPECT_EQ(pod.label("other"), std::nullopt);
  EXPECT_EQ(pod.metadata().creation_timestamp(), parse_time("2024-05-06T07:08:09Z").value());
  EXPECT_EQ(pod.metadata().deletion_timestamp(), std::nullopt);
  EXPECT_EQ(pod.metadata().owner_references()[0].controller(), true);
}

TEST_P(EitherEncoding, views_read_the_same) {
  const auto containers = pod.spec().containers();
  EXPECT_EQ(pod.spec().node_name(), "node-1");
  EXPECT_EQ(pod.status().pod_ip(), "10.0.0.1");
  EXPECT_EQ(containers.size(), 2);
  EXPECT_EQ(containers[1].name(), "proxy");
  EXPECT_THAT(containers[0].args(), ElementsAre("", "b"));
  EXPECT_EQ(containers[0].resources().limits().get("memory"), Quantity::parse("1.5Gi").value());
  EXPECT_EQ(containers[0].readiness_probe().http_get().port(), IntOrString("http"));
  EXPECT_EQ(containers[0].liveness_probe().tcp_socket().port(), IntOrString(80));
  EXPECT_EQ(pod.spec().security_context().run_as_user(), 9007199254740993);
  EXPECT_THAT(pod.spec().security_context().supplemental_groups(), ElementsAre(0, -5));
}

TEST_P(EitherEncoding, zero_is_not_absent) {
  EXPECT_EQ(pod.spec().priority(), 0);
  EXPECT_EQ(pod.spec().active_deadline_seconds(), std::nullopt);
  EXPECT_TRUE(pod.spec().has_runtime_class_name());
  EXPECT_FALSE(pod.spec().has_preemption_policy());
  EXPECT_TRUE(pod.spec().volumes()[0].empty_dir());
  EXPECT_FALSE(pod.spec().volumes()[0].secret());
  EXPECT_FALSE(pod.spec().containers()[2]);
}

TEST_P(EitherEncoding, nothing_is_lost) {
  const Json expected = Json::parse(pod_text).value();
  EXPECT_EQ(pod.bytes(), bytes);
  EXPECT_EQ(pod.json().value(), expected);
  EXPECT_EQ(pod.managed_fields().value(), expected["metadata"]["managedFields"]);
}

TEST(Object, an_empty_handle_reads_as_absent) {
  const Pod none;
  EXPECT_FALSE(none);
  EXPECT_EQ(none.name(), "");
  EXPECT_TRUE(none.spec().containers().empty());
  EXPECT_EQ(none.managed_fields().value(), Json::array());
  EXPECT_TRUE(failed_with(none.json(), Code::invalid));
}

TEST(Object, another_kind_is_refused_and_never_misread) {
  const Object pod = Object::from_json_text(pod_text).value();
  EXPECT_TRUE(object_cast<Pod>(pod));
  EXPECT_THAT(object_cast<apps::v1::Deployment>(pod).error().message,
              HasSubstr("v1 Pod shop/web-0 is not of kind apps/v1 Deployment"));
  const apps::v1::Deployment mistaken(pod);
  EXPECT_EQ(mistaken.name(), "web-0");
  EXPECT_FALSE(mistaken.spec());
}

TEST(Object, fields_of_a_newer_server_stay_in_the_bytes) {
  std::string newer = pod_protobuf();
  detail::append_bytes(newer, 900, "new");
  const Pod pod(Object::from_protobuf("v1", "Pod", newer).value());
  EXPECT_EQ(pod.bytes(), newer);
  EXPECT_EQ(pod.json().value(), Json::parse(pod_text).value());

  Json json = Json::parse(pod_text).value();
  json["spec"]["fromTheFuture"] = 1;
  EXPECT_EQ(Object::from_json(json).value().json().value(), json);
}

TEST(Object, a_custom_resource_keeps_its_text_wherever_managed_fields_stand) {
  for (const std::string metadata :
       {R"({"name":"a"})", R"({"managedFields":[{"manager":"}\"],"}],"name":"a"})",
        R"({ "name" : "a" , "managedFields" : [ {"manager":"m"} ] })",
        R"({"annotations":{"managedFields":"\\"},"managedFields":[{"manager":"m"}],"name":"a"})"}) {
    const std::string text =
        R"({"spec":{"metadata":{"managedFields":1}},"metadata":)" + metadata + "}";
    const Object object = Object::from_json_text(text, "example.com/v1", "Widget").value();
    EXPECT_EQ(object.bytes(), text);
    EXPECT_EQ(object.name(), "a");
    EXPECT_EQ(object.json().value().get("kind"), "Widget");
    EXPECT_EQ(detail::ObjectAccess::body(object).find("manager"), std::string_view::npos) << text;
  }
}

TEST(Object, whatever_a_server_can_store_in_a_custom_resource_is_taken) {
  const std::string start =
      R"({"apiVersion":"a.dev/v1","kind":"A","metadata":{"name":"a"},"spec":)";
  const std::string numbers =
      start +
      R"([100000000000000000000,-10000000000000000000,9007199254740993,"\"100000000000000000000"]})";
  const Object large = Object::from_json_text(numbers).value();
  EXPECT_EQ(large.bytes(), numbers);
  EXPECT_EQ(large.json().value().get("spec"),
            Json::array({1e20, -1e19, 9007199254740993, "\"100000000000000000000"}));

  const Object deep =
      Object::from_json_text(start + std::string(9000, '[') + std::string(9000, ']') + "}").value();
  EXPECT_EQ(deep.name(), "a");
  EXPECT_TRUE(failed_with(deep.json(), Code::limit_exceeded));
}

TEST(Object, a_status_has_no_object_metadata) {
  const Object status =
      Object::from_json_text(R"({"metadata":{"continue":"token"},"code":410})", "v1", "Status")
          .value();
  EXPECT_EQ(status.ns(), "");
}

TEST(Object, a_field_of_the_wrong_type_is_named) {
  const auto why = [](std::string_view text) {
    return Object::from_json_text(text, "v1", "Pod").error().message;
  };
  EXPECT_EQ(why(R"({"spec":{"priority":"1"}})"), "spec.priority must be an integer");
  EXPECT_EQ(why(R"({"spec":{"priority":4294967296}})"),
            "spec.priority must be an integer of 32 bits");
  EXPECT_EQ(why(R"({"metadata":{"labels":{"a":1}}})"), "metadata.labels.a must be a string");
  EXPECT_EQ(why("[]"), "not a JSON object");
  EXPECT_THAT(why("<html>"), HasSubstr("not JSON"));
}

TEST(Object, deep_nesting_meets_a_limit) {
  Json schema = Json::object();
  std::string message;
  const auto wrap = [&](std::uint32_t field) {
    std::string outer;
    detail::append_bytes(outer, field, message);
    message = outer;
  };
  for (int depth = 0; depth < 500; ++depth) {
    schema = Json::object({{"not", std::move(schema)}});
    wrap(28);
  }
  for (const std::uint32_t field : {1, 4, 7, 2}) wrap(field);
  Json crd;
  crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = schema;

  const std::string version = "apiextensions.k8s.io/v1";
  const std::string kind = "CustomResourceDefinition";
  EXPECT_TRUE(failed_with(Object::from_json_text(crd.dump(), version, kind), Code::limit_exceeded));
  EXPECT_TRUE(failed_with(Object::from_protobuf(version, kind, message).value().json(),
                          Code::limit_exceeded));
}

TEST(Object, a_truncated_message_is_an_error) {
  const std::string whole = pod_protobuf();
  int accepted = 0;
  for (std::size_t size = 1; size < whole.size(); ++size) {
    const auto cut = Object::from_protobuf("v1", "Pod", whole.substr(0, size));
    if (!failed_with(cut, Code::malformed)) ++accepted;
  }
  EXPECT_EQ(accepted, 2) << "only cuts between metadata, spec and status leave whole messages";
}

TEST(Object, views_of_damaged_bytes_stay_within_them) {
  std::mt19937 random(1);
  const std::string whole = pod_protobuf();
  int unreadable = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string bytes = whole;
    for (int i = 0; i <= round % 4; ++i)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto object = Object::from_protobuf("v1", "Pod", bytes);
    if (!object) continue;
    const Pod pod(*object);
    const std::string_view body = detail::ObjectAccess::body(pod);
    const auto inside = [&](std::string_view part) {
      return part.empty() || (part.begin() >= body.begin() && part.end() <= body.end());
    };
    ASSERT_TRUE(inside(pod.name()) && inside(pod.status().pod_ip()));
    for (const auto [key, value] : pod.metadata().labels()) {
      ASSERT_TRUE(inside(key) && inside(value));
    }
    for (const auto container : pod.spec().containers()) {
      ASSERT_TRUE(std::ranges::all_of(container.args(), inside));
      for (const auto limit : container.resources().limits()) ASSERT_TRUE(inside(limit.first));
    }
    if (failed_with(pod.json(), Code::malformed)) ++unreadable;
  }
  EXPECT_GT(unreadable, 100);
}

TEST(Resource, built_in_kinds_know_their_collection) {
  EXPECT_EQ(apps::v1::Deployment::resource(),
            (Resource{"apps", "v1", "Deployment", "deployments", true}));
  EXPECT_FALSE(core::v1::Node::resource().namespaced);
  EXPECT_EQ(find_builtin_resource("events.k8s.io/v1", "Event")->name(), "events.events.k8s.io");
  EXPECT_EQ(find_builtin_resource("example.com/v1", "Pod"), nullptr);
}

}  // namespace
}  // namespace keelson
