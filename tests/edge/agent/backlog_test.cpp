#include "agent/edits.h"
#include "edge/agent/rig.h"

namespace keelson::test::agent::backlog {
namespace {

using Statuses = Rig;
using Events = Rig;

const std::string events_path = "/api/v1/namespaces/shop/events";
const std::string csi_nodes_path = "/apis/storage.k8s.io/v1/csinodes";

Json at_version(Json made, int version) {
  made["metadata"]["resourceVersion"] = std::to_string(version);
  return made;
}

Json marked_unready() {
  Json marked = at_version(pod("web"), 30);
  marked["status"] = json(R"({"phase": "Running", "conditions": [
      {"type": "Ready", "status": "False"}, {"type": "example.com/gate", "status": "True"}]})");
  return marked;
}

TEST_F(Statuses, offline_writes_show_at_once_survive_a_restart_and_go_as_one_patch) {
  sync({pod("web")});
  cut();
  for (const char* ip : {"10.1.0.2", "10.1.0.3", "10.1.0.4"}) {
    ASSERT_EQ(patch_status("web", running_at(ip)), 200);
  }
  restart();
  EXPECT_EQ(held(pod("web"))["status"]["podIPs"], json(R"([{"ip": "10.1.0.4"}])"));
  connect();
  EXPECT_EQ(wire->take<Backlog>().at(0).statuses, 1);
  EXPECT_THAT(wire->take<Request>(), IsEmpty()) << "the difference comes first";
  deliver({});
  const Request request = only_request();
  EXPECT_EQ(request.path, pods_path + "web/status");
  EXPECT_EQ(json(request.body), json(R"({"metadata": {"uid": "uid-web"}, "status": {
      "phase": "Running", "podIPs": [{"ip": "10.1.0.4"}, {"$patch": "replace"}],
      "conditions": [{"type": "Ready", "status": "True", "reason": null, "message": null}]}})"));

  respond(request, 200);
  pass(1s);
  EXPECT_EQ(wire->take<Backlog>().at(0), Backlog());
  restart();
  sync();
  pass(1h);
  EXPECT_THAT(wire->take<Request>(), IsEmpty());
}

TEST_F(Statuses, the_latest_state_is_sent_again_once_an_unanswered_write_can_no_longer_land) {
  const std::vector<std::function<void()>> losses{[&] { cut(); }, [&] { pass(46s); },
                                                  [&] { restart(); }};
  sync({pod("web")});
  for (const auto& lose_the_answer : losses) {
    patch_status("web", running_at("10.1.0.2"));
    ASSERT_TRUE(is_ready(json(only_request().body)));
    lose_the_answer();
    patch_status("web", running_at("10.1.0.2", "False"));
    sync();
    respond(only_request(), 200);
    pass(100s);
    EXPECT_THAT(wire->take<Request>(), IsEmpty());
    pass(20s);
    const Request again = only_request();
    EXPECT_EQ(condition_of(json(again.body)["status"]["conditions"], "Ready")["status"], "False");
    respond(again, 200);
    pass(1h);
    EXPECT_THAT(wire->take<Request>(), IsEmpty());
  }
}

TEST_F(Statuses, a_write_made_while_one_is_under_way_follows_it) {
  sync({pod("web")});
  patch_status("web", running_at("10.1.0.2"));
  patch_status("web", running_at("10.1.0.2", "False"));
  respond(only_request(), 200);
  EXPECT_FALSE(is_ready(json(only_request().body)));
}

TEST_F(Statuses, a_write_that_fails_is_tried_again_after_a_pause_and_holds_up_no_other) {
  sync({pod("db"), pod("web")});
  patch_status("db", running_at("10.1.0.2"));
  respond(only_request(), 503);
  patch_status("web", running_at("10.1.0.3"));
  respond(only_request(), 200);
  EXPECT_THAT(wire->take<Request>(), IsEmpty());
  pass(1s);
  EXPECT_EQ(only_request().path, pods_path + "db/status");
}

