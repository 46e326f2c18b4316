#include <gmock/gmock.h>

#include <keelson/core/merge_patch.h>
#include <keelson/core/yaml.h>
#include <keelson/etcd/install.h>

#include "etcd/fixture/stage.h"
#include "support/cluster.h"

namespace keelson::test::etcd_fixture {
namespace {

using testing::AllOf;
using testing::ContainsRegex;

class Definition : public testing::Test {
 protected:
  static void SetUpTestSuite() { must(etcd::install(client())); }

  /// What the server says to the change, or nothing if it takes it.
  std::string objection(const std::string& change) const {
    const auto patched = clusters.patch("a", Patch::merge(yaml(change)), {.dry_run = true});
    return patched ? "" : patched.error().message;
  }

  const Stage stage{fresh_namespace()};
  const Api<Object> clusters = client().api(etcd::objects::clusters(), stage.ns());
};

TEST_F(Definition, keeps_every_field_of_kstones) {
  const Json manifest = Stage::manifest("a", 4, R"(
spec:
  provider: TApp
  clientPort: 12379
  learners: ["3"]
  secure:
    auth: {credentialSecret: {name: login, namespace: other}}
    tls:
      externalCerts: {serverSecret: "", peerSecret: "", clientSecret: ""}
      autoTLSCert: {externalCASecret: ca, extraServerCertSANs: [a.example]}
  template:
    labels: {a: b}
    annotations: {c: d}
    extraArgs: [debug]
    env: [{name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}]
    affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: z}]}}
    tolerations: [{key: k, operator: Exists}]
    topologySpreadConstraints: [{maxSkew: 1, topologyKey: z, whenUnsatisfiable: DoNotSchedule}]
    resources: {limits: {cpu: 1, memory: 1Gi}, requests: {cpu: 100m}}
    persistentVolumeClaimSpec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 20Gi}}
      selector: {matchLabels: {disk: fast}}
      storageClassName: cbs
      volumeMode: Filesystem
)");
  stage.apply(manifest);
  EXPECT_EQ(stage.get("etcdclusters", "a").get("spec"), manifest["spec"]);
  must(etcd::objects::read_blueprint(stage.get("etcdclusters", "a")));
}

TEST_F(Definition, refuses_on_apply_what_can_never_work) {
  stage.apply(Stage::manifest("a", 3, R"(
spec: {template: {persistentVolumeClaimSpec: {resources: {requests: {storage: 2Gi}}}}})"));
  const auto claim = [](const std::string& change) {
    return "spec: {template: {persistentVolumeClaimSpec: " + change + "}}";
  };
  for (const auto& [change, complaint] : std::map<std::string, std::string>{
           {"spec: {size: 8}", "spec.size"},
           {"spec: {size: 0}", "spec.size"},
           {"spec: {version: v3.4.23}", "without a v"},
           {"spec: {clientPort: 2380}", "peers' port"},
           {"spec: {learners: ['3']}", "below size"},
           {"spec: {learners: ['1', '2']}", "at most 1"},
           {"spec: {healing: {replaceAfter: soon}}", "replaceAfter"},
           {"spec: {secure: {tls: {externalCerts: {peerSecret: p}}}}", "exclude each other"},
           {claim("{resources: {requests: {storage: 2G}}}"), "can't shrink"},
           {claim("{storageClassName: other}"), "only resources.requests.storage"},
           {claim("null"), "can't be removed"}}) {
    EXPECT_THAT(objection(change), testing::HasSubstr(complaint)) << change;
  }
  EXPECT_EQ(objection(claim("{resources: {requests: {storage: 3000000000}}}")), "");
  EXPECT_EQ(objection("spec: {version: '', learners: ['2']}"), "");
  EXPECT_THAT(clusters.create(Stage::manifest("a.b", 1)).error().message,
              testing::HasSubstr("have no dots"));
}

TEST_F(Definition, status_shows_what_the_operator_wrote_and_waits_for_running) {
  stage.apply(Stage::manifest("a", 2));
  EXPECT_THAT(stage.keelson({"etcd", "status", "a"}).err, testing::HasSubstr("`keelson run`"));
  const auto report = [&](std::string_view status) {
    must(clusters.patch_status("a", Patch::merge(Json::object({{"status", yaml(status)}}))));
  };
  report(R"(
observedGeneration: 1
phase: UnHealthy
members:
- {name: a-etcd-0, hexID: ff01, role: Leader, status: Running, dbSize: 3145728}
- {name: a-etcd-1, status: Unknown, message: "down\e[2J"}
conditions: [{type: Available, status: "False", reason: NoQuorum}])");
  const Output shown = stage.keelson({"etcd", "status", "a", "--wait=100ms"});
  EXPECT_EQ(shown.status.code, 1);
  EXPECT_THAT(shown.out,
              AllOf(ContainsRegex("a: UnHealthy, 1/2 members"),
                    ContainsRegex("a-etcd-0 +ff01 +Leader +Running +- +3Mi"),
                    ContainsRegex("Available +False +- +NoQuorum"),
                    ContainsRegex("Last backup: +none"), testing::Not(testing::HasSubstr("\x1b"))));
  EXPECT_THAT(stage.keelson({"etcd", "status"}).out, ContainsRegex("\na +UnHealthy +1/2"));
  report("phase: Running");
  const Output data = stage.keelson({"etcd", "status", "a", "--wait=1m", "-o", "json"});
  EXPECT_EQ(data.status.code, 0);
  EXPECT_EQ(must(Json::parse(data.out)).get("status")["phase"], "Running");
  report("conditions: [{type: SpecAccepted, status: 'False', message: too old}]");
  EXPECT_THAT(stage.keelson({"etcd", "status", "a", "--wait=1h"}).err, ContainsRegex("too old"));
  EXPECT_EQ(stage.keelson({"etcd", "status", "b"}).status.code, 1);
  EXPECT_EQ(stage.keelson({"etcd", "status", "--wait=1s"}).status.code, 2);
}

TEST_F(Definition, kstones_is_replaced_only_on_request) {
  const std::string name = etcd::objects::clusters().name();
  stage.kubectl({"label", "crd", name, "app.kubernetes.io/part-of-"});
  const Output plain = stage.keelson({"install"});
  EXPECT_TRUE(plain.status.ok());
  EXPECT_THAT(plain.err, ContainsRegex("stop its operator"));
  EXPECT_TRUE(must(etcd::kstone_is_installed(client())));
  EXPECT_THAT(stage.keelson({"install", "--controllers=etcd"}).out, testing::HasSubstr(name));
  EXPECT_FALSE(must(etcd::kstone_is_installed(client())));
  EXPECT_EQ(must(parse_manifest(stage.keelson({"install", "--print"}).out)).size(), 10U);
}

TEST_F(Definition, a_plain_run_includes_the_operator) {
  EXPECT_EQ(stage.keelson({"run", "--etcdcluster-reconcile-interval=0"}).status.code, 2);
  stage.apply(Stage::manifest("a", 1));
  const Process run =
      must(Process::start(program("keelson", {"run", "-n", stage.ns(), "--no-leader-election"})));
  EXPECT_TRUE(eventually([&] { return !stage.pod("a", 0).is_null(); }));
}

}  // namespace
}  // namespace keelson::test::etcd_fixture
