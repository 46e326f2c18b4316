#include <random>

#include <gmock/gmock.h>

#include <keelson/api/real_change.h>

#include "edge/hub/manifests.h"
#include "edge/hub/recording_node.h"
#include "hub/courier.h"
#include "support/eventually.h"

namespace keelson::test::hub::delivery {
namespace {

using namespace edge::hub;
using namespace std::chrono_literals;

constexpr Room ample{1 << 20, 1 << 24, false};

Kind kind_of(const Object& object) {
  auto kind = Kind::node;
  while (resource_of(kind).kind != object.kind()) {
    kind = static_cast<Kind>(static_cast<int>(kind) + 1);
  }
  return kind;
}

Json service(const std::string& ns, const std::string& name, const std::string& address) {
  Json object = manifest("Service", ns, name);
  object["spec"]["clusterIP"] = address;
  return object;
}

// A catalog, with a map for its cache.
struct Delivering : testing::Test {
  void put(const Json& manifest, const std::string& uid = {}) {
    const Object object = with_uid(manifest, uid);
    const Kind kind = kind_of(object);
    cache[{kind, object.key()}] = object;
    catalog.put(kind, object, Catalog::describe(kind, object, now));
  }
  void remove(const Id& id) {
    cache.erase(id);
    catalog.remove(id);
  }
  Parcel next(Follower& follower, Room room = ample) {
    const Fetch fetch = [&](const Id& id) { return cache.contains(id) ? cache[id] : Object(); };
    return pack(catalog, follower, fetch, room, now, proven);
  }
  std::string sent(Follower& follower, Room room = ample) {
    return text_of(next(follower, room).delivery);
  }