TEST_F(Statuses, the_backlog_of_a_pod_goes_with_it_and_never_reaches_its_namesake) {
  sync({pod("db"), pod("web")});
  cut();
  patch_status("db", running_at("10.1.0.2"));
  patch_status("web", running_at("10.1.0.3"));
  call("DELETE", pods_path + "web", ended("uid-web").dump());
  Json namesake = pod("web");
  namesake["metadata"]["uid"] = "another";
  connect();
  deliver({namesake}, {id_of(pod("db"))});
  EXPECT_THAT(wire->take<Request>(), IsEmpty());
  EXPECT_EQ(held(namesake)["status"], namesake["status"]);
  EXPECT_EQ(patch_status("web", json(R"({"metadata": {"uid": "uid-web"}})")), 409);
  EXPECT_EQ(call("DELETE", pods_path + "web", ended("uid-web").dump())->status, 409);
}

TEST_F(Statuses, a_delivery_keeps_what_is_unsent_and_brings_what_others_wrote) {
  sync({pod("web")});
  cut();
  patch_status("web", running_at("10.1.0.2"));
  sync({marked_unready()});
  const Json now = held(pod("web"));
  EXPECT_TRUE(is_ready(now));
  EXPECT_EQ(condition_of(now["status"]["conditions"], "example.com/gate")["status"], "True");
  EXPECT_THAT(only_request().body, testing::Not(HasSubstr("example.com/gate")));
}

TEST_F(Statuses, a_delivery_from_before_a_write_does_not_undo_it_and_a_later_one_does) {
  sync({pod("web")});
  patch_status("web", running_at("10.1.0.2"));
  respond(only_request(), 200, at_version({}, 20));
  deliver({at_version(pod("web"), 15)});
  EXPECT_TRUE(is_ready(held(pod("web"))));
  deliver({marked_unready()});
  EXPECT_FALSE(is_ready(held(pod("web"))));
  EXPECT_THAT(wire->take<Request>(), IsEmpty());
}

TEST_F(Statuses, a_pod_that_the_cluster_marked_unready_stays_ready_only_while_its_kubelet_lives) {
  sync({pod("web")});
  patch_status("web", running_at("10.1.0.2"));
  respond(only_request(), 200, at_version({}, 20));
  renew_lease();
  deliver({marked_unready()});
  EXPECT_TRUE(is_ready(held(pod("web"))));
  const Request repair = only_request();
  EXPECT_TRUE(is_ready(json(repair.body)));
  respond(repair, 200, at_version({}, 31));
  pass(41s);
  deliver({at_version(marked_unready(), 40)});
  EXPECT_FALSE(is_ready(held(pod("web"))));
}

TEST_F(Statuses, a_refused_write_gives_way_to_what_the_server_has) {
  sync({pod("web")});
  patch_status("web", running_at("10.1.0.2"));
  respond(only_request(), 422);
  const Request read = only_request();
  EXPECT_EQ(read.method, "GET");
  respond(read, 200, pod("web"));
  EXPECT_EQ(held(pod("web"))["status"], pod("web")["status"]);
  EXPECT_EQ(agent.status().backlog, Backlog());
  EXPECT_EQ(agent.status().writes_refused, 1);
}

TEST_F(Statuses, a_write_stays_while_the_node_may_not_even_read) {
  sync({pod("web")});
  patch_status("web", running_at("10.1.0.2"));
  respond(only_request(), 403);
  respond(only_request(), 403);
  pass(1s);
  EXPECT_EQ(only_request().method, "PATCH");
}

TEST_F(Statuses, a_status_write_changes_no_spec_and_nothing_if_it_is_bad_or_cannot_be_kept) {
  sync({pod("web")});
  const Json before = held(pod("web"));
  EXPECT_EQ(patch_status("web", json(R"({"spec": {"nodeName": "other"}})")), 200);
  EXPECT_EQ(patch_status("web", json(R"({"status": {"phase": 3}})")), 400);
  EXPECT_EQ(patch_status("web", json(R"({"status": {"conditions": [{}]}})")), 400);
  EXPECT_EQ(call("DELETE", pods_path + "web")->status, 400);
  store->full = true;
  EXPECT_EQ(patch_status("web", running_at("10.1.0.2")), 503);
  EXPECT_EQ(held(pod("web")), before);
  EXPECT_THAT(wire->take<Request>(), IsEmpty());
}

