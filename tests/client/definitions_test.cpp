#include <gmock/gmock.h>

#include <keelson/client/definitions.h>
#include <keelson/client/status.h>

#include "client/status.h"
#include "support/cluster.h"

namespace keelson::definitions_tests {
namespace {

using test::must;
using testing::ElementsAre;
using testing::HasSubstr;

std::string definition(const std::string& plural, const std::string& kind) {
  return "---\n{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,\n"
         " metadata: {name: " +
         plural +
         ".definitions.example.com},\n"
         " spec: {group: definitions.example.com, scope: Cluster,\n"
         "  names: {plural: " +
         plural + ", kind: " + kind +
         "},\n"
         "  versions: [\n"
         "   {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}},\n"
         "   {name: v2, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}"
         "]}}\n";
}

TEST(Definitions, kinds_can_be_used_as_soon_as_they_are_applied) {
  const Client client = test::client();
  const std::string manifest = definition("gears", "Gear");
  const Resource gears{"definitions.example.com", "v1", "Gear", "gears", false};
  ASSERT_THAT(must(defined_kinds(manifest)), ElementsAre(gears));
  const std::vector kinds{*find_builtin_resource("v1", "Pod"), gears};
  EXPECT_THAT(must(unserved_kinds(client, kinds)), ElementsAre(gears));
  const Result<> before = check_served(client, kinds, "install it");
  ASSERT_TRUE(failed_with(before, Code::not_found));
  EXPECT_EQ(before.error().message, "the cluster has no " + gears.name() + "; install it");

  EXPECT_THAT(must(apply_definitions(client, manifest)), ElementsAre(gears.name()));
  must(check_served(client, kinds, ""));
  must(client.api(gears).list());
}

TEST(Definitions, one_that_is_never_served_is_named) {
  const Client client = test::client();
  must(apply_definitions(client, definition("cogs", "Cog")));
  // The server takes a second definition of one kind, but doesn't accept its names.
  const auto clash = apply_definitions(client, definition("teeth", "Cog"), {}, Duration::zero());
  ASSERT_TRUE(failed_with(clash, Code::timeout));
  EXPECT_THAT(clash.error().message, HasSubstr("describe crd teeth.definitions.example.com"));
}

TEST(Definitions, a_manifest_with_other_kinds_is_refused_unapplied) {
  const Client client = test::client();
  const std::string stray = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: stray}}\n";
  EXPECT_TRUE(
      failed_with(apply_definitions(client, definition("belts", "Belt") + stray), Code::invalid));
  EXPECT_THAT(test::kubectl({"get", "crd", "belts.definitions.example.com"}).err,
              HasSubstr("NotFound"));
}

TEST(ToStatus, a_client_reads_back_the_same_error) {
  for (const Code code : {Code::invalid, Code::unauthorized, Code::forbidden, Code::not_found,
                          Code::already_exists, Code::conflict, Code::expired,
                          Code::too_many_requests, Code::unavailable, Code::limit_exceeded}) {
    const Error read = detail::error_from_status(0, to_status({code, "why", "get"}).dump());
    EXPECT_EQ(read.code, code);
    EXPECT_THAT(read.message, testing::StartsWith("get: why"));
  }
  const Json own = to_status({.code = Code::invalid, .status = 422, .reason = "Invalid"});
  EXPECT_EQ(own["code"], 422);
  EXPECT_EQ(own["reason"], "Invalid");
}

}  // namespace
}  // namespace keelson::definitions_tests
