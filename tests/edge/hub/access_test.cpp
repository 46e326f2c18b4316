#include "hub/access.h"

#include <gmock/gmock.h>

#include "edge/hub/manifests.h"

namespace keelson::test::hub::access {
namespace {

using namespace edge::hub;

struct Access : testing::Test {
  Access() {
    put(Kind::pod, pod("shop", "web", "a", {{"settings"}, {"mine"}, {"data"}}));
    Json theirs = pod("shop", "vault", "b", {{}, {"theirs"}, {"ledger"}});
    theirs["spec"]["serviceAccountName"] = "admin";
    put(Kind::pod, theirs);
    put(Kind::volume, volume("pv", {"shop", "data"}, "disk"));
    put(Kind::volume, volume("their-pv", {"shop", "ledger"}, "their-disk"));
  }

  void put(Kind kind, const Json& manifest) {
    const Object object = with_uid(manifest);
    catalog.put(kind, object, Catalog::describe(kind, object, {}));
  }

  // 200 if node `a` may. `line` is `METHOD PATH [BODY]`, and `~` stands for the namespace's path.
  int verdict(const std::string& line) const {
    const std::size_t space = line.find(' ');
    const std::size_t end = std::min(line.find(' ', space + 1), line.size());
    edge::Request request{.method = line.substr(0, space),
                          .path = line.substr(space + 1, end - space - 1),
                          .content_type = "application/json",
                          .body = line.substr(end)};
    if (request.path.starts_with('~')) request.path.replace(0, 1, "/api/v1/namespaces/shop");
    const Result<> allowed = parse_call(request).and_then(
        [&](const ApiCall& call) { return check_access(catalog, scope, {"a"}, call); });
    return allowed ? 200 : refusal(1, allowed.error()).status;
  }

  void expect(int status, std::initializer_list<std::string> lines) const {
    for (const std::string& line : lines) EXPECT_EQ(verdict(line), status) << line;
  }

  static std::string token(const std::string& account, const std::string& pod,
                           const std::string& uid) {
    return "POST ~/serviceaccounts/" + account +
           R"(/token {"spec":{"boundObjectRef":{"kind":"Pod","name":")" + pod + R"(","uid":")" +
           uid + "\"}}}";
  }
  static std::string event(const std::string& kind, const std::string& name,
                           const std::string& host) {
    return R"(POST ~/events {"involvedObject":{"namespace":"shop","kind":")" + kind +
           R"(","name":")" + name + R"("},"source":{"host":")" + host + "\"}}";
  }

  Catalog catalog;
  Scope scope;
  const std::string leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases";
  const std::string signing = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
};

TEST_F(Access, a_node_may_do_what_its_kubelet_needs) {
  expect(200, {"GET /version",
               "GET ~/secrets/mine",
               "GET ~/secrets/disk",
               "GET ~/configmaps/settings",
               "GET ~/serviceaccounts/default",
               "GET /api/v1/persistentvolumes/pv",
               "PATCH ~/persistentvolumeclaims/data/status {}",
               "GET ~/pods/web",
               "PATCH ~/pods/web/status {}",
               "DELETE ~/pods/web",
               R"(POST ~/pods {"metadata":{"annotations":{"kubernetes.io/config.mirror":"x"}},
                               "spec":{"nodeName":"a"}})",
               R"(POST /api/v1/nodes {"metadata":{"name":"a"}})",
               "PATCH /api/v1/nodes/a {}",
               "PATCH /api/v1/nodes/a/status {}",
               "PUT /apis/storage.k8s.io/v1/csinodes/a {}",
               "DELETE /apis/storage.k8s.io/v1/csinodes/a",
               "GET " + leases + "/a",
               token("default", "web", "uid-web"),
               event("Pod", "web", "a"),
               event("Pod", "deleted-meanwhile", "a"),
               "PATCH ~/events/web.17a {}",
               "POST /apis/authentication.k8s.io/v1/tokenreviews {}",
               "POST " + signing + R"( {"spec":{"signerName":"kubernetes.io/kubelet-serving"}})"});
}

