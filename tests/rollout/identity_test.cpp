// Ordinals, disks and placement.

#include <gmock/gmock.h>

#include <keelson/core/yaml.h>

#include "fixture.h"

namespace keelson::rollout {
namespace {

using core::v1::Pod;
using test::eventually;
using testing::ElementsAre;

class Identities : public RolloutTest {
 protected:
  void deploy_with_disks(int replicas, int unavailable, std::string_view retention = "{}") {
    group = group_manifest({{"a", replicas}}, unavailable, 1,
                           {{sandbox::annotations::stop_delay, "300ms"}});
    shard()["volumeClaimTemplates"].push_back(test::must(
        parse_yaml_document("{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], "
                            "resources: {requests: {storage: 1Gi}}}}")));
    shard()["persistentVolumeClaimRetentionPolicy"] = test::must(parse_yaml_document(retention));
    deploy(group);
  }

  void replace_every_pod() {
    edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "changed"; });
    roll("index:2");
  }

  void scale(int replicas) {
    shard()["replicas"] = replicas;
    observer->change(promise(), [&] {
      apply();
      EXPECT_TRUE(reaches("Complete"));
    });
  }

  /// The UID of each claim, by name.
  [[nodiscard]] std::map<std::string, std::string> claims() const {
    std::map<std::string, std::string> found;
    for (const auto& claim :
         test::must(test::client().api<core::v1::PersistentVolumeClaim>(ns()).list()).items) {
      found.emplace(claim.name(), claim.uid());
    }
    return found;
  }

  [[nodiscard]] std::vector<std::string> claims_in_use() const {
    std::vector<std::string> names;
    for (const auto& [ordinal, pod] : by_ordinal()) {
      for (const auto volume : pod.spec().volumes()) {
        if (volume.name() == "data")
          names.emplace_back(volume.persistent_volume_claim().claim_name());
      }
    }
    return names;
  }
};

TEST_F(Identities, each_pod_knows_its_shard_and_ordinal_and_a_shard_spreads_over_the_nodes) {
  deploy(group_manifest({{"a", 3}, {"b", 1}}, 0, 1));
  std::set<std::string> nodes;
  for (const auto& [ordinal, pod] : by_ordinal()) nodes.emplace(pod.spec().node_name());
  EXPECT_EQ(nodes.size(), 3);

  replace_every_pod();
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(observer->report().uids.size(), 8);
  std::vector<std::string> told;
  for (const auto& [ordinal, pod] : by_ordinal()) {
    std::string& text = told.emplace_back(std::to_string(ordinal));
    for (const auto variable : pod.spec().containers()[0].env()) {
      text.append(" ").append(variable.name()).append("=").append(variable.value());
    }
  }
  EXPECT_THAT(told, ElementsAre("0 KEELSON_SHARD=a KEELSON_ORDINAL=0",
                                "1 KEELSON_SHARD=a KEELSON_ORDINAL=1",
                                "2 KEELSON_SHARD=a KEELSON_ORDINAL=2"));
}

TEST_F(Identities, a_replacement_gets_its_claim_back_once_the_old_pod_is_gone) {
  deploy_with_disks(3, 1);
  const auto before = claims();
  controller.reset();
  replace_every_pod();
  limp_until([this] { return is_complete(); });
  EXPECT_EQ(observer->report().most_pods["g.a"], 3);
  EXPECT_EQ(claims(), before);
  EXPECT_THAT(claims_in_use(), ElementsAre("data-g.a-0", "data-g.a-1", "data-g.a-2"));

  controller = start_controller();
  scale(1);
  EXPECT_THAT(claims_in_use(), ElementsAre("data-g.a-0"));
  observer.reset();
  kubectl({"delete", "shardgroup", "g"});
  EXPECT_TRUE(test::consistently([&] { return claims() == before; }));
}

TEST_F(Identities, with_nothing_to_spare_a_stand_in_on_a_new_disk_covers_the_replacements) {
  deploy_with_disks(2, 0, "{whenScaled: Delete}");
  const auto before = claims();
  replace_every_pod();
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_THAT(claims_in_use(), ElementsAre("data-g.a-0", "data-g.a-1"));
  EXPECT_EQ(observer->report().lowest_capacity, 1);
  EXPECT_TRUE(eventually([&] { return claims() == before; }));
}

TEST_F(Identities, no_pod_gets_a_claim_that_a_released_pod_or_one_of_an_older_version_has) {
  deploy_with_disks(2, 1);
  observer.reset();
  shard().erase("volumeClaimTemplates");
  group["spec"]["latestPercent"] = 0;
  apply();
  ASSERT_TRUE(reaches("CanaryReached"));
  const std::string released(by_ordinal().at(0).name());
  kubectl({"label", "pod", released, "rs-version-hash-"});
  ASSERT_TRUE(eventually([&] {
    return read().get("status")["shards"].items().front()["waiting"] == "1 still holding its disk";
  }));
  EXPECT_TRUE(test::consistently([&] { return pods().size() == 2; }));
  kubectl({"delete", "pod", released});
  EXPECT_TRUE(eventually([&] { return claims_in_use().size() == 2; }));
  EXPECT_THAT(claims_in_use(), ElementsAre("data-g.a-0", "data-g.a-1"));
}

TEST_F(Identities, the_retention_policy_deletes_claims_only_when_it_says_so) {
  deploy_with_disks(3, 1, "{whenScaled: Delete, whenDeleted: Delete}");
  scale(2);
  EXPECT_TRUE(eventually([&] { return claims().size() == 2; }));
  const auto owners = [&] {
    return kubectl({"get", "pvc", "-o", "jsonpath={..ownerReferences[*].name}"});
  };
  for (const auto& [policy, expected] : {std::pair("Retain", ""), std::pair("Delete", "g.a g.a")}) {
    shard()["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] = policy;
    apply();
    const std::string wanted = expected;
    EXPECT_TRUE(eventually([&] { return owners() == wanted; })) << policy;
  }
  observer.reset();
  kubectl({"delete", "shardgroup", "g"});
  EXPECT_TRUE(eventually([&] { return claims().empty(); }));
}

}  // namespace
}  // namespace keelson::rollout
