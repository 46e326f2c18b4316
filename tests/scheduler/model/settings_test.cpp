// Default addresses are only resolved here. What connects does so to a server of the test's own.
#include "scheduler/nomad/settings.h"

#include <filesystem>

#include <unistd.h>

#include <keelson/core/text.h>
#include <keelson/net/certificates.h>
#include <keelson/net/http_server.h>
#include <keelson/scheduler/kubernetes.h>

#include "client/surroundings.h"
#include "samples.h"

namespace keelson::scheduler {
namespace {

using test::Variable;

class Connecting : public testing::Test {
 protected:
  net::Identity authority = must(net::create_authority("test"));
  net::Identity user =
      must(net::issue_certificate(authority, {.common_name = "admin", .client = true}));
  test::Folder folder;
  std::array<Variable, 12> unset{{{"KUBECONFIG", ""},
                                  {"NOMAD_ADDR", ""},
                                  {"NOMAD_TOKEN", ""},
                                  {"NOMAD_NAMESPACE", ""},
                                  {"NOMAD_REGION", ""},
                                  {"NOMAD_HTTP_AUTH", ""},
                                  {"NOMAD_CACERT", ""},
                                  {"NOMAD_CAPATH", ""},
                                  {"NOMAD_CLIENT_CERT", ""},
                                  {"NOMAD_CLIENT_KEY", ""},
                                  {"NOMAD_TLS_SERVER_NAME", ""},
                                  {"NOMAD_SKIP_VERIFY", ""}}};

  /// It wants a client's certificate, and answers with what `answer` makes of the request.
  [[nodiscard]] net::HttpServer serve(
      const std::function<Json(const net::ServerRequest&)>& answer) const {
    const auto own = must(net::issue_certificate(
        authority,
        {.common_name = "server", .hosts = {"127.0.0.1", "server.global.nomad"}, .server = true}));
    return must(net::HttpServer::start({.certificate = own.certificate,
                                        .key = own.private_key,
                                        .client_authority = authority.certificate},
                                       [answer](const net::ServerRequest& request) {
                                         return net::ServerResponse{
                                             .content_type = "application/json",
                                             .body = answer(request).dump()};
                                       }));
  }