  std::map<Id, Object> cache;
  Catalog catalog;
  Instant now;
  Instant proven = Instant::max();
  Follower& a = catalog.follow({"a"}, {});
};

TEST_F(Delivering, a_pod_comes_with_what_it_needs_and_nothing_of_other_nodes) {
  put(secret("shop", "mine"));
  put(secret("shop", "theirs"));
  put(secret("shop", "disk"));
  put(manifest("PersistentVolumeClaim", "shop", "data"));
  put(volume("pv", {"shop", "data"}, "disk"));
  put(pod("shop", "other", "b", {.secrets = {"theirs"}}));
  put(pod("shop", "web", "a", {.secrets = {"mine"}, .claims = {"data"}}));
  EXPECT_EQ(sent(a, {1, 1 << 20, false}),
            "+secrets shop/disk +secrets shop/mine +persistentvolumeclaims shop/data "
            "+persistentvolumes pv +pods shop/web");
}

TEST_F(Delivering, a_secret_is_withdrawn_with_its_last_user) {
  put(secret("shop", "key"));
  put(pod("shop", "one", "a", {.secrets = {"key"}}));
  put(pod("shop", "two", "a", {.secrets = {"key"}}));
  next(a);
  remove({Kind::pod, {"shop", "one"}});
  EXPECT_EQ(sent(a), "-pods shop/one");
  remove({Kind::pod, {"shop", "two"}});
  EXPECT_EQ(sent(a), "-pods shop/two -secrets shop/key");
}

TEST_F(Delivering, a_new_pod_waits_a_moment_for_what_is_missing_and_no_longer) {
  put(secret("shop", "there"));
  put(pod("shop", "web", "a", {.config_maps = {"late"}, .secrets = {"there"}}));
  const Parcel early = next(a);
  EXPECT_EQ(text_of(early.delivery), "");
  EXPECT_FALSE(early.delivery.in_step);
  EXPECT_EQ(early.retry, now + wait_for_missing);
  put(config_map("shop", "late", "1"));
  EXPECT_EQ(sent(a), "+configmaps shop/late +secrets shop/there +pods shop/web");

  put(pod("shop", "hopeful", "a", {.config_maps = {"never"}}));
  now += wait_for_missing;
  EXPECT_EQ(sent(a), "+pods shop/hopeful");
}

TEST_F(Delivering, a_pod_goes_without_an_object_only_once_that_is_proven_to_be_missing) {
  put(secret("shop", "old"));
  put(pod("shop", "db-0", "a", {.secrets = {"old"}}));
  next(a);
  proven = now;
  now += 1s;
  put(pod("shop", "db-0", "a", {.secrets = {"unheard-of"}}), "successor");
  now += 1h;
  const Parcel doubtful = next(a);
  EXPECT_EQ(text_of(doubtful.delivery), "");
  EXPECT_TRUE(doubtful.needs_proof);
  proven = now;
  EXPECT_EQ(sent(a), "+pods shop/db-0 -secrets shop/old");

  now += 1s;
  Json labelled = pod("shop", "db-0", "a", {.secrets = {"unheard-of"}});
  labelled["metadata"]["labels"]["role"] = "primary";
  put(labelled, "successor");
  EXPECT_EQ(sent(a), "+pods shop/db-0") << "one proof serves for a pod's life";
}

TEST_F(Delivering, a_name_that_has_passed_to_another_node_in_the_cache_is_not_sent) {
  put(pod("shop", "db-0", "a"));
  cache[{Kind::pod, {"shop", "db-0"}}] = with_uid(pod("shop", "db-0", "b"), "second");
  const Parcel parcel = next(a);
  EXPECT_EQ(text_of(parcel.delivery), "");
  EXPECT_LT(parcel.retry, Instant::max());
}

TEST_F(Delivering, a_pod_too_large_for_one_transaction_follows_what_it_needs) {
  for (const char* name : {"x", "y", "z"}) put(config_map("shop", name, std::string(1000, '.')));
  put(pod("shop", "web", "a", {.config_maps = {"x", "y", "z"}}));
  EXPECT_EQ(sent(a, {100, 2400, false}), "+configmaps shop/x +configmaps shop/y");
  EXPECT_EQ(sent(a, {100, 2400, false}), "+configmaps shop/z +pods shop/web");
}

TEST_F(Delivering, what_has_no_room_holds_up_no_small_change_and_no_withdrawal) {
  put(config_map("shop", "big", "1"));
  put(config_map("shop", "small", "1"));
  put(secret("shop", "key"));
  put(pod("shop", "old", "a", {.secrets = {"key"}}));
  put(pod("shop", "web", "a", {.config_maps = {"big", "small"}}));
  next(a);
  put(config_map("shop", "big", std::string(5000, '.')));
  put(config_map("shop", "small", "2"));
  remove({Kind::pod, {"shop", "old"}});
  const Parcel parcel = next(a, {1000, 1000, true});
  EXPECT_EQ(text_of(parcel.delivery), "+configmaps shop/small -pods shop/old -secrets shop/key");
  EXPECT_TRUE(parcel.passed_over);
  EXPECT_EQ(sent(a), "+configmaps shop/big");
}

TEST_F(Delivering, only_services_that_enter_an_environment_are_sent) {
  put(service("default", "kubernetes", "10.0.0.1"));
  put(service("shop", "cart", "10.0.0.2"));
  put(service("shop", "headless", "None"));
  put(service("quiet", "unlinked", "10.0.0.3"));
  Json unlinked = pod("quiet", "one", "a");
  unlinked["spec"]["enableServiceLinks"] = false;
  put(unlinked);
  put(pod("shop", "web", "a"));
  EXPECT_EQ(sent(a),
            "+services default/kubernetes +services shop/cart +pods quiet/one +pods shop/web");
  EXPECT_EQ(next(catalog.follow({"proxy", true}, {})).delivery.puts.size(), 4U);
}

TEST_F(Delivering, kinds_of_a_newer_hub_are_left_on_the_node) {
  Follower& b =
      catalog.follow({"b"}, {{{"gadgets.example.com", "", "x"}, 1}, {{"secrets", "s", "x"}, 1}});
  EXPECT_EQ(sent(b), "-secrets s/x");
}

// Random changes, deliveries and lost connections, judged by rules that are written out again here.
struct RandomHistory : Delivering {
  struct Node {
    Audience audience;
    Follower* follower = nullptr;
    Holdings held;
  };

  std::size_t below(std::size_t count) { return random() % count; }
  std::string any(const std::string& stem) { return stem + std::to_string(below(3)); }

  void change() {
    const std::string ns = below(2) == 0 ? "p" : "q";
    const std::string uid = std::to_string(random());
    const std::size_t what = below(9);
    if (what < 2) {
      Json made = pod(ns, any("pod"), any("n"), {{any("c")}, {any("s")}, {any("k")}});
      made["spec"]["enableServiceLinks"] = below(2) == 0;
      put(made, uid);
    }
    if (what == 2) put(config_map(ns, any("c"), any("value")));
    if (what == 3) put(secret(ns, any("s")), uid);
    if (what == 4) put(volume(any("v"), {ns, any("k")}, any("s")));
    if (what == 5) put(service(ns, any("svc"), below(2) == 0 ? "None" : "10.0.0.9"));
    if (what == 6) put(manifest("PersistentVolumeClaim", ns, any("k")), uid);
    if (what >= 7 && !cache.empty()) {
      remove(Id(std::next(cache.begin(), static_cast<long>(below(cache.size())))->first));
    }
  }

