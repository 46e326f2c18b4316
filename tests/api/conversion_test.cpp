// Checks the table of types, and both conversions, against a real API server.

#include <algorithm>
#include <cstdlib>
#include <set>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/api/core/v1.h>
#include <keelson/client/client.h>
#include <keelson/core/file.h>
#include <keelson/core/merge_patch.h>
#include <keelson/sandbox/programs.h>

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

class Conversion : public test::ClusterTest {};

TEST_F(Conversion, every_stored_kind_converts_to_the_servers_own_json_and_back) {
  kubectl({"create", "namespace", "kinds"});
  const Output created =
      test::kubectl({"create", "-n", "kinds", "-f", "tests/api/data/every_kind.yaml"});
  ASSERT_TRUE(created.status.ok()) << created.err;
  const Client client = test::client();
  const std::set<std::string> never_stored = {
      "Binding",           "ComponentStatus",         "LocalSubjectAccessReview",
      "SelfSubjectReview", "SelfSubjectAccessReview", "SelfSubjectRulesReview",
      "TokenReview",       "SubjectAccessReview"};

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
      ASSERT_EQ(wire[i].encoding(), Encoding::protobuf);
      ASSERT_EQ(text[i].encoding(), Encoding::json);
      const Json expected = without_nulls(must(text[i].json()));
      const Json converted = must(wire[i].json());
      EXPECT_TRUE(converted == expected) << diff_merge_patch(converted, expected);

      const Object transcoded = must(Object::from_protobuf(resource.api_version(), resource.kind,
                                                           test::to_protobuf(expected)));
      EXPECT_TRUE(must(transcoded.json()) == expected)
          << diff_merge_patch(must(transcoded.json()), expected);
    }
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