TEST_F(Statuses, a_deleted_pod_goes_at_once_and_its_last_status_arrives_before_its_deletion) {
  sync({pod("web")});
  cut();
  const auto watch = get(own_pods + "&watch=true");
  patch_status("web", json(R"({"status": {"phase": "Succeeded"}})"));
  EXPECT_EQ(call("DELETE", pods_path + "web", ended("uid-web").dump())->status, 200);
  EXPECT_THAT(watch->events(), ElementsAre("ADDED web", "MODIFIED web", "DELETED web"));
  restart();
  EXPECT_EQ(agent.status().backlog, (Backlog{.statuses = 1, .deletions = 1}));
  sync({pod("web")});
  EXPECT_THAT(get(own_pods)->item_names(), IsEmpty());
  const Request status = only_request();
  EXPECT_THAT(status.body, HasSubstr("Succeeded"));
  respond(status, 200);
  const Request deletion = only_request();
  EXPECT_EQ(deletion.method, "DELETE");
  EXPECT_EQ(json(deletion.body).get("preconditions")["uid"], "uid-web");
  respond(deletion, 200);
  EXPECT_EQ(agent.status().backlog, Backlog());
}

TEST_F(Statuses, a_csinode_can_be_created_and_updated_offline) {
  sync();
  cut();
  EXPECT_EQ(get(csi_nodes_path + "/edge")->status, 404);
  Json csi_node = call("POST", csi_nodes_path, named("edge").dump())->json();
  csi_node["spec"]["drivers"] = json(R"([{"name": "disk.example.com", "nodeID": "1"}])");
  EXPECT_EQ(call("PUT", csi_nodes_path + "/edge", csi_node.dump())->status, 200);
  EXPECT_EQ(call("PUT", csi_nodes_path + "/edge", csi_node.dump())->status, 409);
  restart();
  sync();
  EXPECT_THAT(wire->take<Hello>().at(0).held, IsEmpty());
  const Request creation = only_request();
  EXPECT_EQ(creation.path, csi_nodes_path);
  EXPECT_EQ(json(creation.body).get("spec"), csi_node["spec"]);
}

TEST_F(Events, the_backlog_keeps_the_newest_in_order_across_a_restart) {
  for (int number = 1; number <= 12; ++number) {
    ASSERT_EQ(call("POST", events_path, named(std::to_string(number)).dump())->status, 201);
  }
  EXPECT_EQ(agent.status().events_dropped, 7);
  restart();
  sync();
  std::vector<Json> names;
  for (auto batch = wire->take<Request>(); !batch.empty(); batch = wire->take<Request>()) {
    for (const Request& request : batch) {
      names.push_back(json(request.body).get("metadata")["name"]);
      respond(request, 201);
    }
  }
  EXPECT_THAT(names, ElementsAre("8", "9", "10", "11", "12"));
  restart();
  EXPECT_EQ(agent.status().backlog.events, 0);
}

TEST_F(Events, one_that_repeats_keeps_one_place_and_is_created_if_the_server_lacks_it) {
  call("POST", events_path, named("e", R"({"reason": "BackOff", "count": 1})").dump());
  EXPECT_EQ(call("PATCH", events_path + "/e", R"({"count": 9})")->status, 200);
  EXPECT_EQ(agent.status().backlog.events, 1);
  sync();
  const Request patch = only_request();
  EXPECT_EQ(patch.body, R"({"count":9})");
  respond(patch, 404);
  const Request creation = only_request();
  EXPECT_THAT(creation.body, testing::AllOf(HasSubstr("BackOff"), HasSubstr(R"("count":9)")));
  respond(creation, 201);
  EXPECT_EQ(call("PATCH", events_path + "/e", R"({"count": 10})")->status, 404);
}

TEST_F(Events, one_stays_through_a_failure_and_goes_if_it_is_refused_or_too_large) {
  sync();
  call("POST", events_path, named("e").dump());
  respond(only_request(), 503);
  EXPECT_THAT(wire->take<Request>(), IsEmpty());
  pass(10s);
  respond(only_request(), 403);
  EXPECT_EQ(agent.status().events_dropped, 1);
  Json large = named("large");
  large["message"] = std::string(20'000, 'x');
  EXPECT_EQ(call("POST", events_path, large.dump())->status, 413);
  EXPECT_EQ(agent.status().backlog.events, 0);
}

}  // namespace
}  // namespace keelson::test::agent::backlog