  std::set<Id> needs_of(const Object& pod) {
    const Json json = must(pod.json());
    const Json& volumes = json["spec"]["volumes"];
    const auto here = [&](const Json& name) {
      return Key{std::string(pod.ns()), std::string(name.string_or())};
    };
    const Key claim = here(volumes[2]["persistentVolumeClaim"]["claimName"]);
    std::set<Id> needs{{Kind::config_map, here(volumes[0]["configMap"]["name"])},
                       {Kind::secret, here(volumes[1]["secret"]["secretName"])},
                       {Kind::claim, claim}};
    for (const auto& [id, object] : cache) {
      if (id.kind != Kind::volume && (id.kind != Kind::service || id.key.ns != pod.ns())) continue;
      const Json spec = must(object.json())["spec"];
      if (id.kind == Kind::service) {
        if (spec["clusterIP"] != "None" && json["spec"]["enableServiceLinks"].bool_or()) {
          needs.insert(id);
        }
      } else if (spec["claimRef"]["namespace"] == claim.ns &&
                 spec["claimRef"]["name"] == claim.name) {
        needs.insert({id, {Kind::secret, here(spec["csi"]["nodeStageSecretRef"]["name"])}});
      }
    }
    std::erase_if(needs, [&](const Id& id) { return !cache.contains(id); });
    return needs;
  }

  std::map<std::string, std::uint64_t> due_to(const Audience& audience) {
    std::set<Id> ids;
    for (const auto& [id, object] : cache) {
      if (id.kind == Kind::service && audience.cluster_network) ids.insert(id);
      if (id.kind == Kind::pod && must(object.json())["spec"]["nodeName"] == audience.node) {
        ids.insert(id);
        ids.merge(needs_of(object));
      }
    }
    std::map<std::string, std::uint64_t> due;
    for (const Id& id : ids) due[text_of(on_the_wire(id))] = change_fingerprint(cache[id]);
    return due;
  }

  bool deliver(Node& node) {
    now += 100ms;
    const edge::Delivery delivery =
        next(*node.follower, {1 + below(1500), 1 << 20, false}).delivery;
    const auto due = due_to(node.audience);
    for (const auto& put : delivery.puts) {
      EXPECT_TRUE(due.contains(text_of(put.id))) << "leaked " << text_of(put.id);
      EXPECT_FALSE(node.held.contains(put.id) && node.held[put.id].digest == put.digest)
          << "sent again: " << text_of(put.id);
    }
    for (const auto& id : delivery.removals) {
      EXPECT_TRUE(node.held.contains(id) && !due.contains(text_of(id))) << text_of(id);
    }
    commit(node.held, delivery);
    for (const auto& put : delivery.puts) {
      if (put.id.resource != "pods") continue;
      for (const Id& id : needs_of(put.object)) {
        EXPECT_TRUE(node.held.contains(on_the_wire(id))) << "without " << text_of(on_the_wire(id));
      }
    }
    if (delivery.in_step) {
      std::map<std::string, std::uint64_t> held;
      for (const auto& [id, put] : node.held) held[text_of(id)] = put.digest;
      EXPECT_EQ(held, due);
    }
    return delivery.in_step;
  }

  std::mt19937 random{7};
};

TEST_F(RandomHistory, nodes_get_just_their_own_once_and_end_in_step) {
  std::vector<Node> nodes{{{"n0"}}, {{"n1"}}, {{"n2", true}}};
  for (Node& node : nodes) node.follower = &catalog.follow(node.audience, {});
  int in_step = 0;
  for (int step = 0; step < 3000 && !HasFailure(); ++step) {
    SCOPED_TRACE(step);
    change();
    Node& node = nodes[below(nodes.size())];
    if (below(20) == 0) {
      next(*node.follower);  // It is lost with the connection.
      if (below(5) == 0) node.held.clear();
      node.follower = &catalog.follow(node.audience, inventory_of(node.held));
    } else if (below(2) == 0) {
      in_step += deliver(node) ? 1 : 0;
    }
  }
  EXPECT_GT(in_step, 100);
  for (Node& node : nodes) {
    for (int round = 0; !deliver(node); ++round) ASSERT_LT(round, 100);
  }
}

struct Pacing : testing::Test {
  Pacing() { courier.open(); }