TEST_F(Access, a_node_reads_nothing_of_another) {
  expect(403, {"GET ~/secrets/theirs", "GET ~/secrets/their-disk", "GET ~/secrets",
               "GET /api/v1/secrets", "GET /api/v1/pods", "GET /api/v1/secrets/mine",
               "GET /api/v1/namespaces/other/secrets/mine", "GET ~/serviceaccounts/admin",
               "GET /api/v1/persistentvolumes/their-pv", "GET /api/v1/nodes/b",
               "GET /api/v1/nodes/a/proxy", "GET ~/pods/web/log", "GET " + leases + "/b",
               "GET /api/v1/watch/secrets", "GET /apis/example.com/v1/namespaces/shop/secrets/mine",
               "GET /apis/discovery.k8s.io/v1/namespaces/shop/endpointslices/x"});
  expect(404, {"GET ~/pods/vault", "GET ~/events/vault.17a"});
}

TEST_F(Access, a_node_writes_nothing_of_another_and_gains_nothing) {
  expect(403,
         {"PATCH /api/v1/nodes/b/status {}", "DELETE /api/v1/nodes/a", "PUT ~/secrets/mine {}",
          "DELETE ~/pods", "PATCH ~/pods/web {}", "POST ~/pods/web/exec {}",
          R"(POST /api/v1/nodes {"metadata":{"name":"b"}})",
          R"(POST ~/pods {"spec":{"nodeName":"a"}})",
          "POST " + leases + R"( {"metadata":{"name":"b"}})",
          "PATCH ~/persistentvolumeclaims/ledger/status {}", token("admin", "vault", "uid-vault"),
          token("admin", "web", "uid-web"), token("default", "web", "an-older-uid"),
          "POST ~/serviceaccounts/default/token {}", event("Pod", "vault", "a"),
          event("Pod", "web", "b"), event("Node", "b", "a"), event("Deployment", "web", "a"),
          "POST " + signing +
              R"( {"spec":{"signerName":"kubernetes.io/kube-apiserver-client-kubelet"}})"});
  expect(404, {"PATCH ~/pods/vault/status {}", "DELETE ~/pods/vault", "PATCH ~/events/vault.1 {}"});
}

TEST_F(Access, a_node_forges_no_event_about_another) {
  expect(200, {R"(PATCH ~/events/web.1 {"count":2,"lastTimestamp":null,"message":"again"})"});
  expect(404,
         {"PUT ~/events/web.1 {}", R"(PATCH ~/events/web.1 {"involvedObject":{"name":"vault"}})",
          R"(PATCH ~/events/web.1 {"source":{"host":"b"}})",
          R"(PATCH ~/events/web.1 {"$patch":"replace"})"});
  scope.namespaces = {"elsewhere"};
  expect(403, {event("Pod", "unseen", "a")});
}

TEST_F(Access, a_node_cannot_set_its_own_autonomy) {
  for (const std::string path :
       {"/api/v1/nodes/a", "/api/v1/nodes/a/status", "~/pods/web/status"}) {
    const std::string patch = "PATCH " + path + " ";
    expect(200, {patch + R"({"metadata":{"uid":"1","annotations":{"csi":"x"}}})"});
    expect(403, {patch + R"({"metadata":{"annotations":{"keelson.dev/autonomy":"forever"}}})",
                 patch + R"({"metadata":{"annotations":{"keelson.dev\/own-toleration":null}}})",
                 patch + R"({"metadata":{"annotations":null}})",
                 patch + R"({"metadata":{"annotations":{"$patch":"replace"}}})",
                 patch + R"({"metadata":{"$retainKeys":["name"]}})", patch + R"({"metadata":null})",
                 patch + R"({"$patch":"replace"})", "PUT " + path + " {}"});
  }
  expect(403,
         {R"(POST /api/v1/nodes {"metadata":{"name":"a","annotations":{"keelson.dev/x":""}}})"});
  for (const char* type : {"application/json-patch+json", "application/apply-patch+yaml"}) {
    EXPECT_FALSE(parse_call(
        {.method = "PATCH", .path = "/api/v1/nodes/a", .content_type = type, .body = "{}"}));
  }
}

