#include <iostream>

#include <gmock/gmock.h>

#include <keelson/core/text.h>

#include "etcd/fixture/scenario.h"
#include "etcd/fixture/writer.h"
#include "pki/secrets.h"
#include "support/cluster.h"

namespace keelson::test::etcd_fixture {
namespace {

using namespace std::chrono_literals;
namespace pki = etcd::pki;
using testing::HasSubstr;

const bool has_init_image = before_scenarios([](const sandbox::RealNode& node) {
  const std::string busybox = must(find_program("busybox"));
  must(node.load(
      {.name = "example.com/busybox:1", .programs = {busybox}, .files = {{"/bin/sh", busybox}}}));
});

pki::Bundle certificates(const Stage& stage, const std::string& secret, std::string_view key) {
  return pki::read_certificates(pki::value_of(stage.get("secrets", secret), key));
}

void put_secret(const Stage& stage, const std::string& name,
                const std::map<std::string, std::string>& data) {
  Json secret = yaml("{apiVersion: v1, kind: Secret}");
  secret["metadata"]["name"] = name;
  for (const auto& [key, value] : data) secret["data"][key] = base64_encode(value);
  stage.apply(secret);
}

void await_mention(const Stage& stage, const std::string& text) {
  stage.await("the status to say " + text,
              [&] { return stage.status("a").dump().find(text) != std::string::npos; });
}

/// Runs etcdctl in a shell that has only what `keelson etcd env` printed.
std::string etcdctl_by_env(const Stage& stage, Words arguments) {
  const Output settings =
      stage.keelson({"etcd", "env", "a", "--dir", cluster().directory() + "/it's " + stage.ns()});
  EXPECT_THAT(settings.out, testing::Not(HasSubstr("sesame")));
  arguments.insert(arguments.begin(), {"-ec", settings.out + "exec \"$@\"", "sh",
                                       etcd_program("etcdctl", new_version)});
  Output output;
  stage.await("etcdctl to succeed", [&] {
    output = must(run_process({"sh", arguments}));
    if (!output.status.ok()) throw std::runtime_error(settings.err + output.err);
    return true;
  });
  return output.out;
}

ETCD_SCENARIO(Certificates, expire_and_change_authority_under_a_writing_client) {
  stage.create("a", 3, "spec: {secure: {tls: {autoTLSCert: {lifetime: 60s, caOverlap: 3s}}}}");
  Writer writer(stage, "a");
  writer.await_progress();
  const etcd::rpc::Access old_access = stage.etcd("a").access();
  const pki::Certificate old_leaf = certificates(stage, "a-etcd-peer-cert", "peer.pem").at(0);
  const pki::Certificate old_authority = certificates(stage, "a-etcd-cacert", "ca.pem").at(0);

  stage.patch("a", "metadata: {annotations: {etcd.keelson.dev/rotate-ca: now}}");
  stage.await(
      "the old authority to go",
      [&] { return stage.events().find("AuthorityRotated") != std::string::npos; }, 8min);
  const std::string trust = must(pki::read(stage.client(), stage.blueprint("a"), {})).trust;
  stage.await("the last restarts", [&] {
    return std::ranges::count_if(stage.pods("a"), [&](const Json& pod) {
             return pod["metadata"]["annotations"]["etcd.keelson.dev/trust"] == trust;
           }) == 3;
  });
  stage.await("the first leaves to expire",
              [&] { return Time::clock::now() > old_leaf.not_after; });
  stage.await_running("a", 3);
  std::cout << "The longest pause in writes during the rotation: " +
                   format_duration(writer.take_longest_pause()) + "\n";
  writer.finish();

  const pki::Bundle trusted = certificates(stage, "a-etcd-server-cert", "ca.pem");
  ASSERT_EQ(trusted.size(), 1U);
  EXPECT_FALSE(trusted[0] == old_authority);
  etcd::rpc::Access stale = stage.etcd("a").access();
  stale.authority = old_access.authority;
  EXPECT_FALSE(must(etcd::rpc::Client::create(stale)).status(stage.endpoint("a", 0)));
}

ETCD_SCENARIO(Certificates, are_renewed_without_a_restart_even_after_they_have_expired) {
  stage.create("a", 1, "spec: {secure: {tls: {autoTLSCert: {lifetime: 30s}}}}");
  Writer writer(stage, "a");
  const auto container = [&] {
    return stage.pod("a", 0).get("status")["containerStatuses"][0]["containerID"];
  };
  const Json before = container();
  const auto outlast_the_leaf = [&] {
    const Time end = certificates(stage, "a-etcd-server-cert", "server.pem").at(0).not_after;
    stage.await("the leaf to expire", [&] { return Time::clock::now() > end + 1s; });
  };
  outlast_the_leaf();
  stage.await_running("a", 1);

  stage.kill_operator();
  outlast_the_leaf();
  EXPECT_THAT(stage.etcd("a").status(stage.endpoint("a", 0)).error().text(), HasSubstr("expired"));
  stage.start_operator();
  stage.await_running("a", 1);
  EXPECT_EQ(container(), before);
  writer.finish();
}

ETCD_SCENARIO(Certificates, of_the_users_own_are_awaited_verified_and_followed) {
  stage.start_operator();
  stage.apply(Stage::manifest("a", 1, R"(
metadata: {annotations: {etcdcluster.etcd.tkestack.io/init-image: "example.com/busybox:1"}}
spec:
  clientPort: 12379
  secure:
    tls: {autoTLSCert: null, externalCerts: {serverSecret: server, clientSecret: client}})"));
  await_mention(stage, "Secret server doesn't exist");
  EXPECT_TRUE(stage.pods("a").empty());

  const net::Identity authority = must(net::create_authority("mine"));
  const auto provide = [&](const std::string& role, const std::string& host) {
    const net::Identity made = must(net::issue_certificate(
        authority, {.common_name = role, .hosts = {host}, .server = true, .client = true}));
    put_secret(stage, role,
               {{"ca.pem", authority.certificate},
                {role + ".pem", made.certificate},
                {role + "-key.pem", made.private_key}});
  };
  provide("client", "client.example");
  provide("server", "first.example");
  stage.await_running("a", 1);
  const Json pod = stage.pod("a", 0);
  EXPECT_EQ(pod["status"]["initContainerStatuses"][0]["state"]["terminated"]["exitCode"], 0);

  provide("server", stage.blueprint("a").service_host());
  EXPECT_EQ(etcdctl_by_env(stage, {"put", "k", "v"}), "OK\n");
  EXPECT_EQ(stage.pod("a", 0).get("metadata")["uid"], pod["metadata"]["uid"]);
  EXPECT_EQ(stage.list("secrets").size(), 2U);
}

ETCD_SCENARIO(Credentials, let_the_operator_and_etcdctl_in_once_authentication_is_on) {
  const std::string password = "open sesame: '$x";
  put_secret(stage, "login", {{"username", "root\n"}, {"password", password + "\r\n"}});
  stage.create("a", 1,
               R"(
spec:
  secure: {auth: {credentialSecret: {name: login}}}
  template: {extraArgs: [bcrypt-cost=4, )" +
                   patient_raft + "]}");
  etcdctl_by_env(
      stage, {"user", "add", "root", "--new-user-password=" + password, "--command-timeout=30s"});
  etcdctl_by_env(stage, {"auth", "enable", "--command-timeout=30s"});
  etcd::rpc::Access anonymous = stage.etcd("a").access();
  anonymous.user.clear();
  EXPECT_FALSE(must(etcd::rpc::Client::create(anonymous)).put(stage.endpoint("a", 0), "k", "v"));
  Writer writer(stage, "a");

  stage.patch("a", "spec: {size: 2}");
  stage.await_running("a", 2);
  EXPECT_THAT(etcdctl_by_env(stage, {"endpoint", "status", "--cluster"}), HasSubstr("a-etcd-1"));
  writer.finish();

  const std::vector<Json> before = stage.pods("a");
  put_secret(stage, "login", {{"username", "root"}, {"password", "barley"}});
  await_mention(stage, "authentication failed");
  EXPECT_THAT(stage.operator_log() + stage.events() + stage.status("a").dump(),
              testing::Not(testing::AnyOf(HasSubstr("sesame"), HasSubstr("barley"))));
  EXPECT_EQ(stage.pod("a", 1).get("metadata")["uid"], before.at(1)["metadata"]["uid"]);
}

ETCD_SCENARIO(Credentials, of_another_namespace_need_its_consent) {
  put_secret(stage, "login", {{"username", "root"}, {"password", "sesame"}});
  const etcd::objects::Blueprint elsewhere{
      .ns = "tenant", .credential_ns = stage.ns(), .credential_secret = "login"};
  const pki::State refused = must(pki::read(stage.client(), elsewhere, {}));
  EXPECT_EQ(refused.access.password, "");
  EXPECT_THAT(refused.warning, HasSubstr("etcd.keelson.dev/shared-with: tenant"));
  stage.kubectl({"annotate", "secret", "login", "etcd.keelson.dev/shared-with=other, tenant"});
  EXPECT_EQ(must(pki::read(stage.client(), elsewhere, {})).access.password, "sesame");
}

}  // namespace
}  // namespace keelson::test::etcd_fixture