  void put(const Json& manifest) {
    const Object object = with_uid(manifest);
    {
      const std::lock_guard lock(mutex);
      cache[{kind_of(object), object.key()}] = object;
    }
    courier.put(kind_of(object), object);
  }
  void add_pods(const std::string& node, int count, std::size_t bytes) {
    for (int number = 0; number < count; ++number) {
      Json made = pod("shop", node + std::to_string(number), node);
      made["metadata"]["annotations"]["padding"] = std::string(bytes, '.');
      put(made);
    }
  }
  std::shared_ptr<RecordingNode> attach(const std::string& node) {
    auto channel = std::make_shared<RecordingNode>();
    courier.attach({node}, {}, channel);
    courier.resume(node);
    return channel;
  }
  // Nodes are served in turn, so once a newcomer has its answer, the others have had their chance.
  std::size_t settled_count(const std::shared_ptr<RecordingNode>& node) {
    for (int turn = 0; turn < 8; ++turn) {
      const auto idle = attach("idle");
      EXPECT_TRUE(eventually([&] { return !idle->seen().deliveries.empty(); }));
    }
    return node->seen().deliveries.size();
  }

  ManualClock clock;
  std::mutex mutex;
  std::map<Id, Object> cache;
  Courier courier{[this](const Id& id) {
                    const std::lock_guard lock(mutex);
                    return cache[id];
                  },
                  {},
                  clock,
                  {.parcel = 1,
                   .window_deliveries = 3,
                   .all_windows = 10'000,
                   .reserve = 20'000,
                   .medium = 16'000,
                   .small = 1000}};
};

TEST_F(Pacing, deliveries_are_pipelined_up_to_a_window) {
  add_pods("a", 5, 0);
  const auto node = attach("a");
  EXPECT_EQ(settled_count(node), 3U);
  courier.acknowledge("a", 2);
  EXPECT_EQ(settled_count(node), 5U);
  EXPECT_FALSE(node->seen().deliveries[3].in_step);
  EXPECT_TRUE(node->seen().deliveries[4].in_step);
}

TEST_F(Pacing, a_node_whose_last_pod_has_gone_gets_one_only_once_that_is_confirmed) {
  add_pods("a", 1, 0);
  const Id pod_id{Kind::pod, {"shop", "a0"}};
  const std::map<Key, std::string> stale_list{{pod_id.key, std::string(cache[pod_id].uid())}};
  courier.attach({"a"}, {}, std::make_shared<RecordingNode>());
  EXPECT_TRUE(courier.dispute("a", stale_list).empty()) << "a new node has no past";

  courier.attach({"a"}, {{{"nodes", "", "a"}, 1}}, std::make_shared<RecordingNode>());
  EXPECT_TRUE(courier.dispute("a", stale_list) == std::vector{pod_id});
  courier.settle("a", pod_id, Digest());
  EXPECT_FALSE(courier.resume("a"));
}

TEST_F(Pacing, nodes_that_stall_leave_a_reserve_for_others_and_hold_bounded_memory) {
  add_pods("stalled", 3, 20'000);
  add_pods("prompt", 1, 15'000);
  add_pods("large", 1, 5000);
  add_pods("small", 1, 0);
  EXPECT_EQ(settled_count(attach("stalled")), 1U);
  EXPECT_EQ(settled_count(attach("prompt")), 1U);
  const auto large = attach("large");  // Now the reserve is spent too.
  EXPECT_EQ(settled_count(attach("small")), 1U);
  EXPECT_EQ(settled_count(large), 0U);
  courier.acknowledge("prompt", 1);
  EXPECT_EQ(settled_count(large), 1U);
}

TEST_F(Pacing, a_node_that_never_acknowledges_is_cut_off) {
  const auto silent = attach("silent");
  const auto prompt = attach("prompt");
  ASSERT_EQ(settled_count(prompt), 1U);
  courier.acknowledge("prompt", 1);
  clock.advance(3min);
  ASSERT_TRUE(eventually([&] { return silent->seen().closed.has_value(); }));
  EXPECT_EQ(settled_count(prompt), 1U);
  EXPECT_FALSE(prompt->seen().closed);
}

TEST_F(Pacing, an_acknowledgement_of_what_was_never_sent_ends_the_link) {
  const auto node = attach("a");
  courier.acknowledge("a", 9);
  EXPECT_TRUE(node->seen().closed);
}

}  // namespace
}  // namespace keelson::test::hub::delivery
