#include <gmock/gmock.h>

#include <keelson/client/client.h>

#include "surroundings.h"

namespace keelson::test {
namespace {

using testing::HasSubstr;

std::string kubeconfig_with(const std::string& user,
                            const std::string& cluster = "server: a.test") {
  return "current-context: main\ncontexts: [{name: main, context: {cluster: c, user: u}}]\n"
         "clusters: [{name: c, cluster: {" +
         cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\n";
}

TEST(Config, the_first_file_to_define_a_name_wins_and_paths_follow_their_file) {
  const Folder folder;
  folder.write("one/ca.pem", "authority");
  const std::string one = folder.write("one/config", R"(
current-context: ""
users: null
clusters: [{name: c, cluster: {server: "https://one.test", certificate-authority: ca.pem}}]
)");
  const std::string two = folder.write(
      "two/config",
      kubeconfig_with("tokenFile: token, client-key: /key, exec: {command: bin/login}"));
  const Variable listed("KUBECONFIG", folder.path() + "/missing::" + folder.write("empty", "") +
                                          ":" + one + ":" + two);
  const Config config = must(Config::load());
  EXPECT_EQ(config.server, "https://one.test");
  EXPECT_EQ(config.http.tls.authority, "authority");
  EXPECT_EQ(config.token_file, folder.path() + "/two/token");
  EXPECT_EQ(config.key_file, "/key");
  EXPECT_EQ(config.exec->command, folder.path() + "/two/bin/login");
  EXPECT_EQ(config.ns, "default");
}

TEST(Config, only_the_chosen_context_has_to_be_valid) {
  const std::string text = R"(
current-context: broken
contexts:
- {name: broken, context: {cluster: gone}}
- {name: empty, context: null}
- {name: good, context: {cluster: c, user: "", namespace: team}}
clusters:
- {name: bad, cluster: {certificate-authority-data: "%%%"}}
- {name: c, cluster: {server: "[::1]:6443/k8s", tls-server-name: a.test, proxy-url: p, extensions: null}}
)";
  EXPECT_THAT(error_of(Config::from_text(text)), HasSubstr("no cluster \"gone\""));
  EXPECT_THAT(error_of(Config::from_text(text, ".", {.context = "god"})), HasSubstr("\"good\""));
  const Config config = must(Config::from_text(text, ".", {.context = "good"}));
  EXPECT_EQ(config.server, "https://[::1]:6443/k8s");
  EXPECT_EQ(config.ns, "team");
  EXPECT_EQ(config.http.tls.server_name, "a.test");
  EXPECT_EQ(config.http.proxy.url, "p");
  const Config other = must(
      Config::from_text(text, ".", {.context = "good", .ns = "b", .server = "https://b.test"}));
  EXPECT_EQ(other.ns + " " + other.server, "b https://b.test");
}

TEST(Config, a_file_from_a_windows_editor_reads_like_any_other) {
  std::string saved = "\xff\xfe";
  for (const char c : kubeconfig_with("token: abc")) {
    if (c == '\n') saved += {'\r', '\0'};
    saved += {c, '\0'};
  }
  EXPECT_EQ(must(Config::from_text(saved)).token, "abc");
}

TEST(Config, a_mistake_is_named_and_no_secret_is) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {kubeconfig_with("client-key-data: 'secret%'"), "client-key-data is not valid base64"},
      {kubeconfig_with("token: [secret]"), "token must be a string"},
      {kubeconfig_with("auth-provider: {name: gcp}"), "exec plugin"},
      {kubeconfig_with("exec: {command: a, apiVersion: v9}"), "exec.apiVersion"},
      {kubeconfig_with("token: secret, username: me"), "both a token and a username"},
      {kubeconfig_with("as-groups: [a]"), "needs a user"},
      {kubeconfig_with("tokenFile: no-such-file"), "no-such-file"},
      {kubeconfig_with("", ""), "server is missing"},
      {kubeconfig_with("", "server: 'https://me:secret@a.test'"), "must be like"},
      {kubeconfig_with("", "server: a.test, proxy-url: 'ftp://me:secret@p'"), "proxy"},
      {kubeconfig_with("", "server: a.test, insecure-skip-tls-verify: 'false'"), "true or false"},
      {kubeconfig_with("", "server: a.test, certificate-authority: no-such-file"), "no-such-file"},
      {kubeconfig_with("",
                       "server: a.test, insecure-skip-tls-verify: true, "
                       "certificate-authority-data: YQ=="),
       "contradicts"},
      {"kind: Pod", "not a kubeconfig"},
      {"contexts: [{name: a}]", "no current-context"},
  };
  for (const auto& [text, expected] : cases) {
    const std::string error = error_of(Config::from_text(text).and_then(Client::create));
    EXPECT_THAT(error, HasSubstr(expected));
    EXPECT_THAT(error, testing::Not(HasSubstr("secret")));
  }
}

TEST(Config, a_kubeconfig_sends_no_credentials_in_the_clear) {
  const Config config =
      must(Config::from_text(kubeconfig_with("token: abc", "server: 'http://a.test'")));
  EXPECT_EQ(config.token, "");
}

TEST(Config, falls_back_to_the_home_folder_but_never_from_a_named_file) {
  const Folder home;
  const Variable listed("KUBECONFIG", "");
  const Variable not_in_a_pod("KUBERNETES_SERVICE_HOST", "");
  const Variable at("HOME", home.path());
  const Variable proxy("HTTPS_PROXY", "proxy.test");
  EXPECT_THAT(error_of(Config::load()), HasSubstr("set KUBECONFIG"));
  home.write(".kube/config", kubeconfig_with("token: home"));
  EXPECT_EQ(must(Config::load()).token, "home");
  EXPECT_EQ(must(Config::load()).http.proxy.https, "proxy.test");
  EXPECT_THAT(error_of(Config::load({.kubeconfig = home.path() + "/typo"})), HasSubstr("typo"));
}

TEST(Config, a_pod_may_have_an_ipv6_service_address) {
  const Folder account;
  const Variable host("KUBERNETES_SERVICE_HOST", "::1");
  const Variable port("KUBERNETES_SERVICE_PORT", "443");
  EXPECT_THAT(error_of(Config::in_cluster(account.path())), HasSubstr("automount"));
  account.write("ca.crt", "authority");
  EXPECT_EQ(must(Config::in_cluster(account.path())).server, "https://[::1]:443");
}

TEST(Config, every_setting_of_a_user_and_a_cluster_is_read) {
  const Config config = must(Config::from_text(kubeconfig_with(
      "username: me, password: p, as: other, as-uid: '7', as-groups: [g], as-user-extra: {k: [v]}",
      "server: a.test, insecure-skip-tls-verify: true")));
  EXPECT_EQ(config.username + ':' + config.password, "me:p");
  EXPECT_EQ(config.impersonate.user + ':' + config.impersonate.uid, "other:7");
  EXPECT_THAT(config.impersonate.groups, testing::ElementsAre("g"));
  EXPECT_THAT(config.impersonate.extra.at("k"), testing::ElementsAre("v"));
  EXPECT_TRUE(config.http.tls.insecure);
}

TEST(Config, a_kubeconfig_gets_the_timings_that_go_clients_have) {
  const Config config = must(Config::from_text(kubeconfig_with("")));
  EXPECT_EQ(config.reread_after, std::chrono::minutes(1));
  EXPECT_EQ(config.http.ping_after, std::chrono::seconds(30));
  EXPECT_EQ(config.http.ping_timeout, std::chrono::seconds(15));
}

}  // namespace
}  // namespace keelson::test
