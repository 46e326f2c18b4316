#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "setting.h"
#include "support/tcp_server.h"

namespace keelson::operations {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class Doctor : public test::ClusterTest {
 protected:
  // `result check: message => fix`, a line each, without those that are `ok`.
  static std::string troubles(Words arguments) {
    arguments.insert(arguments.begin(), {"doctor", "-o", "json"});
    if (std::ranges::count(arguments, "--timeout") == 0) arguments.emplace_back("--timeout=2m");
    const Output output = keelson(std::move(arguments));
    const Json report = test::must(Json::parse(output.out));
    std::string lines;
    for (const Json& finding : report["findings"].items()) {
      if (finding["result"] == "ok") continue;
      EXPECT_EQ(finding.contains("fix"), finding["result"] != "skipped") << finding;
      lines.append(finding["result"].string_or()).append(" ").append(finding["check"].string_or());
      lines.append(": ").append(finding["message"].string_or()).append(" => ");
      lines.append(finding["fix"].string_or()).append("\n");
    }
    const bool failed = lines.starts_with("failed") || lines.find("\nfailed") != std::string::npos;
    EXPECT_EQ(output.status.code, failed ? 1 : 0) << lines;
    EXPECT_EQ(report["ok"], !failed);
    return lines;
  }

  // The flags for a kubeconfig with these settings.
  [[nodiscard]] Words configured(const std::string& cluster, const std::string& user = {}) const {
    const std::string path = test::cluster().directory() + "/" + ns() + ".kubeconfig";
    test::must(
        write_file(path,
                   "current-context: c\ncontexts: [{name: c, context: {cluster: c, user: u}}]\n"
                   "clusters: [{name: c, cluster: {" +
                       cluster +
                       "}}]\n"
                       "users: [{name: u, user: {" +
                       user + "}}]\n"));
    return {"--kubeconfig", path};
  }

