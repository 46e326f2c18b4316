#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/cache/references.h>

#include "support/must.h"

namespace keelson::test::references {
namespace {

using Kind = Reference::Kind;
using testing::ElementsAre;
using testing::IsEmpty;
using Change = ReferenceIndex::Change;

template <class T>
T object_of(const std::string& name, const std::string& spec, const std::string& status = "{}") {
  Json json = must(Json::parse(R"({"spec": )" + spec + R"(, "status": )" + status + "}"));
  json["metadata"] = Json::object({{"name", name}, {"uid", name}});
  if (T::resource().namespaced) json["metadata"]["namespace"] = "shop";
  return T(must(Object::from_json_text(json.dump(), "v1", T::resource().kind)));
}

core::v1::Pod pod_with_volume(const std::string& name, const std::string& volume) {
  return object_of<core::v1::Pod>(name, R"({"nodeName": "n", "volumes": [)" + volume + "]}");
}

core::v1::PersistentVolume bound_volume(const std::string& source,
                                        const std::string& phase = "Bound") {
  return object_of<core::v1::PersistentVolume>(
      "pv", R"({"claimRef": {"namespace": "shop", "name": "data"}, )" + source + "}",
      R"({"phase": ")" + phase + "\"}");
}

Reference in_shop(Kind kind, const std::string& name = "x") { return {kind, {"shop", name}}; }

TEST(References, every_kind_of_container_is_read) {
  for (const std::string list : {"containers", "initContainers", "ephemeralContainers"}) {
    const auto pod = object_of<core::v1::Pod>("p", "{\"" + list + R"(": [{}, {
      "envFrom": [{"configMapRef": {"name": "a"}}, {"secretRef": {"name": "b"}}, {"secretRef": {}}],
      "env": [{"valueFrom": {"configMapKeyRef": {"name": "c"}}}, {"value": "plain"},
              {"valueFrom": {"secretKeyRef": {"name": "d"}}}]}]})");
    EXPECT_THAT(references_of(pod),
                ElementsAre(in_shop(Kind::config_map, "a"), in_shop(Kind::config_map, "c"),
                            in_shop(Kind::secret, "b"), in_shop(Kind::secret, "d")))
        << list;
  }
}

TEST(References, every_kind_of_volume_is_read) {
  std::vector<std::pair<std::string, Reference>> cases{
      {R"({"configMap": {"name": "x"}})", in_shop(Kind::config_map)},
      {R"({"projected": {"sources": [{"configMap": {"name": "x"}}]}})", in_shop(Kind::config_map)},
      {R"({"projected": {"sources": [{}, {"secret": {"name": "x"}}]}})", in_shop(Kind::secret)},
      {R"({"secret": {"secretName": "x"}})", in_shop(Kind::secret)},
      {R"({"azureFile": {"secretName": "x"}})", in_shop(Kind::secret)},
      {R"({"csi": {"nodePublishSecretRef": {"name": "x"}}})", in_shop(Kind::secret)},
      {R"({"persistentVolumeClaim": {"claimName": "x"}})", in_shop(Kind::claim)},
      {R"({"name": "scratch", "ephemeral": {}})", in_shop(Kind::claim, "p-scratch")}};
  for (const std::string type :
       {"cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"}) {
    cases.emplace_back("{\"" + type + R"(": {"secretRef": {"name": "x"}}})", in_shop(Kind::secret));
    EXPECT_THAT(references_of(bound_volume(
                    "\"" + type + R"(": {"secretRef": {"name": "x", "namespace": "far"}})")),
                ElementsAre(Reference{Kind::secret, {"far", "x"}}))
        << type;
  }
  for (const auto& [volume, expected] : cases) {
    EXPECT_THAT(references_of(pod_with_volume("p", volume)), ElementsAre(expected)) << volume;
  }
}

TEST(References, pull_secrets_accounts_and_resource_claims_are_read) {
  const auto pod = object_of<core::v1::Pod>(
      "p", R"({"imagePullSecrets": [{"name": "x"}, {"name": "x"}], "serviceAccountName": "x",
               "resourceClaims": [{"resourceClaimName": "a"}, {"resourceClaimTemplateName": "t"}]})",
      R"({"resourceClaimStatuses": [{"resourceClaimName": "b"}]})");
  EXPECT_THAT(references_of(pod),
              ElementsAre(in_shop(Kind::secret), in_shop(Kind::resource_claim, "a"),
                          in_shop(Kind::resource_claim, "b"), in_shop(Kind::service_account)));
}

TEST(References, a_volume_gives_a_node_no_secret_of_the_controller) {
  EXPECT_THAT(references_of(bound_volume(R"("azureFile": {"secretName": "d"}, "csi": {
                "nodePublishSecretRef": {"name": "a"}, "nodeStageSecretRef": {"name": "b"},
                "nodeExpandSecretRef": {"name": "c"}, "controllerExpandSecretRef": {"name": "y"},
                "controllerPublishSecretRef": {"name": "z"}})")),
              ElementsAre(in_shop(Kind::secret, "a"), in_shop(Kind::secret, "b"),
                          in_shop(Kind::secret, "c"), in_shop(Kind::secret, "d")));
}

TEST(References, a_mirror_pod_gains_its_node_nothing) {
  Json json = must(pod_with_volume("p", R"({"secret": {"secretName": "x"}})").json());
  json["metadata"]["annotations"]["kubernetes.io/config.mirror"] = "hash";
  EXPECT_THAT(references_of(core::v1::Pod(must(Object::from_json(json)))), IsEmpty());
}

TEST(ReferenceIndex, reports_the_first_user_and_the_last) {
  const std::string volume = R"({"secret": {"secretName": "x"}})";
  const Reference secret = in_shop(Kind::secret);
  ReferenceIndex index;
  EXPECT_THAT(index.put(pod_with_volume("one", volume)), ElementsAre(Change{"n", secret, true}));
  EXPECT_THAT(index.put(pod_with_volume("one", volume)), IsEmpty());
  EXPECT_THAT(index.put(pod_with_volume("two", volume)), IsEmpty());
  EXPECT_THAT(index.nodes_needing(secret), ElementsAre("n"));
  EXPECT_THAT(index.needed_by_node("n"), ElementsAre(secret));
  EXPECT_FALSE(index.needs("another", secret));
  EXPECT_THAT(index.remove_pod("one"), IsEmpty());
  EXPECT_THAT(index.remove_pod("two"), ElementsAre(Change{"n", secret, false}));
  EXPECT_THAT(index.remove_pod("two"), IsEmpty());
  EXPECT_EQ(index.size(), 0U);
}

TEST(ReferenceIndex, reaches_a_volumes_secret_in_either_order_until_it_is_released) {
  const auto pod = pod_with_volume("p", R"({"persistentVolumeClaim": {"claimName": "data"}})");
  const std::string source = R"("rbd": {"secretRef": {"name": "x", "namespace": "far"}})";
  const Reference secret{Kind::secret, {"far", "x"}};
  const Reference volume{Kind::volume, {"", "pv"}};
  for (const bool pod_first : {true, false}) {
    ReferenceIndex index;
    if (pod_first) index.put(pod);
    index.put(bound_volume(source));
    if (!pod_first) index.put(pod);
    EXPECT_THAT(index.needed_by_pod("p"),
                ElementsAre(secret, in_shop(Kind::claim, "data"), volume));
    EXPECT_TRUE(index.needs("n", secret));
    EXPECT_THAT(index.put(bound_volume(source, "Released")),
                ElementsAre(Change{"n", secret, false}, Change{"n", volume, false}));
  }
}

}  // namespace
}  // namespace keelson::test::references
