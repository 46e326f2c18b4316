#include <gmock/gmock.h>

#include <keelson/client/impersonation.h>
#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "support/cluster.h"
#include "support/tcp_server.h"
#include "surroundings.h"

namespace keelson::test {
namespace {

Json who_is(const Client& someone) {
  const Resource reviews{"authentication.k8s.io", "v1", "SelfSubjectReview", "selfsubjectreviews",
                         false};
  return must(must(someone.api(reviews).create(Json::object())).json())["status"]["userInfo"];
}

net::TlsOptions certificate_of(const std::string& user) {
  const Config config = must(Config::load({.kubeconfig = must(cluster().add_user(user))}));
  net::TlsOptions tls = config.http.tls;
  if (!config.certificate_file.empty()) tls.certificate = must(read_file(config.certificate_file));
  if (!config.key_file.empty()) tls.key = must(read_file(config.key_file));
  return tls;
}

class Authentication : public ClusterTest {
 protected:
  Folder folder;
  Config config{.server = cluster().server(),
                .http = {.tls = {.authority = client().config().http.tls.authority}}};
};

TEST_F(Authentication, a_pod_is_its_service_account_also_after_the_token_is_replaced) {
  kubectl({"create", "serviceaccount", "robot"});
  folder.write("token", kubectl({"create", "token", "robot"}));
  folder.write("ca.crt", config.http.tls.authority);
  folder.write("namespace", ns());
  const Variable host("KUBERNETES_SERVICE_HOST", "127.0.0.1");
  const Variable port("KUBERNETES_SERVICE_PORT", std::string(split(config.server, ':').back()));
  const Config mounted = must(Config::in_cluster(folder.path()));
  EXPECT_EQ(mounted.ns, ns());
  const Client pod = must(Client::create(mounted));
  EXPECT_EQ(who_is(pod)["username"], Json("system:serviceaccount:" + ns() + ":robot"));
  EXPECT_TRUE(failed_with(pod.list(config_maps, ns()), Code::forbidden));

  const std::string token = must(read_file(mounted.token_file));
  folder.write("token", "expired");
  const Client stale = must(Client::create(mounted));
  EXPECT_TRUE(failed_with(stale.list(config_maps, ns()), Code::unauthorized));
  folder.write("token", token);
  EXPECT_EQ(who_is(stale)["username"], who_is(pod)["username"]);
}

TEST_F(Authentication, a_replaced_certificate_file_takes_effect) {
  const auto become = [&](const std::string& user) {
    const net::TlsOptions tls = certificate_of(user);
    config.certificate_file = folder.write("certificate", tls.certificate);
    config.key_file = folder.write("key", tls.key);
  };
  become("first");
  config.reread_after = {};
  const Client someone = must(Client::create(config));
  EXPECT_EQ(who_is(someone)["username"], Json("first"));
  become("second");
  EXPECT_EQ(who_is(someone)["username"], Json("second"));
}

TEST_F(Authentication, a_plugin_may_give_a_certificate) {
  const net::TlsOptions tls = certificate_of("plugged");
  Json answer = json(R"({"apiVersion":"client.authentication.k8s.io/v1","kind":"ExecCredential"})");
  answer["status"] =
      Json::object({{"clientCertificateData", tls.certificate}, {"clientKeyData", tls.key}});
  config.exec = {.command = "cat", .arguments = {folder.write("answer", answer.dump())}};
  EXPECT_EQ(who_is(must(Client::create(config)))["username"], Json("plugged"));
}

TEST_F(Authentication, impersonation_carries_user_uid_groups_and_extras) {
  config = client().config();
  config.impersonate = {"other", "7", {"a", "b"}, {{"keelson.dev/scope", {"x", "y"}}}};
  EXPECT_EQ(who_is(must(Client::create(config))),
            json(R"({"username":"other","uid":"7","groups":["a","b","system:authenticated"],
                     "extra":{"keelson.dev/scope":["x","y"]}})"));
}

TEST_F(Authentication, one_request_can_be_made_as_another_user_and_a_refusal_comes_whole) {
  const Impersonation other{.user = "other", .groups = {"a"}};
  const RawRequest review{
      .method = "POST", .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews", .body = "{}"};
  EXPECT_EQ(json(must(request_as(client(), other, review)).body)["status"]["userInfo"],
            json(R"({"username":"other","groups":["a","system:authenticated"]})"));
  EXPECT_EQ(who_is(client())["username"], Json("admin"));

  const net::Response refused = must(request_as(client(), other, {.path = "/api/v1/secrets"}));
  EXPECT_EQ(refused.status, 403);
  EXPECT_EQ(json(refused.body)["details"]["kind"], Json("secrets"));
  EXPECT_TRUE(failed_with(request_as(client(), {}, review), Code::invalid));
}

TEST_F(Authentication, a_kubeconfig_reaches_the_server_through_its_proxy_url) {
  const net::Url server = must(net::Url::parse(cluster().server()));
  const TcpServer proxy([&](const Tcp& peer, int) {
    EXPECT_THAT(peer.read_through("\r\n\r\n"),
                testing::StartsWith("CONNECT " + server.authority()));
    peer.write("HTTP/1.1 200 OK\r\n\r\n");
    relay(peer, Tcp::connect(server.port));
  });
  const std::string path = must(cluster().add_user("proxied"));
  Json file = must(parse_yaml_document(must(read_file(path))));
  file["clusters"][0]["cluster"]["proxy-url"] = proxy.url();
  config = must(Config::from_text(file.dump(), std::filesystem::path(path).parent_path()));
  EXPECT_EQ(who_is(must(Client::create(config)))["username"], Json("proxied"));
  EXPECT_EQ(proxy.connections(), 1);
}

}  // namespace
}  // namespace keelson::test