  static void edit_definition(const std::string& name, const std::function<void(Json&)>& edit) {
    const auto api = test::client().with_json().api(
        *find_builtin_resource("apiextensions.k8s.io/v1", "CustomResourceDefinition"));
    ASSERT_TRUE(
        test::eventually([&] { return api.update(test::must(api.get(name)), edit).has_value(); }));
  }
};

TEST_F(Doctor, tells_what_is_missing_until_all_is_installed_and_running) {
  std::ignore = test::kubectl({"delete", "crd", "--all"});
  ASSERT_TRUE(test::eventually([&] {
    return troubles({}).find("definitions: etcd: not installed: etcdclusters") != std::string::npos;
  }));
  ASSERT_TRUE(keelson({"install", "--controllers", "rollout"}).status.ok());
  EXPECT_THAT(troubles({"--components", "etcd"}),
              HasSubstr("`keelson install --controllers etcd`"));

  kubectl({"apply", "-f", "examples/rollingset.yaml"});
  const Words here{"--namespaces", ns()};
  ASSERT_TRUE(test::eventually([&] {
    return troubles(here).find("no controller has answered RollingSet " + ns()) !=
           std::string::npos;
  }));
  EXPECT_THAT(troubles(here), HasSubstr("warning leader: there is no lease " + ns() + "/keelson"));

  std::optional<Process> controllers =
      test::must(Process::start(test::program("keelson", {"run", "-n", ns()})));
  EXPECT_TRUE(test::eventually(
      [&] { return troubles(here) == "skipped definitions: etcd: not installed => \n"; }));
  const sandbox::AuditLog log = test::cluster().audit_log().from_now();
  EXPECT_THAT(keelson({"doctor", "--timeout=2m"}).out,
              AllOf(HasSubstr("ok       version      Kubernetes v1."),
                    HasSubstr("holds " + ns() + "/keelson\n")));
  for (const auto& write : test::must(log.writes({.user = "admin"}))) {
    EXPECT_THAT(write.resource, testing::EndsWith("reviews"));
  }

  controllers.reset();
  kubectl({"patch", "lease/keelson", "--type=merge", "-p",
           R"({"spec":{"leaseDurationSeconds":1,"renewTime":"2020-01-01T00:00:00.000000Z"}})"});
  EXPECT_THAT(troubles(here), AllOf(HasSubstr("failed leader: "), HasSubstr("has not renewed")));
  kubectl({"delete", "lease/keelson"});
}

TEST_F(Doctor, tells_older_newer_and_foreign_definitions_apart) {
  install_kinds();
  // Discovery shows a kind a little after it is served.
  ASSERT_TRUE(
      test::eventually([] { return troubles({}).find("definitions") == std::string::npos; }));
  const auto fields = [](Json& definition) -> Json& {
    return definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
                     ["properties"];
  };
  edit_definition("shardgroups.carbon.taobao.com", [&](Json& crd) { fields(crd).erase("paused"); });
  edit_definition("etcdclusters.etcd.tkestack.io",
                  [&](Json& crd) { fields(crd)["future"]["type"] = "string"; });
  edit_definition("carbonjobs.carbon.taobao.com",
                  [](Json& crd) { crd["metadata"].erase("labels"); });
  EXPECT_THAT(
      troubles({}),
      AllOf(HasSubstr("failed definitions: rollout: older than this Keelson, so the server drops "
                      "fields: shardgroups.carbon.taobao.com (lacks v1.spec.paused)"),
            HasSubstr("warning definitions: etcd: newer than this Keelson: "
                      "etcdclusters.etcd.tkestack.io (has v1alpha1.spec.future)"),
            HasSubstr("failed definitions: rollout: installed by another operator: carbonjobs")));
  install_kinds();
  EXPECT_THAT(troubles({}), testing::Not(HasSubstr("definitions")));
}

TEST_F(Doctor, passes_each_shipped_role_and_names_what_an_account_lacks) {
  install_kinds();
  const auto lacks = [&](const std::string& component, const std::string& account,
                         Words more = {}) {
    more.insert(more.end(), {"--components", component, "--as", account});
    const std::string lines = troubles(std::move(more));
    EXPECT_THAT(lines,
                testing::Not(testing::ContainsRegex("skipped permissions|failed connection")));
    const std::size_t at = lines.find("failed permissions");
    return at == std::string::npos ? "" : lines.substr(at, lines.find('\n', at) - at);
  };
  std::ignore = test::kubectl({"apply", "-f", "deploy/role.yaml", "-f", "deploy/etcd-role.yaml",
                               "-f", "deploy/sync-role.yaml", "-f", "deploy/edge-hub-role.yaml"});
  for (const std::string component : {"rollout", "etcd", "sync"}) {
    const std::string account = ns() + '/' + component;
    EXPECT_THAT(lacks(component, account), HasSubstr("role.yaml"));
    kubectl({"create", "clusterrolebinding", component, "--clusterrole=keelson-" + component,
             "--serviceaccount=" + ns() + ':' + component});
    EXPECT_TRUE(test::eventually([&] { return lacks(component, account).empty(); })) << component;
  }
  EXPECT_EQ(lacks("hub", "keelson-edge/keelson-edge-hub"), "");

  kubectl({"create", "rolebinding", "local", "--clusterrole=keelson-rollout",
           "--group=system:serviceaccounts:" + ns()});
  EXPECT_TRUE(test::eventually([&] {
    return lacks("rollout", ns() + "/local", {"-n", ns()}).find("may not list/watch nodes =>") !=
           std::string::npos;
  }));
}

TEST_F(Doctor, names_a_namespace_that_does_not_exist) {
  EXPECT_THAT(troubles({"--namespaces", "absent,zilch," + ns()}),
              AllOf(HasSubstr("failed namespaces: there is no namespace absent for the lease"),
                    HasSubstr("warning namespaces: there is no namespace zilch"),
                    testing::Not(HasSubstr("no namespace " + ns()))));
}

TEST_F(Doctor, checks_what_it_can_for_a_user_without_rights) {
  install_kinds();
  const std::string kubeconfig = test::must(test::cluster().add_user("nobody"));
  EXPECT_THAT(troubles({"--kubeconfig", kubeconfig}),
              AllOf(HasSubstr("failed permissions: rollout: nobody may not "),
                    HasSubstr("skipped definitions"), HasSubstr("skipped leader"),
                    HasSubstr("skipped objects")));
  EXPECT_THAT(troubles({"--kubeconfig", kubeconfig, "--as", "a/b"}),
              HasSubstr("--as needs the right"));
}

TEST_F(Doctor, names_the_step_at_which_a_connection_fails_and_shows_no_secret) {
  EXPECT_THAT(troubles({"--kubeconfig", "missing"}), HasSubstr("failed kubeconfig"));
  const std::string server = "server: '" + test::cluster().server() + "'";
  EXPECT_THAT(troubles(configured(server)), HasSubstr("failed tls"));
  const std::string trusting = server + ", insecure-skip-tls-verify: true";
  EXPECT_THAT(troubles(configured(trusting)), HasSubstr("failed credentials"));
  // Its claims are {"exp":100}.
  EXPECT_THAT(troubles(configured(trusting, "token: hush.eyJleHAiOjEwMH0.hush")),
              AllOf(HasSubstr("the token expired at 1970"), testing::Not(HasSubstr("hush"))));

  const test::TcpServer silent([](const test::Tcp& peer, int /*index*/) { peer.read_all(); });
  Words flags = configured("server: '" + silent.url("https") + "'");
  flags.insert(flags.end(), {"--timeout", "200ms"});
  EXPECT_THAT(troubles(flags), AllOf(HasSubstr("failed connection"), HasSubstr("firewall")));
  const test::TcpServer closing([](const test::Tcp& peer, int /*index*/) { peer.cut(); });
  EXPECT_THAT(troubles(configured("server: '" + closing.url() + "'")),
              HasSubstr("failed connection"));
}

}  // namespace
}  // namespace keelson::operations