  /// As k3s writes it: everything is called `default`, and the key is an EC one.
  [[nodiscard]] std::string k3s_file() const {
    Json file = yaml(R"(
clusters: [{name: default, cluster: {server: "https://127.0.0.1:6443"}}]
contexts: [{name: default, context: {cluster: default, user: default}}]
users: [{name: default}]
current-context: default)");
    file["clusters"][0]["cluster"]["certificate-authority-data"] =
        base64_encode(authority.certificate);
    file["users"][0]["user"]["client-certificate-data"] = base64_encode(user.certificate);
    file["users"][0]["user"]["client-key-data"] = base64_encode(user.private_key);
    return folder.write("k3s.yaml", to_yaml(file));
  }
};

TEST_F(Connecting, k3s_reads_its_own_file_unless_told_otherwise) {
  EXPECT_STREQ(k3s_kubeconfig, "/etc/rancher/k3s/k3s.yaml");
  const std::string own = k3s_file();
  const auto config = must(resolve_k3s({}, own));
  EXPECT_EQ(config.server, "https://127.0.0.1:6443");
  EXPECT_EQ(config.http.tls.key, user.private_key);
  const Variable listed("KUBECONFIG", own);
  EXPECT_TRUE(resolve_k3s({}, folder.path() + "/missing"));
}

TEST_F(Connecting, k3s_says_why_its_file_cannot_be_read) {
  EXPECT_THAT(said(resolve_k3s({}, folder.path() + "/missing")), HasSubstr("copy that file"));
  const std::string own = k3s_file();
  std::filesystem::permissions(own, std::filesystem::perms::none);
  const bool root = ::geteuid() == 0;
  ASSERT_TRUE(!root || ::seteuid(65534) == 0);
  const auto refused = resolve_k3s({}, own);
  ASSERT_TRUE(!root || ::seteuid(0) == 0);
  EXPECT_TRUE(failed_with(refused, Code::forbidden));
  EXPECT_THAT(said(refused), HasSubstr("--write-kubeconfig-mode"));
}

TEST_F(Connecting, k3s_takes_another_server_with_the_certificates_of_its_file) {
  const auto server =
      serve([](const auto&) { return Json::object({{"gitVersion", "v1.26.3+k3s1"}}); });
  const Settings settings{
      .server = "127.0.0.1", .port = server.port(), .extra = {{"kubeconfig", k3s_file()}}};
  EXPECT_EQ(must(must(Scheduler::open("k3s", settings)).version()), "v1.26.3+k3s1");
}

TEST_F(Connecting, a_server_that_is_given_gets_no_credential_from_the_environment) {
  const Variable file("KUBECONFIG", k3s_file());
  const Variable token("NOMAD_TOKEN", "secret");
  EXPECT_EQ(must(resolve_kubernetes({.server = "other.test"})).http.tls.key, "");
  EXPECT_TRUE(must(nomad::resolve_endpoint({.server = "other.test"})).headers.empty());
  const Settings in_the_clear{.server = "http://other.test", .extra = {{"context", "default"}}};
  EXPECT_EQ(must(resolve_kubernetes(in_the_clear)).http.tls.key, "");
  // Nor does a file's certificate override a token.
  const auto config = must(resolve_kubernetes({.token = "mine"}));
  EXPECT_EQ(config.token, "mine");
  EXPECT_EQ(config.http.tls.certificate, "");
}

TEST_F(Connecting, nomad_defaults_to_the_local_agent) {
  const auto endpoint = must(nomad::resolve_endpoint({}));
  EXPECT_EQ(endpoint.server, "http://127.0.0.1:4646");
  EXPECT_EQ(endpoint.ns, "default");
  EXPECT_EQ(
      must(nomad::resolve_endpoint({.server = "https://a:b@nomad.test/under/", .port = 1})).server,
      "https://nomad.test:1/under");
}

TEST_F(Connecting, nomad_heeds_each_of_its_variables) {
  net::ServerRequest seen;
  const auto server = serve([&](const net::ServerRequest& request) {
    seen = request;
    return Json::array();
  });
  const std::array<Variable, 9> set{{{"NOMAD_ADDR", server.url()},
                                     {"NOMAD_TOKEN", "secret\n"},
                                     {"NOMAD_NAMESPACE", "shop"},
                                     {"NOMAD_REGION", "north"},
                                     {"NOMAD_HTTP_AUTH", "user:pass:word"},
                                     {"NOMAD_CAPATH", folder.path() + "/roots"},
                                     {"NOMAD_CLIENT_CERT", folder.write("cert", user.certificate)},
                                     {"NOMAD_CLIENT_KEY", folder.write("key", user.private_key)},
                                     {"NOMAD_TLS_SERVER_NAME", "server.global.nomad"}}};
  const auto list = [] {
    return Scheduler::open("nomad").and_then([](const Scheduler& s) { return s.configs().list(); });
  };
  EXPECT_THAT(said(list()), HasSubstr("NOMAD_CAPATH"));
  folder.write("roots/ours.pem", authority.certificate);
  must(list());
  EXPECT_EQ(seen.query, "namespace=shop&region=north");
  EXPECT_EQ(net::find_header(seen.headers, "x-nomad-token"), "secret");
  EXPECT_EQ(net::find_header(seen.headers, "authorization"),
            "Basic " + base64_encode("user:pass:word"));

  const Variable stranger("NOMAD_CACERT",
                          folder.write("other", must(net::create_authority("other")).certificate));
  EXPECT_FALSE(list());
  const Variable careless("NOMAD_SKIP_VERIFY", "true");
  EXPECT_TRUE(list());
}

}  // namespace
}  // namespace keelson::scheduler
