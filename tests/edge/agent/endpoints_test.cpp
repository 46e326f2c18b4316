#include "edge/agent/rig.h"

namespace keelson::test::agent::endpoints {
namespace {

struct LocalEndpoints : Rig {
  Json slice = object("discovery.k8s.io/v1", "EndpointSlice", "web-1", R"({
    "metadata": {"labels": {"kubernetes.io/service-name": "web"}}, "addressType": "IPv4",
    "endpoints": [
      {"addresses": ["10.1.0.2"], "conditions": {"ready": true}, "nodeName": "edge",
       "targetRef": {"kind": "Pod", "name": "web", "uid": "uid-web"}},
      {"addresses": ["10.2.0.2"], "conditions": {"ready": true}, "nodeName": "far",
       "targetRef": {"kind": "Pod", "name": "web-far", "uid": "uid-web-far"}}]})");

  void SetUp() override {
    sync({pod("web")});
    patch_status("web", running_at("10.1.0.2"));
    deliver({slice});
  }

  std::vector<std::string> ready_addresses() const {
    const Json now = held(slice);
    std::vector<std::string> addresses;
    for (const Json& endpoint : now["endpoints"].items()) {
      if (endpoint["conditions"]["ready"].bool_or()) {
        addresses.emplace_back(endpoint["addresses"][0].string_or());
      }
    }
    return addresses;
  }
};

TEST_F(LocalEndpoints, follow_a_pod_that_returns_offline_with_a_new_address) {
  const auto before = agent.inventory();
  restart();
  const auto watch = get("/apis/discovery.k8s.io/v1/endpointslices?watch=true", Caller::network);
  patch_status("web", running_at("10.1.0.2", "False"));
  EXPECT_THAT(ready_addresses(), ElementsAre("10.2.0.2"));
  patch_status("web", running_at("10.1.0.9"));
  EXPECT_THAT(ready_addresses(), ElementsAre("10.1.0.9", "10.2.0.2"));
  patch_status("web", json(R"({"status": {"message": "nothing that a Service minds"}})"));
  EXPECT_THAT(watch->events(), ElementsAre("ADDED web-1", "MODIFIED web-1", "MODIFIED web-1"));
  EXPECT_EQ(agent.inventory(), before) << "a hub would send the slice again";
}

TEST_F(LocalEndpoints, are_not_undone_by_a_slice_from_a_cluster_that_has_not_heard_yet) {
  patch_status("web", running_at("10.1.0.9"));
  slice["endpoints"][0]["conditions"]["ready"] = false;
  deliver({slice});
  EXPECT_THAT(ready_addresses(), ElementsAre("10.1.0.9", "10.2.0.2"));
}

TEST_F(LocalEndpoints, take_the_address_of_the_slices_family) {
  slice["addressType"] = "IPv6";
  patch_status("web", json(R"({"status": {"podIPs": [{"ip": "fd00::9"}]}})"));
  deliver({slice});
  EXPECT_THAT(ready_addresses(), testing::Contains("fd00::9"));
}

TEST_F(LocalEndpoints, stop_being_ready_when_their_pod_goes) {
  deliver({}, {id_of(pod("web"))});
  EXPECT_THAT(ready_addresses(), ElementsAre("10.2.0.2"));
}

TEST_F(LocalEndpoints, stay_ready_for_a_service_that_publishes_unready_pods) {
  deliver({object("v1", "Service", "web", R"({"spec": {"publishNotReadyAddresses": true}})")});
  patch_status("web", running_at("10.1.0.9", "False"));
  EXPECT_THAT(ready_addresses(), ElementsAre("10.1.0.9", "10.2.0.2"));
}

}  // namespace
}  // namespace keelson::test::agent::endpoints
