#include "edge/agent/rig.h"

namespace keelson::test::agent::forwarding {
namespace {

using Forwarding = Rig;

struct KeptTokens : Rig {
  std::shared_ptr<Answer> ask(const Json& request = token_request("web", "uid-web")) const {
    return call("POST", "/api/v1/namespaces/shop/serviceaccounts/default/token", request.dump());
  }

  Json issued(const std::string& token) const {
    Json answer = token_request("web", "uid-web");
    answer["status"]["token"] = token;
    answer["status"]["expirationTimestamp"] = format_time(clock.wall() + 1h);
    return answer;
  }

  void SetUp() override {
    sync({pod("web")});
    const auto answer = ask();
    respond(only_request(), 201, first);
    ASSERT_EQ(answer->json(), first);
  }

  const Json first = issued("first");
};

TEST_F(KeptTokens, the_last_real_one_is_served_offline_long_past_its_expiry) {
  ask();
  const Json second = issued("second");
  respond(only_request(), 201, second);
  pass(24h * 30);
  restart();
  const auto answer = ask();
  EXPECT_EQ(answer->status, 201);
  EXPECT_EQ(answer->json(), second);
}

TEST_F(KeptTokens, one_serves_no_other_pod_or_audience) {
  cut();
  Json for_vault = token_request("web", "uid-web");
  for_vault["spec"]["audiences"] = Json::array({"vault"});
  EXPECT_EQ(ask(for_vault)->status, 503);
  EXPECT_EQ(ask(token_request("web", "another"))->status, 503);
}

TEST_F(KeptTokens, one_goes_with_its_pod) {
  deliver({}, {id_of(pod("web"))});
  EXPECT_TRUE(store->scan("token/", [](auto, auto) { return fail(Code::invalid, "it is there"); }));
}

TEST_F(KeptTokens, a_silent_link_delays_one_briefly_and_its_late_answer_is_kept) {
  const auto answer = ask();
  pass(3s);
  EXPECT_EQ(answer->json(), first);
  const Json late = issued("late");
  respond(only_request(), 201, late);
  EXPECT_EQ(answer->json(), first);
  cut();
  EXPECT_EQ(ask()->json(), late);
}

TEST_F(KeptTokens, one_stands_in_for_a_server_that_fails_but_not_for_one_that_refuses) {
  auto answer = ask();
  respond(only_request(), 503);
  EXPECT_EQ(answer->status, 201);
  answer = ask();
  respond(only_request(), 403);
  EXPECT_EQ(answer->status, 403);
}

TEST_F(Forwarding, the_real_lease_is_renewed_once_for_each_renewal_and_never_later) {
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
  EXPECT_EQ(get(leases + "/edge")->status, 404);
  EXPECT_EQ(renew_lease(), 200);
  EXPECT_EQ(get(leases + "/edge")->status, 200);
  sync();
  pass(1min);
  EXPECT_THAT(wire->take<Heartbeat>(), IsEmpty());
  renew_lease();
  pass(1min);
  EXPECT_THAT(wire->take<Heartbeat>(), ElementsAre(testing::Field(&Heartbeat::lease_seconds, 40)));
  EXPECT_EQ(call("POST", leases, named("other").dump())->status, 403);
}

TEST_F(Forwarding, a_call_ends_with_503_when_the_link_is_missing_lost_or_silent) {
  const auto review = [&] {
    return call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", "{}");
  };
  EXPECT_EQ(review()->status, 503);
  sync();
  const auto unanswered = review();
  pass(45s);
  EXPECT_EQ(unanswered->status, 503);
  const auto lost = review();
  EXPECT_FALSE(lost->finished);
  cut();
  EXPECT_EQ(lost->status, 503);
}

TEST_F(Forwarding, calls_keep_to_a_window_and_all_are_answered) {
  sync();
  std::vector<std::shared_ptr<Answer>> answers(100);
  for (auto& answer : answers) answer = call("POST", "/api/v1/namespaces/shop/pods", "{}");
  for (auto batch = wire->take<Request>(); !batch.empty(); batch = wire->take<Request>()) {
    EXPECT_LE(batch.size(), 16);
    for (const Request& request : batch) respond(request, 201);
  }
  for (const auto& answer : answers) EXPECT_EQ(answer->status, 201);
}

TEST_F(Forwarding, a_precondition_on_our_version_becomes_one_on_the_servers) {
  const Json claim = object("v1", "PersistentVolumeClaim", "data");
  sync({claim});
  Json patch;
  patch["metadata"]["resourceVersion"] = held(claim)["metadata"]["resourceVersion"];
  call("PATCH", "/api/v1/namespaces/shop/persistentvolumeclaims/data/status", patch.dump());
  EXPECT_EQ(only_request().body, R"({"metadata":{"resourceVersion":"10"}})");
}

TEST_F(Forwarding, a_kubelet_can_wait_for_its_serving_certificate) {
  sync();
  const std::string requests = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
  const std::string by_name = requests + "?fieldSelector=metadata.name%3Dcsr-1";
  const auto list = get(by_name);
  const Request request = only_request();
  EXPECT_EQ(request.path, requests + "/csr-1");
  respond(request, 200, named("csr-1"));
  EXPECT_THAT(list->item_names(), ElementsAre("csr-1"));
  EXPECT_THAT(get(by_name + "&watch=true")->events(), ElementsAre("ERROR 410"));
  EXPECT_EQ(get(by_name + "&watch=true&sendInitialEvents=true")->status, 400);
}

}  // namespace
}  // namespace keelson::test::agent::forwarding
