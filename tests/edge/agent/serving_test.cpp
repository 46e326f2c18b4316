#include <array>
#include <random>
#include <set>

#include <keelson/core/text.h>

#include "edge/agent/rig.h"

namespace keelson::test::agent::serving {
namespace {

using Deliveries = Rig;
using Reads = Rig;

const std::string watch_pods = own_pods + "&watch=true&allowWatchBookmarks=true";
const std::string maps = "/api/v1/namespaces/shop/configmaps";

std::string version_in(const Answer& answer) {
  return std::string(answer.json().get("metadata")["resourceVersion"].string_or());
}

TEST_F(Deliveries, a_pod_and_what_it_needs_take_one_commit_which_precedes_the_ack) {
  sync({config_map("settings", "a"), object("v1", "Secret", "password"), pod("web")});
  EXPECT_EQ(store->commits, 1);
  EXPECT_EQ(wire->take<Ack>().at(0).sequence, 1);

  store->full = true;
  deliver({config_map("other", "b"), pod("db")});
  EXPECT_THAT(wire->take<Ack>(), IsEmpty());
  ASSERT_TRUE(wire->closed);
  EXPECT_THAT(wire->closed->text(), HasSubstr("the disk is full"));

  store->full = false;
  deliver({pod("needs-other")});  // It was already on its way.
  EXPECT_THAT(get(own_pods)->item_names(), ElementsAre("web"));
  EXPECT_THAT(get(maps)->item_names(), ElementsAre("settings"));
}

TEST_F(Deliveries, hello_names_what_the_store_holds_after_a_restart) {
  sync({config_map("settings", "a"), pod("web"), pod("db")});
  deliver({}, {id_of(pod("db"))});
  const auto before = agent.inventory();
  restart();
  connect();
  const Hello hello = wire->take<Hello>().at(0);
  EXPECT_EQ(hello.held, before);
  EXPECT_EQ(hello.held.size(), 2);
  EXPECT_TRUE(hello.cluster_network);
}

TEST_F(Deliveries, a_link_that_was_replaced_changes_nothing) {
  sync({pod("web")});
  const auto old = receiver;
  sync();
  old->receive(Delivery{.sequence = 2, .removals = {id_of(pod("web"))}});
  old->closed({});
  EXPECT_TRUE(agent.status().in_step);
  EXPECT_EQ(agent.status().pods, 1);
}

TEST_F(Deliveries, the_last_sync_is_when_the_link_was_lost) {
  sync();
  pass(5min);
  const Time lost = clock.wall();
  cut();
  pass(1h);
  restart();
  EXPECT_EQ(agent.status().last_sync, lost);
}

TEST_F(Reads, a_store_that_was_never_complete_is_an_error_and_an_empty_one_a_list) {
  EXPECT_EQ(get(own_pods)->status, 503);
  connect();
  deliver({pod("web")}, {}, false);
  restart();
  for (const std::string& target :
       {own_pods, watch_pods, watch_pods + "&sendInitialEvents=true", pods_path + "db", maps}) {
    EXPECT_EQ(get(target)->status, 503) << target;
  }
  connect();
  deliver({}, {id_of(pod("web"))});
  restart();
  EXPECT_THAT(get(own_pods)->item_names(), IsEmpty());
}

TEST_F(Reads, damage_is_an_error_and_never_a_shorter_list) {
  sync({pod("web")});
  store->damaged = true;
  EXPECT_EQ(get(own_pods)->status, 500);
  EXPECT_EQ(get(watch_pods + "&sendInitialEvents=true")->status, 500);
  EXPECT_TRUE(agent.status().damage);
}

TEST_F(Reads, a_kubelet_under_another_name_gets_an_error_and_no_empty_list) {
  sync({pod("web")});
  const auto answer = get("/api/v1/pods?fieldSelector=spec.nodeName%3Dother");
  EXPECT_EQ(answer->status, 403);
  EXPECT_THAT(answer->body, HasSubstr("--hostname-override"));
  EXPECT_EQ(get("/api/v1/pods?fieldSelector=spec.nodename%3Dedge")->status, 400);
}

TEST_F(Reads, all_that_a_booting_kubelet_lists_is_there_offline) {
  sync({object("v1", "Node", "edge"), pod("web"), object("v1", "PersistentVolumeClaim", "data"),
        object("v1", "Service", "web", R"({"spec": {"clusterIP": "10.0.0.2"}})"),
        object("v1", "Service", "headless", R"({"spec": {"clusterIP": "None"}})")});
  restart();
  EXPECT_THAT(get("/api/v1/nodes?fieldSelector=metadata.name%3Dedge&limit=500")->item_names(),
              ElementsAre("edge"));
  EXPECT_THAT(get("/api/v1/services?fieldSelector=spec.clusterIP%21%3DNone")->item_names(),
              ElementsAre("web"));
  EXPECT_THAT(get("/apis/storage.k8s.io/v1/csidrivers")->item_names(), IsEmpty());
  EXPECT_THAT(get("/apis/node.k8s.io/v1/runtimeclasses")->item_names(), IsEmpty());
  EXPECT_THAT(get(maps + "?fieldSelector=metadata.name%3Doptional")->item_names(), IsEmpty());
  EXPECT_EQ(get("/api/v1/namespaces/shop/persistentvolumeclaims/data")->status, 200);
  EXPECT_EQ(call("POST", "/api/v1/nodes", "{}")->status, 409);
}

TEST_F(Reads, a_streaming_list_ends_with_its_bookmark_while_offline) {
  sync({pod("db"), pod("web")});
  restart();
  const std::string streaming = "&sendInitialEvents=true&resourceVersionMatch=NotOlderThan";
  const auto watch = get(watch_pods + streaming);
  EXPECT_THAT(watch->events(), ElementsAre("ADDED db", "ADDED web", "BOOKMARK end"));
  EXPECT_THAT(get(maps + "?watch=1" + streaming)->events(), ElementsAre("BOOKMARK end"));
  sync({pod("new")});
  EXPECT_THAT(watch->events(), ElementsAre("ADDED new"));
}

TEST_F(Reads, a_watch_by_name_sees_a_config_map_deleted_recreated_and_edited) {
  sync({config_map("settings", "a"), config_map("settings2", "a")});
  const auto watch = get(maps + "?watch=true&fieldSelector=metadata.name%3Dsettings");
  deliver({config_map("settings2", "b")}, {id_of(config_map("settings", ""))});
  deliver({config_map("settings", "b")});
  deliver({config_map("settings", "c")});
  Json reborn = config_map("settings", "d");
  reborn["metadata"]["uid"] = "another";
  deliver({reborn});
  EXPECT_THAT(watch->events(),
              ElementsAre("ADDED settings", "DELETED settings", "ADDED settings",
                          "MODIFIED settings", "DELETED settings", "ADDED settings"));
}

TEST_F(Reads, a_watch_resumes_across_a_restart_unless_it_missed_a_deletion) {
  sync({pod("db"), pod("web")});
  const std::string resume = watch_pods + "&resourceVersion=" + version_in(*get(own_pods));
  deliver({pod("new")});
  patch_status("web", running_at("10.1.0.2"));
  restart();
  EXPECT_THAT(get(resume)->events(), ElementsAre("ADDED new", "MODIFIED web"));
  connect();
  deliver({}, {id_of(pod("db"))});
  restart();
  EXPECT_THAT(get(resume)->events(), ElementsAre("ERROR 410"));
}

TEST_F(Reads, a_version_from_a_wiped_store_forces_a_new_list) {
  sync({pod("db"), pod("web")});
  const std::string resume = watch_pods + "&resourceVersion=" + version_in(*get(own_pods));
  for (const Duration shift : {Duration(1min), Duration(-1h)}) {
    ManualClock other(clock.wall() + shift);
    agent = must(Agent::open(memory_store(), {.node = "edge", .clock = &other}));
    sync({pod("a"), pod("b"), pod("c")});
    EXPECT_THAT(get(resume)->events(), ElementsAre("ERROR 410"));
    restart();
  }
}

TEST_F(Reads, a_watch_ends_on_time_with_a_bookmark_and_is_dropped_when_its_reader_leaves) {
  sync();
  const auto watch = get(watch_pods + "&timeoutSeconds=30");
  const auto abandoned = get(watch_pods);
  pass(29s);
  EXPECT_FALSE(watch->finished);
  watch->events();
  deliver({config_map("unrelated", "a")});
  abandoned->reader_left = true;
  pass(1s);
  EXPECT_TRUE(watch->finished);
  EXPECT_THAT(watch->events(), ElementsAre("BOOKMARK"));
  EXPECT_EQ(watch->last_version, version_in(*get(own_pods)));
  EXPECT_EQ(agent.status().watches, 0);
}

// A client as client-go's reflector: it lists, watches from there, and lists again on 410.
TEST_F(Reads, a_client_that_lists_and_watches_always_ends_with_what_the_store_holds) {
  std::mt19937 random(7);
  sync();
  const std::string selected = maps + "?labelSelector=colour%3Dred";
  const std::string watch_from = selected + "&watch=true&resourceVersion=";
  std::set<std::string> known;
  std::string version = "1";
  std::shared_ptr<Answer> watch;
  for (int step = 0; step < 600; ++step) {
    Json map = config_map("m" + std::to_string(random() % 5), std::to_string(step));
    map["metadata"]["labels"]["colour"] = random() % 3 == 0 ? "blue" : "red";
    map["metadata"]["uid"] = std::to_string(random() % 8 / 7);
    if (random() % 8 == 0) {
      deliver({}, {id_of(map)});
    } else {
      deliver({map});
    }
    if (random() % 10 == 0) {
      restart();
      sync();
      watch.reset();
    }
    if (random() % 2 == 0) continue;
    if (!watch) watch = get(watch_from + version);
    const auto listed = get(selected);
    const auto names = listed->item_names();
    for (const std::string& event : watch->events()) {
      const auto words = split(event, ' ');
      version = watch->last_version;
      if (words[0] == "ERROR") {
        known = {names.begin(), names.end()};
        version = version_in(*listed);
        watch.reset();
      } else if (words[0] == "MODIFIED" && !known.contains(std::string(words[1]))) {
        known.emplace(words[1]);  // It came to match while nobody watched.
      } else {
        ASSERT_TRUE(words[0] == "DELETED" ? known.erase(std::string(words[1])) == 1
                                          : known.emplace(words[1]).second == (words[0] == "ADDED"))
            << event << " at step " << step;
      }
    }
    ASSERT_EQ(known, std::set(names.begin(), names.end())) << "at step " << step;
  }
}

TEST_F(Reads, kube_proxy_and_dns_see_no_pods_or_secrets_and_write_only_events) {
  sync({pod("web"), object("v1", "Secret", "password"), object("v1", "Node", "edge")});
  for (const char* target :
       {"/version", "/api/v1/services", "/api/v1/namespaces", "/api/v1/nodes/edge",
        "/apis/discovery.k8s.io/v1/endpointslices", "/apis/networking.k8s.io/v1/servicecidrs"}) {
    EXPECT_EQ(get(target, Caller::network)->status, 200) << target;
  }
  for (const char* target : {"/api/v1/pods", "/api/v1/namespaces/shop/secrets/password",
                             "/api/v1/configmaps", "/api/v1/nodes/edge/proxy"}) {
    EXPECT_EQ(get(target, Caller::network)->status, 403) << target;
  }
  EXPECT_EQ(call("PATCH", "/api/v1/nodes/edge/status", "{}", Caller::network)->status, 403);
  EXPECT_EQ(call("POST", "/api/v1/namespaces/shop/serviceaccounts/default/token",
                 token_request("web", "uid-web").dump(), Caller::network)
                ->status,
            403);
  EXPECT_THAT(wire->take<Request>(), IsEmpty());
  EXPECT_EQ(call("POST", "/apis/events.k8s.io/v1/namespaces/default/events", named("up").dump(),
                 Caller::network)
                ->status,
            201);
}

TEST_F(Reads, kube_proxy_gets_an_error_until_the_store_has_been_filled_for_it) {
  options.cluster_network = false;
  restart();
  sync();
  options.cluster_network = true;
  restart();
  EXPECT_EQ(get("/api/v1/services", Caller::network)->status, 503);
  EXPECT_EQ(get("/api/v1/services")->status, 200);
  sync();
  EXPECT_EQ(get("/api/v1/services", Caller::network)->status, 200);
}

TEST_F(Reads, any_request_however_damaged_gets_one_well_formed_answer) {
  sync({pod("web"), object("v1", "Node", "edge")});
  cut();
  const std::vector<std::array<std::string, 3>> seeds{
      {"GET", watch_pods + "&resourceVersion=0&timeoutSeconds=5&labelSelector=a%3Db", ""},
      {"PATCH", pods_path + "web/status",
       R"({"status":{"$setElementOrder/conditions":[{"type":"A"}],"conditions":[{"type":"A"}]}})"},
      {"DELETE", pods_path + "web",
       std::string("k8s\0\x0a\x13\x0a\x02v1\x12\x0d"
                   "DeleteOptions\x12\x02\x08\x05",
                   29)},
      {"POST", "/api/v1/namespaces/shop/events", named("e", R"({"count": 2})").dump()},
      {"POST", "/api/v1/namespaces/shop/serviceaccounts/a/token",
       token_request("web", "u").dump()}};
  std::mt19937 random(1);
  for (int round = 0; round < 3000; ++round) {
    auto request = seeds[random() % seeds.size()];
    std::string& part = request[request[2].empty() ? 1 : 1 + random() % 2];
    const std::size_t at = random() % part.size();
    if (random() % 4 == 0) {
      part.resize(at);
    } else {
      part[at] = static_cast<char>(random());
    }
    const auto answer = call(request[0], request[1], request[2]);
    ASSERT_TRUE(answer->status >= 200 && answer->status != 500) << printable(part);
    if (answer->status >= 400) {
      ASSERT_EQ(answer->json().get("code"), answer->status);
    }
  }
  EXPECT_TRUE(Object::from_json(held(pod("web"))));
}

}  // namespace
}  // namespace keelson::test::agent::serving
