// The same kubectl command, on a real API server and on its mirror.
#include <regex>

#include <gmock/gmock.h>

#include <keelson/core/file.h>

#include "support/cluster.h"

namespace keelson::test {
namespace {

using Words = std::vector<std::string>;

const bool configured = use_cluster(sandbox::ClusterOptions::complete(2));

constexpr const char* gadget_definition = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets, shortNames: [gg]}
  versions:
    - name: v1
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      additionalPrinterColumns:
        - {name: Size, type: integer, jsonPath: .spec.size}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Absent, type: string, jsonPath: .spec.absent, priority: 1}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
)";

constexpr const char* one_of_each = R"(
apiVersion: v1
kind: List
items:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec: &workload
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: web, image: "web:1"}, {name: proxy, image: "proxy:2"}]}
  - {apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: *workload}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: *workload}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: once}
    spec: &job
      parallelism: 2
      template: {spec: {restartPolicy: Never, containers: [{name: job, image: "job:1"}]}}
  - apiVersion: batch/v1
    kind: CronJob
    metadata: {name: nightly}
    spec: {schedule: "0 3 * * *", suspend: true, jobTemplate: {spec: *job}}
  - apiVersion: v1
    kind: Pod
    metadata: {name: gated}
    spec:
      schedulingGates: [{name: example.com/wait}]
      readinessGates: [{conditionType: example.com/ready}]
      initContainers: [{name: side, image: side, restartPolicy: Always}]
      containers: [{name: main, image: main}]
  - apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 80}]}
  - apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata: {name: web}
    spec: {tls: [{}], rules: [{host: a.example}, {host: b.example}]}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: "1", b: "2"}}
  - {apiVersion: v1, kind: Secret, metadata: {name: password}, stringData: {word: sesame}}
  - apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: data}
    spec: {storageClassName: none, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  - apiVersion: example.com/v1
    kind: Gadget
    metadata: {name: first}
    spec: {size: 3}
    status: {conditions: [{type: Other, status: "False"}, {type: Ready, status: "True"}]}
)";

// Ages move on between two commands, and with them the widths of columns.
std::string timeless(const std::string& text) {
  static const std::regex age(R"(\b([0-9]+[smh])+\b)");
  static const std::regex spaces(" +");
  return std::regex_replace(std::regex_replace(text, age, "AGE"), spaces, " ");
}

class ServedLikeAnApiServer : public ClusterTest {
 protected:
  [[nodiscard]] std::string log(const std::string& name) const {
    return must(read_file(folder + "/" + name));
  }

  [[nodiscard]] Output through_mirror(Words words) const {
    words.insert(words.end(), {"--kubeconfig=/dev/null", "--server=" + server, "-n", ns()});
    return test::kubectl(std::move(words));
  }

  void expect_the_same(const Words& words) const {
    std::string real;
    Output mirrored;
    EXPECT_TRUE(eventually([&] {
      real = timeless(kubectl(words));
      mirrored = through_mirror(words);
      return !real.empty() && real == timeless(mirrored.out);
    })) << mirrored.err;
    EXPECT_EQ(timeless(mirrored.out), real);
  }

  std::string folder = cluster().directory();
  std::string server;
};

TEST_F(ServedLikeAnApiServer, tables_objects_descriptions_and_watches_are_the_same) {
  kubectl({"apply", "-f-"}, gadget_definition);
  // Discovery follows the condition Established, and not at once.
  ASSERT_TRUE(eventually([] { return test::kubectl({"get", "gadgets"}).status.ok(); }));
  kubectl({"create", "-f-"}, one_of_each);
  const std::string url = "sqlite:" + folder + "/mirror.db";
  const Process mirror =
      must(Process::start(program("keelson", {"sync", "--to", url, "--cluster", "real",
                                              "--resources", "default,pvc,gadgets"}),
                          folder + "/sync.log"));
  ASSERT_TRUE(eventually([&] {
    const Command query = program("keelson", {"query", "gg/first", "deploy/web", "--from", url});
    return must(run_process(query)).status.ok();
  })) << log("sync.log");
  const Process serving =
      must(Process::start(program("keelson", {"serve", "--from", url, "--listen", "127.0.0.1:0"}),
                          folder + "/serve.log"));
  ASSERT_TRUE(eventually([&] { return log("serve.log").find("/clusters/") != std::string::npos; }));
  const std::string said = log("serve.log");
  server = said.substr(0, said.find('\n')).substr(said.find("http://")) + "/clusters/real";
  kubectl({"rollout", "status", "deploy/web"});

  expect_the_same({"get", "-owide", "--chunk-size=3",
                   "po,deploy,rs,sts,ds,job,cj,svc,endpointslices,ing,cm,secret,pvc,gg,no,ns"});
  expect_the_same({"get", "events", "-owide", "--field-selector=involvedObject.kind=Deployment"});
  expect_the_same({"get", "po,svc,deploy,gg", "-oyaml", "--show-managed-fields"});
  expect_the_same({"get", "po", "--sort-by=.spec.nodeName", "--field-selector=status.phase=Running",
                   "--show-labels"});
  expect_the_same(
      {"describe", "po/db-0", "deploy/web", "sts/db", "svc/web", "cm/settings", "gg/first"});
  EXPECT_THAT(through_mirror({"describe", "deploy/web"}).out,
              testing::HasSubstr("ScalingReplicaSet"));
  EXPECT_THAT(
      through_mirror({"describe", "no/node-1", "ns/" + ns(), "secret/password"}).out,
      testing::ContainsRegex("Non-terminated Pods.*agent-.*Status: +Active.*word: +[0-9]+ bytes"));

  kubectl({"scale", "deploy/web", "--replicas=3"});
  const Output waited = through_mirror(
      {"wait", "deploy/web", "--for=jsonpath={.status.readyReplicas}=3", "--timeout=60s"});
  EXPECT_TRUE(waited.status.ok()) << waited.err;
}

}  // namespace
}  // namespace keelson::test
