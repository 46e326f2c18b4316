#include <csignal>
#include <filesystem>

#include "everywhere.h"

namespace keelson::test {
namespace {

using testing::HasSubstr;

class BackendMirror : public Everywhere {
 protected:
  [[nodiscard]] std::string folder() const { return backends().folder() + "/" + ns; }
  [[nodiscard]] std::string store() const { return "sqlite:" + folder() + "/mirror.db"; }

  [[nodiscard]] Words sync_words() const {
    std::filesystem::create_directories(folder());
    return {"sync",
            "--to",
            store(),
            "--cluster=site=nomad:",
            "--cluster=laptop=docker_compose:",
            "--cluster=cloud=" + cluster().kubeconfig(),
            "--derive=export-services",
            "--lease-duration=6s"};
  }
  /// By cluster. Empty until the store has that kind.
  [[nodiscard]] std::map<std::string, Json> query(const std::string& kind,
                                                  const std::string& name) const {
    const Output output = run({"query", kind, name, "--from", store(), "-ojson"});
    const Json list = Json::parse(output.out).value_or(Json());
    std::map<std::string, Json> found;
    for (const Json& item : list["items"].items()) {
      found.emplace(
          item["metadata"]["annotations"]["shadow.clusterpedia.io/cluster-name"].string_or(), item);
    }
    return found;
  }
};

TEST_F(BackendMirror, one_query_covers_every_backend_and_its_exported_services) {
  std::string manifest = must(read_file(example));
  manifest.insert(manifest.find("name: hello"), "labels: {BCSGROUP: external}\n  ");
  Process mirror = must(Process::start(command(sync_words())));
  on_each({"k8s", "nomad", "docker_compose"}, [&](const std::string& backend) {
    keelson({"apply", "-f-", "--wait", backend}, manifest);
  });

  std::map<std::string, Json> records;
  const auto backends_of = [&](const char* id) {
    return records[id].get("data")["ports"][0]["backends"];
  };
  ASSERT_TRUE(eventually([&] {
    records = query("exportservices", "hello");
    return backends_of("cloud").size() == 2 && backends_of("site").size() == 2 &&
           backends_of("laptop").size() == 2;
  })) << testing::PrintToString(records);
  for (const char* id : {"site", "laptop"}) {
    const Json target = backends_of(id)[1];
    const std::string address =
        std::string(target["targetIP"].string_or()) + ":" + target["targetPort"].dump();
    EXPECT_EQ(backends().fetch(address), "<h1>One manifest</h1>\n") << id;
  }
  EXPECT_TRUE(eventually([&] { return query("deployments", "hello").size() == 3; }));

  keelson({"delete", "deploy/hello", "--backend=nomad"});
  EXPECT_TRUE(eventually([&] { return query("deployments", "hello").size() == 2; }));
  // What happens while no mirror runs is found by the next.
  mirror.signal(SIGKILL);
  keelson({"delete", "deploy/hello", "--backend=docker_compose"});
  mirror = must(Process::start(command(sync_words())));
  EXPECT_TRUE(eventually([&] { return query("deployments", "hello").size() == 1; }));
}

TEST_F(BackendMirror, a_nomad_variable_is_redacted_unless_its_values_are_asked_for) {
  backends().nomad({"var", "put", "-namespace", ns, "keys", "password=hunter2hunter2"});
  keelson({"apply", "-f-", "--backend=nomad"},
          R"({apiVersion: v1, kind: ConfigMap, data: {a: hunter2}, metadata: {name: moved,
      annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"data": {"a": "hunter2"}}',
                    example.com/applied: '{"binaryData": {"b": "hunter2A"}}'}}})");
  keelson({"apply", "-f-", "--backend=nomad"},
          R"({apiVersion: apps/v1, kind: Deployment, metadata: {name: user},
      spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {
        terminationGracePeriodSeconds: 0,
        containers: [{name: app, image: 'busybox:1.37', envFrom: [{configMapRef: {name: keys}}]}]}}}})");
  std::filesystem::create_directories(folder());
  keelson({"sync", "--once", "--backend=nomad", "--to", store()});
  EXPECT_EQ(query("configmaps", "keys").at("nomad")["data"]["password"], "REDACTED");
  EXPECT_THAT(keelson({"query", "all,configmaps", "--from", store(), "-ojson"}),
              testing::AllOf(HasSubstr("\"user\""), testing::Not(HasSubstr("hunter2"))));

  keelson({"sync", "--once", "--backend=nomad", "--to", store(), "--secret-values"});
  EXPECT_EQ(query("configmaps", "keys").at("nomad")["data"]["password"], "hunter2hunter2");
}

}  // namespace
}  // namespace keelson::test
