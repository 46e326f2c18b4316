#include "compose/render.h"

#include <keelson/core/yaml.h>
#include <keelson/scheduler/manifest.h>

#include "compose/wanted.h"
#include "docker_home.h"

namespace keelson::scheduler::compose {
namespace {

using test::must;
using testing::HasSubstr;

// A pod of one container, with more fields of its spec and of that container.
Result<PodPlan> rendered(const std::string& spec, const std::string& container = {}) {
  Json manifest = Json::object({{"apiVersion", "v1"}, {"kind", "Pod"}});
  manifest["spec"] = must(parse_yaml_document("{" + spec + "}"));
  manifest["spec"]["containers"].push_back(
      must(parse_yaml_document("{name: app, image: a, " + container + "}")));
  const Node node{.metadata = {.name = "laptop", .labels = {{"disk", "ssd"}}},
                  .status = {.capacity = {.cpu_millis = 2000}}};
  return render_pod({"shop", Kind::deployment, "web"}, must(from_manifest<Pod>(manifest)), {},
                    {node, "shop_default"});
}

template <class T>
void expect_unsupported(const Result<T>& result, const std::string& field,
                        const std::string& kind) {
  ASSERT_FALSE(result) << field;
  EXPECT_EQ(result.error().reason, reason_unsupported) << field;
  EXPECT_THAT(result.error().message,
              testing::AllOf(HasSubstr("docker_compose"), HasSubstr(field), HasSubstr(kind)));
}

TEST(ComposeRender, what_docker_lacks_is_refused_by_its_field) {
  const std::string scratch = "volumes: [{name: v, emptyDir: {}}]";
  for (const auto& [spec, container, field] : std::vector<std::array<std::string, 3>>{
           {"activeDeadlineSeconds: 1", "", "spec.template.spec.activeDeadlineSeconds"},
           {"priorityClassName: high", "", "priorityClassName"},
           {"priority: 1", "", "priority"},
           {"nodeName: other", "", "nodeName"},
           {"nodeSelector: {disk: tape}", "", "nodeSelector"},
           {"volumes: [{name: v, nfs: {path: /}}]", "", "volumes[0].nfs"},
           {"volumes: [{name: v, emptyDir: {sizeLimit: 1Gi}}]", "", "sizeLimit"},
           {scratch, "volumeMounts: [{name: v, mountPath: /a, subPathExpr: x}]", "subPathExpr"},
           {"volumes: [{name: v, emptyDir: {medium: Memory}}]",
            "volumeMounts: [{name: v, mountPath: /a, readOnly: true}, "
            "{name: v, mountPath: /b, subPath: x}]",
            "volumeMounts[0].readOnly"},
           {"", "readinessProbe: {tcpSocket: {port: 1}, successThreshold: 2}",
            "containers[0].readinessProbe"},
           {"", "envFrom: [{secretRef: {name: s}}]", "secretRef"},
           {"", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]", "podIP"},
           {"", "resources: {limits: {example.com/gpu: 1}}", "example.com/gpu"}}) {
    expect_unsupported(rendered(spec, container), field, "Deployment");
  }
  EXPECT_TRUE(rendered("nodeName: laptop, nodeSelector: {disk: ssd}"));
}

TEST(ComposeRender, a_service_is_only_a_name) {
  for (const auto& [field, value] :
       std::vector<std::pair<std::string, Json>>{{"type", "LoadBalancer"},
                                                 {"clusterIP", "10.0.0.1"},
                                                 {"externalIPs", Json::array({"10.0.0.1"})},
                                                 {"loadBalancerIP", "10.0.0.1"},
                                                 {"sessionAffinity", "ClientIP"}}) {
    Json service = to_manifest(Service{.selector = {{"app", "web"}}});
    service["spec"][field] = value;
    expect_unsupported(canonical(Kind::service, service), "spec." + field, "Service");
  }
}

TEST(ComposeRender, resources_are_in_the_engines_units) {
  const Json host = must(rendered("",
                                  "resources: {requests: {cpu: 250m, memory: 32Mi}, "
                                  "limits: {cpu: 500m, memory: 1Gi}}"))
                        .containers.at(0)
                        .body.get("HostConfig");
  EXPECT_EQ(host["NanoCpus"], 500'000'000);
  EXPECT_EQ(host["CpuShares"], 256);
  EXPECT_EQ(host["Memory"], 1 << 30);
  EXPECT_EQ(host["MemoryReservation"], 32 << 20);
}

}  // namespace
}  // namespace keelson::scheduler::compose