TEST_F(Access, a_path_that_could_be_read_in_two_ways_is_refused) {
  expect(400,
         {"GET ~/secrets/mine/../theirs", "GET ~/secrets/mine%2f..%2ftheirs", "GET ~/secrets//mine",
          "GET ~/secrets/mine?watch=1", "GET ~/secrets/mine/", "GET api/v1/nodes/a", "GET /",
          "GET /api", "GET /apis/x/v1", "GET /metrics", "GET /api/v1/csinodes.storage.k8s.io/a",
          "CONNECT ~/pods/web", "POST /api/v1/nodes [", "POST /api/v1/nodes []"});
  expect(413,
         {"GET ~/secrets/" + std::string(3000, 'x'), "POST ~/events " + std::string(600'000, ' ')});
}

TEST_F(Access, a_node_deletes_the_resource_slices_of_no_other) {
  const auto allowed = [&](const std::string& query) {
    const ApiCall call = must(parse_call(
        {.method = "DELETE", .path = "/apis/resource.k8s.io/v1/resourceslices", .query = query}));
    return check_access(catalog, scope, {"a"}, call).has_value();
  };
  EXPECT_TRUE(allowed("fieldSelector=spec.nodeName%3Da"));
  EXPECT_TRUE(allowed("fieldSelector=spec.driver%3Dgpu%2Cspec.nodeName%3Da"));
  for (const char* query : {"", "fieldSelector=spec.nodeName=b", "fieldSelector=spec.nodeName!=a",
                            "fieldSelector=spec.driver!=x\\,spec.nodeName=a",
                            "fieldSelector=&fieldSelector=spec.nodeName=a"}) {
    EXPECT_FALSE(allowed(query)) << query;
  }
}

TEST(ApiCall, only_what_was_checked_is_forwarded) {
  const ApiCall call = must(parse_call({.method = "POST",
                                        .path = "/api/v1/nodes",
                                        .query = "fieldManager=a%20b&labelSelector=x&flag",
                                        .content_type = "application/json; charset=utf-8",
                                        .accept = "text/html\r\nImpersonate-User: admin",
                                        .body = R"({"metadata":{"name":"b"},"metadata":{}})"}));
  EXPECT_EQ(call.request.body, R"({"metadata":{}})");
  EXPECT_EQ(call.request.accept, "application/json");
  EXPECT_THAT(call.request.query, testing::ElementsAre(testing::Pair("fieldManager", "a b")));
  EXPECT_FALSE(parse_call({.method = "GET", .path = "/version", .query = "w%61tch=true"}));
  EXPECT_FALSE(parse_call(
      {.method = "PUT", .path = "/api/v1/nodes/a", .content_type = "a/b\r\nx: y", .body = "{}"}));
}

TEST(ApiCall, a_protobuf_body_is_read_and_a_cut_one_refused) {
  using namespace std::string_literals;
  const std::string body = "k8s\0\n\n\n\2v1\22\4Node\22\5\n\3\n\1a"s;
  edge::Request request{.method = "POST",
                        .path = "/api/v1/nodes",
                        .content_type = "application/vnd.kubernetes.protobuf",
                        .body = body};
  EXPECT_EQ(must(parse_call(request)).object["metadata"]["name"], "a");
  for (std::size_t size = 0; size < body.size(); ++size) {
    request.body = body.substr(0, size);
    const auto call = parse_call(request);
    EXPECT_TRUE(!call || call->object["metadata"]["name"].is_null()) << size;
  }
}

TEST(ApiCall, a_signing_request_is_shown_only_to_the_node_that_made_it) {
  const ApiCall call = must(parse_call(
      {.method = "GET", .path = "/apis/certificates.k8s.io/v1/certificatesigningrequests/x"}));
  EXPECT_TRUE(check_answer("a", call, R"({"spec":{"username":"system:node:a"}})"));
  EXPECT_FALSE(check_answer("a", call, R"({"spec":{"username":"system:node:b"}})"));
}

}  // namespace
}  // namespace keelson::test::hub::access
