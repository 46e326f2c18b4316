#include "spec.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <keelson/core/file.h>
#include <keelson/core/merge_patch.h>
#include <keelson/core/yaml.h>

#include "acceptance.h"
#include "observe.h"
#include "stored.h"

namespace keelson::etcd {
namespace {

using testing::HasSubstr;

Json document(std::string_view text) { return parse_yaml_document(text).value(); }

Json cluster_with(std::string_view spec) {
  Json cluster =
      document("{metadata: {name: a, namespace: n, uid: u}, spec: {size: 3, version: 3.4.23}}");
  cluster["spec"] = apply_merge_patch(cluster["spec"], document(spec));
  return cluster;
}

TEST(EtcdSpec, a_bad_field_is_named) {
  for (const auto& [spec, field] : std::vector<std::pair<const char*, const char*>>{
           {"size: 0", "spec.size"},
           {"size: 8", "spec.size"},
           {"version: v3.4.23", "spec.version"},
           {"version: 3.3.27", "spec.version"},
           {"learners: ['3']", "spec.learners"},
           {"learners: ['1', '2']", "spec.learners"},
           {"{size: 1, learners: ['0']}", "spec.learners"},
           {"deletionPolicy: Keep", "spec.deletionPolicy"},
           {"healing: {replaceAfter: soon}", "spec.healing.replaceAfter"},
           {"healing: {rebuildAfter: 0s}", "spec.healing.rebuildAfter"},
           {"healing: {rebuildFrom: Anything}", "spec.healing.rebuildFrom"},
           {"upkeep: {defragmentAbove: 5}", "spec.upkeep.defragmentAbove"}}) {
    const auto parsed = parse_spec(cluster_with(spec));
    ASSERT_FALSE(parsed) << spec;
    EXPECT_THAT(parsed.error().message, HasSubstr(field));
  }
}

TEST(EtcdSpec, a_change_that_members_cannot_follow_is_refused) {
  const std::string base =
      "{secure: {tls: {autoTLSCert: {autoGeneratePeerCert: true}}}, template: "
      "{persistentVolumeClaimSpec: {resources: {requests: {storage: 2Gi}}}}}";
  const plan::Record record{
      .epoch = 1, .members = {{{.ordinal = 2}, {3, 4, 23}}}, .version = {3, 4, 23}};
  const auto obstacle = [&](std::string_view change) {
    Json after = cluster_with(base);
    after["spec"] = apply_merge_patch(after["spec"], document(change));
    return change_obstacle(parse_spec(cluster_with(base)).value(), parse_spec(after).value(),
                           record);
  };
  const std::string claim = "template: {persistentVolumeClaimSpec: ";
  EXPECT_EQ(obstacle(claim + "{resources: {requests: {storage: 3Gi}}}}"), "");
  EXPECT_EQ(obstacle("{size: 4, learners: ['3'], version: 3.5.21}"), "");
  EXPECT_THAT(obstacle(claim + "{resources: {requests: {storage: 1Gi}}}}"), HasSubstr("upward"));
  EXPECT_THAT(obstacle(claim + "{storageClassName: fast}}"), HasSubstr("only the storage"));
  EXPECT_THAT(obstacle("learners: ['2']"), HasSubstr("votes already"));
  EXPECT_THAT(obstacle("secure: null"), HasSubstr("turned off"));
  EXPECT_THAT(obstacle("version: 3.4.16"), HasSubstr("downgrade"));
  EXPECT_THAT(obstacle("version: 3.6.0"), HasSubstr("skips a minor"));
}

TEST(EtcdSpec, a_restore_request_holds_only_for_the_cluster_that_it_names) {
  for (const std::string uid : {"u", "other"}) {
    Json cluster = cluster_with("{}");
    cluster["metadata"]["annotations"]["keelson.dev/restore"] =
        document("{format: 1, id: one, source: {}, cluster: " + uid + "}").dump();
    plan::Observation seen;
    EXPECT_EQ(note_restore_request(cluster, seen).has_value(), uid == "u");
    EXPECT_EQ(seen.restore.has_value(), uid == "u");
    EXPECT_TRUE(seen.awaits_restore);
  }
}

TEST(EtcdFormats, a_record_and_a_mark_of_format_1_are_read_and_written_unchanged) {
  const Json sample = Json::parse(read_file("tests/etcd/operator/format-1.json").value()).value();
  const Stored stored = read_stored(sample["status"]).value();
  EXPECT_EQ(stored.record.members.at(0).id, 0xfedcba9876543210);
  EXPECT_EQ(stored.record.seeding.value().folder(), "restored-one");
  EXPECT_EQ(write_stored(stored), sample["status"]["record"]);

  const plan::Mark mark = read_mark(sample["claim"]).value();
  EXPECT_EQ(mark, (plan::Mark{2, 0xfedcba9876543210, "restored-zero"}));
  EXPECT_EQ(sample["claim"]["metadata"]["annotations"][mark_annotation], write_mark(mark));

  Json cluster = cluster_with("size: 9");
  cluster["status"] = sample["status"];
  EXPECT_EQ(spec_in_force(cluster).value().size, 2);
}

TEST(EtcdFormats, a_later_format_or_a_folder_outside_the_volume_is_refused) {
  EXPECT_FALSE(read_stored(document("record: {format: 2}")));
  for (const char* text :
       {R"({"format":2,"epoch":1})", R"({"format":1,"epoch":1,"folder":".."})"}) {
    Json claim;
    claim["metadata"]["annotations"][mark_annotation] = text;
    EXPECT_FALSE(read_mark(claim)) << text;
  }
}

}  // namespace
}  // namespace keelson::etcd
