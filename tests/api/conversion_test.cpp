// Checks the table of types, the views and both conversions against a real API server.

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/api/core/v1.h>
#include <keelson/client/client.h>
#include <keelson/core/file.h>
#include <keelson/core/yaml.h>
#include <keelson/sandbox/programs.h>

#include "filler.h"
#include "read_views.h"
#include "support/cluster.h"
#include "transcode.h"

namespace keelson {
namespace {

using test::must;

// Go writes null for some of what is absent.
Json without_nulls(Json json) {
  if (json.is_array()) {
    for (Json& item : json.edit_items()) item = without_nulls(std::move(item));
  } else if (json.is_object()) {
    std::erase_if(json.edit_members(), [](const auto& member) { return member.second.is_null(); });
    for (auto& [key, value] : json.edit_members()) value = without_nulls(std::move(value));
  }
  return json;
}

const std::set<std::string> never_stored = {
    "Binding",           "ComponentStatus",         "LocalSubjectAccessReview",
    "SelfSubjectReview", "SelfSubjectAccessReview", "SelfSubjectRulesReview",
    "TokenReview",       "SubjectAccessReview"};

// A line for each place where they differ.
std::string difference(const Json& ours, const Json& theirs, const std::string& path = {}) {
  if (ours == theirs) return {};
  std::string lines;
  if (ours.is_object() && theirs.is_object()) {
    std::set<std::string> names;
    for (const Json* side : {&ours, &theirs}) {
      for (const auto& member : side->members()) names.insert(member.first);
    }
    for (const std::string& name : names) {
      lines += difference(ours[name], theirs[name], std::string(path).append(".").append(name));
    }
  } else if (ours.is_array() && theirs.is_array() && ours.size() == theirs.size()) {
    for (std::size_t i = 0; i < ours.size(); ++i)
      lines += difference(ours[i], theirs[i], path + "[]");
  }
  return lines.empty() ? path + " is " + ours.dump() + ", not " + theirs.dump() + "\n" : lines;
}

void expect_views_give(const Object& object, Json expected) {
  expected["metadata"].erase("managedFields");
  EXPECT_EQ(difference(test::read_views(object), expected), "") << "in the views";
}

// Takes one object as the server sent it in each encoding.
void expect_same_as_json(const Object& wire, const Object& text) {
  ASSERT_EQ(wire.encoding(), Encoding::protobuf);
  ASSERT_EQ(text.encoding(), Encoding::json);
  const Json expected = without_nulls(must(text.json()));
  EXPECT_EQ(difference(must(wire.json()), expected), "") << "in json()";
  expect_views_give(wire, expected);
  expect_views_give(text, expected);
  const Object transcoded =
      must(Object::from_protobuf(text.api_version(), text.kind(), test::to_protobuf(expected)));
  EXPECT_EQ(difference(must(transcoded.json()), expected), "") << "there and back";
}

Json filled(const detail::KindType& type, unsigned percent_zero) {
  return test::Filler(percent_zero).fill(*type.message);
}

class Conversion : public test::ClusterTest {};

TEST_F(Conversion, every_stored_kind_converts_to_the_servers_own_json_and_back) {
  kubectl({"create", "namespace", "kinds"});
  const Output created =
      test::kubectl({"create", "-n", "kinds", "-f", "tests/api/data/every_kind.yaml"});
  ASSERT_TRUE(created.status.ok()) << created.err;
  const Client client = test::client();

  for (const Resource& resource : builtin_resources()) {
    if (never_stored.contains(resource.kind)) continue;
    SCOPED_TRACE(resource.api_version() + " " + resource.kind);
    // The server's own controllers may write between two lists.
    std::vector<Object> wire;
    std::vector<Object> text;
    ASSERT_TRUE(test::eventually([&] {
      wire = must(client.list(resource, "")).items;
      text = must(client.with_json().list(resource, "")).items;
      return std::ranges::equal(wire, text, [](const Object& a, const Object& b) {
        return a.resource_version() == b.resource_version();
      });
    }));
    EXPECT_FALSE(wire.empty()) << "add one to every_kind.yaml";
    for (std::size_t i = 0; i < wire.size(); ++i) {
      expect_same_as_json(wire[i], text[i]);
    }
  }
}

TEST_F(Conversion, kinds_that_are_only_answers_convert_to_the_servers_own_json) {
  kubectl({"create", "deployment", "web", "--image=web:1", "--replicas=2"});
  const Client client = test::client();
  // The client itself asks for a Scale as JSON.
  const std::string path = "/apis/apps/v1/namespaces/" + ns() + "/deployments/web/scale";
  const std::string envelope =
      must(client.request({.path = path, .accept = "application/vnd.kubernetes.protobuf"})).body;
  expect_same_as_json(must(Object::from_protobuf("autoscaling/v1", "Scale",
                                                 detail::bytes_at(envelope.substr(4), 2))),
                      must(Object::from_json_text(must(client.request({.path = path})).body)));

  const std::string about = "resourceAttributes: {verb: get, namespace: " + ns() + "}";
  const std::string of_user = "{user: a, groups: [b], extra: {c: [d, e]}, " + about + "}";
  for (const auto& [kind, spec] :
       std::map<std::string, std::string>{{"SubjectAccessReview", of_user},
                                          {"LocalSubjectAccessReview", of_user},
                                          {"SelfSubjectAccessReview", "{" + about + "}"},
                                          {"SelfSubjectRulesReview", "{namespace: a}"},
                                          {"TokenReview", "{token: a, audiences: [b]}"},
                                          {"SelfSubjectReview", "null"}}) {
    SCOPED_TRACE(kind);
    const auto resource = std::ranges::find(builtin_resources(), kind, &Resource::kind);
    const Write review =
        Write::create(*resource, ns(), without_nulls(must(parse_yaml_document("spec: " + spec))));
    // Two answers may differ in their time, and in the order of their rules.
    Object wire;
    Object text;
    EXPECT_TRUE(test::eventually([&] {
      wire = must(client.send(review));
      text = must(client.with_json().send(review));
      return must(wire.json()) == without_nulls(must(text.json()));
    }));
    expect_same_as_json(wire, text);
  }
}

// Where the API server keeps an object.
std::string storage_key(const Resource& resource, const Key& key) {
  const std::map<std::string, std::string> folders = {{"nodes", "minions"},
                                                      {"services", "services/specs"},
                                                      {"endpoints", "services/endpoints"},
                                                      {"replicationcontrollers", "controllers"},
                                                      {"ingresses", "ingress"}};
  const auto folder = folders.find(resource.plural);
  return "/registry/" + (folder == folders.end() ? resource.plural : folder->second) + "/" +
         (resource.namespaced ? key.ns + "/" : "") + key.name;
}

// No valid object sets every field, but the server doesn't validate what it reads. So this puts
// objects straight into the etcd of a cluster of its own.
TEST(EveryField, converts_to_the_servers_own_json_whether_zero_or_not) {
  const std::string etcdctl = must(sandbox::find_cluster_program("etcd")) + "ctl";
  if (!find_program(etcdctl) && std::getenv("CI") == nullptr) {
    GTEST_SKIP() << "needs etcdctl beside etcd";
  }
  const sandbox::Cluster cluster = must(sandbox::Cluster::start());
  const Client client = must(cluster.client());
  // The server acts on these, and nonsense would bring it down.
  const std::set<std::string> live = {"APIService", "CustomResourceDefinition",
                                      "PriorityLevelConfiguration"};

  for (const Resource& resource : builtin_resources()) {
    if (never_stored.contains(resource.kind) || live.contains(resource.kind)) continue;
    for (const unsigned percent_zero : {0, 50, 100}) {
      const Key key{resource.namespaced ? "default" : "", "zero-" + std::to_string(percent_zero)};
      SCOPED_TRACE(resource.api_version() + " " + resource.kind + " " + key.name);
      Json object =
          filled(*detail::find_kind_type(resource.api_version(), resource.kind), percent_zero);
      object["metadata"]["name"] = key.name;
      object["metadata"]["namespace"] = key.ns;
      object["metadata"].erase("resourceVersion");
      // Empty bytes read as absent, and the server never accepts these empty.
      if (resource.kind == "CertificateSigningRequest") object["spec"]["request"] = "YQ==";
      const Output put = must(run_process(
          {.program = etcdctl,
           .arguments = {"--endpoints=unix://etcd-client:0", "put", storage_key(resource, key)},
           .inherit_environment = false,
           .directory = cluster.directory()},
          {.input = object.dump()}));
      ASSERT_TRUE(put.status.ok()) << put.err;
      // The server's own controllers may write between two reads.
      Object wire;
      Object text;
      ASSERT_TRUE(test::eventually([&] {
        wire = must(client.get(resource, key));
        text = must(client.with_json().get(resource, key));
        return wire.resource_version() == text.resource_version();
      }));
      expect_same_as_json(wire, text);
      if (percent_zero == 0) {
        EXPECT_GT(text.bytes().size(), object.dump().size() * 9 / 10) << "the server dropped much";
      }
    }
  }
}

TEST(EveryField, has_an_accessor_that_reads_it_in_kinds_that_are_never_stored_too) {
  for (const detail::KindType& type : detail::kind_types()) {
    if (type.kind == "Status" || type.kind == "PartialObjectMetadata") continue;  // No handles.
    SCOPED_TRACE(std::string(type.api_version) + " " + std::string(type.kind));
    const Json json = filled(type, 0);
    expect_views_give(must(Object::from_json(json)), json);
    const Object wire =
        must(Object::from_protobuf(type.api_version, type.kind, test::to_protobuf(json)));
    expect_views_give(wire, json);
    EXPECT_EQ(difference(must(wire.json()), json), "");
  }
}

TEST_F(Conversion, views_read_the_servers_bytes_as_its_json) {
  kubectl({"run", "web", "--image=web:1", "--port=80", "--env=A=b", "--labels=app=web"});
  for (const Client& client : {test::client(), test::client().with_json()}) {
    const auto pod = must(client.api<core::v1::Pod>(ns()).get("web"));
    const Json json = must(Json::parse(kubectl({"get", "pod", "web", "-o", "json"})));
    EXPECT_EQ(pod.uid(), json["metadata"]["uid"].string_or());
    EXPECT_EQ(format_time(pod.metadata().creation_timestamp().value()),
              json["metadata"]["creationTimestamp"].string_or());
    EXPECT_EQ(pod.metadata().deletion_timestamp(), std::nullopt);
    EXPECT_EQ(pod.label("app"), "web");
    EXPECT_EQ(pod.spec().containers()[0].ports()[0].container_port(), 80);
    EXPECT_EQ(pod.spec().containers()[0].env()[0].value(), "b");
    EXPECT_EQ(pod.spec().termination_grace_period_seconds(), 30);
    EXPECT_EQ(pod.spec().active_deadline_seconds(), std::nullopt);
    const Object partial = must(client.get(pod.resource(), pod.key(), {.metadata_only = true}));
    EXPECT_EQ(must(partial.json()).get("metadata"), must(pod.json()).get("metadata"));
    EXPECT_EQ(pod.status().phase(), "Pending");
    EXPECT_EQ(must(pod.managed_fields())[0].get("manager"), "kubectl-run");
  }
}

TEST_F(Conversion, refreshing_from_this_server_gives_the_committed_table) {
  const std::string folder = test::cluster().directory() + "/";
  const auto schema_tool = [](std::vector<std::string> arguments) {
    const Output output =
        must(run_process({test::built_program("keelson-schema"), std::move(arguments)}));
    EXPECT_TRUE(output.status.ok()) << output.err;
  };
  const Client client = test::client();
  const Json version = must(Json::parse(must(client.request({.path = "/version"})).body));
  if (version["minor"] != "34" && std::getenv("CI") == nullptr) {
    GTEST_SKIP() << "needs kube-apiserver 1.34, which the table is from";
  }

  schema_tool({"extract", must(sandbox::find_cluster_program("kube-apiserver")),
               folder + "descriptors.pb"});
  std::vector<std::string> arguments = {"refresh", folder + "table.txt", folder + "descriptors.pb"};
  std::set<std::string> groups;
  for (const Resource& resource : builtin_resources()) {
    groups.insert((resource.group.empty() ? "api/" : "apis/") + resource.api_version());
  }
  for (const std::string& group : groups) {
    Result<net::Response> document;
    ASSERT_TRUE(test::eventually(
        [&] { return (document = client.request({.path = "/openapi/v3/" + group})).has_value(); }));
    arguments.push_back(folder + "openapi-" + std::to_string(arguments.size()) + ".json");
    must(write_file(arguments.back(), document->body));
  }
  schema_tool(arguments);
  EXPECT_TRUE(must(read_file(folder + "table.txt")) ==
              must(read_text_file("schema/kubernetes.txt")));
}

}  // namespace
}  // namespace keelson
