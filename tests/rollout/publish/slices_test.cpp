#include <random>

#include <gtest/gtest.h>

#include "publish/slice_registry.h"

namespace keelson::rollout::publish {
namespace {

using Slices = std::vector<Shared<Slice>>;

Shape shape_on(int port) { return {"web", false, "IPv4", {{"http", "TCP", "", port}}}; }

Endpoint numbered(int number) {
  const std::string text = std::to_string(number);
  return {.uid = "uid-" + text, .pod = "pod-" + text, .ip = "10.0.0." + text, .ready = true};
}

Layout range_of(int first, int end) {
  Layout layout;
  for (int each = first; each < end; ++each) layout[shape_on(80)].push_back(numbered(each));
  return layout;
}

// Goes through the manifest and back, as through a server.
Slices after_changes(Slices slices, const std::vector<SliceChange>& changes) {
  static int created = 0;
  for (const SliceChange& change : changes) {
    std::erase(slices, change.before);
    if (change.endpoints.empty()) continue;
    Json json = slice_manifest({.key = {"ns", "p"}, .uid = "owner"}, change);
    if (!change.before) json["metadata"]["name"] = "slice-" + std::to_string(++created);
    const auto object = Object::from_json_text(json.dump(), "discovery.k8s.io/v1", "EndpointSlice");
    slices.push_back(std::make_shared<Slice>(Slice::of(discovery::v1::EndpointSlice(*object))));
  }
  return slices;
}

Slices slices_for(const Layout& layout) { return after_changes({}, arrange({}, layout, "owner")); }

template <class T>
T parsed(std::string_view kind, std::string_view json) {
  return T(Object::from_json_text(json, "v1", kind).value());
}

TEST(Slices, one_pod_that_comes_or_goes_or_is_replaced_costs_one_write) {
  const Slices slices = slices_for(range_of(0, 250));
  ASSERT_EQ(slices.size(), 3);
  EXPECT_EQ(arrange(slices, range_of(0, 251), "owner").size(), 1);
  EXPECT_EQ(arrange(slices, range_of(1, 250), "owner").size(), 1);
  EXPECT_EQ(arrange(slices, range_of(1, 251), "owner").size(), 1);
}

TEST(Slices, a_second_copy_of_a_slice_is_deleted_and_an_earlier_owners_is_adopted) {
  Slices slices = slices_for(range_of(0, 3));
  const auto adopted = arrange(slices, range_of(0, 3), "successor");
  ASSERT_EQ(adopted.size(), 1);
  EXPECT_EQ(adopted[0].before, slices[0]);
  EXPECT_EQ(adopted[0].endpoints.size(), 3);

  slices.push_back(slices_for(range_of(0, 3))[0]);
  const auto changes = arrange(slices, range_of(0, 3), "owner");
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0].before, slices[1]);
  EXPECT_TRUE(changes[0].endpoints.empty());
}

TEST(Slices, any_history_lists_each_pod_once_moves_none_and_settles_in_one_step) {
  std::mt19937 random(11);
  Slices slices;
  std::map<std::pair<Shape, std::string>, std::string> homes;
  for (int round = 0; round < 60; ++round) {
    Layout layout;
    std::map<std::pair<Shape, std::string>, bool> wanted;
    const auto share = random() % 101;
    for (int number = 0; number < 330; ++number) {
      if (random() % 100 >= share) continue;
      const Shape shape = shape_on(random() % 20 == 0 ? 81 : 80);
      Endpoint& endpoint = layout[shape].emplace_back(numbered(number));
      wanted[{shape, endpoint.uid}] = endpoint.ready = random() % 10 != 0;
    }
    slices = after_changes(slices, arrange(slices, layout, "owner"));

    decltype(wanted) listed;
    decltype(homes) new_homes;
    for (const Shared<Slice>& slice : slices) {
      ASSERT_LE(slice->endpoints.size(), max_endpoints);
      for (const Endpoint& endpoint : slice->endpoints) {
        const std::pair id{slice->shape, endpoint.uid};
        ASSERT_TRUE(listed.emplace(id, endpoint.ready).second);
        new_homes[id] = slice->key.name;
        ASSERT_EQ(homes.try_emplace(id, slice->key.name).first->second, slice->key.name);
      }
    }
    homes = new_homes;
    ASSERT_TRUE(listed == wanted) << round;
    ASSERT_TRUE(arrange(slices, layout, "owner").empty()) << round;
  }
}

TEST(Slices, a_pod_is_reached_on_its_own_ports_in_each_family_that_the_service_has) {
  const auto pod = parsed<core::v1::Pod>("Pod", R"({
    "metadata": {"name": "p", "uid": "u"},
    "spec": {"hostname": "first", "subdomain": "web", "containers": [{"name": "c", "ports": [
      {"name": "query", "containerPort": 53, "protocol": "UDP"},
      {"name": "http", "containerPort": 8080, "protocol": "TCP"}]}]},
    "status": {"podIPs": [{"ip": "10.1.2.3"}, {"ip": "fd00::3"}]}})");
  const auto service = [](std::string_view families) {
    return parsed<core::v1::Service>("Service", R"({"metadata": {"name": "web"}, "spec": {"ports": [
      {"name": "a", "port": 80, "protocol": "TCP", "targetPort": "http"},
      {"name": "b", "port": 81, "protocol": "TCP", "targetPort": 9000, "appProtocol": "grpc"},
      {"name": "c", "port": 82, "protocol": "TCP", "targetPort": "query"}],
      "clusterIP": "None", "ipFamilies": )" + std::string(families) +
                                                    "}}");
  };

  const auto both = endpoints_of(pod, service(R"(["IPv6", "IPv4"])"));
  ASSERT_EQ(both.size(), 2);
  EXPECT_EQ(both[0].first,
            (Shape{"web", true, "IPv6", {{"a", "TCP", "", 8080}, {"b", "TCP", "grpc", 9000}}}));
  EXPECT_EQ(both[0].second.ip, "fd00::3");
  EXPECT_EQ(both[0].second.hostname, "first");
  EXPECT_EQ(both[1].first.address_type, "IPv4");
  EXPECT_EQ(both[1].second.ip, "10.1.2.3");
  EXPECT_EQ(endpoints_of(pod, service(R"(["IPv4"])")).size(), 1);

  const auto local =
      parsed<core::v1::Pod>("Pod", R"({"status": {"podIPs": [{"ip": "127.0.0.2"}]}})");
  EXPECT_TRUE(endpoints_of(local, service(R"(["IPv4"])")).empty());
}

}  // namespace
}  // namespace keelson::rollout::publish
