#include "traffic.h"

#include <algorithm>

#include <gmock/gmock.h>

#include <keelson/api/core/v1.h>
#include <keelson/core/file.h>
#include <keelson/core/yaml.h>

#include "support/capacity_observer.h"
#include "support/cluster.h"
#include "support/root.h"

namespace keelson::test {
namespace {

using core::v1::Pod;
using testing::IsEmpty;
using Words = std::vector<std::string>;

const bool with_real_node = use_cluster(sandbox::ClusterOptions::with_real_node());

// Both waits give kube-proxy, which syncs once a second, time to follow. Shard b takes longer to
// load than a takes to prove ready, so a would run ahead if nothing held it back.
constexpr std::string_view group_yaml = R"(
apiVersion: carbon.taobao.com/v1
kind: ShardGroup
metadata: {name: search}
spec:
  latestPercent: 100
  maxUnavailable: 50%
  maxSurge: 0
  minReadySeconds: 2
  drainDelaySeconds: 3
  shardTemplates:
    a:
      shardSpec: &shard
        replicas: 2
        signature: model-1
        healthCheckerConfig: {type: AdvanceLv7Health, lv7Config: {path: /target, port: 8080}}
        template:
          metadata: {labels: {release: first}}
          spec:
            containers:
            - name: main
              image: shard:1
              args: [--load-ms, "100"]
              resources: {requests: {cpu: 50m, memory: 32Mi}, limits: {memory: 256Mi}}
              readinessProbe:
                httpGet: {path: /ready, port: 8080}
                periodSeconds: 1
                timeoutSeconds: 20
    b: {shardSpec: *shard}
)";

Json& container_of(Json& shard) { return shard["template"]["spec"]["containers"][0]; }

class RealRollout : public RootTest {
 protected:
  void TearDown() override {
    traffic.reset();
    if (!HasFailure() || !controller) return;
    std::cout << read_file(log()).value_or("")
              << kubectl({"get", "shardgroups,servicepublishers,pods", "-o=wide"}).out;
  }

  static std::string log() { return cluster().directory() + "/keelson.log"; }

  static void keelson(Words arguments) {
    const Output output = must(run_process(program("keelson", std::move(arguments), "admin"),
                                           {.timeout = std::chrono::minutes(4)}));
    if (!output.status.ok()) throw std::runtime_error(output.out + output.err);
  }

  static void apply(const Json& object) {
    const Output output = kubectl({"apply", "-f-"}, object.dump());
    if (!output.status.ok()) throw std::runtime_error(output.err);
  }

  /// `SHARD-selected` has a selector, and `SHARD-published` a ServicePublisher.
  static void expose(const std::string& shard) {
    const Json selector = Json::object({{"keelson.dev/shard", shard}});
    Json service = must(parse_yaml_document(
        "{apiVersion: v1, kind: Service, spec: {ports: [{port: 80, targetPort: 8080}]}}"));
    service["metadata"]["name"] = shard + "-published";
    apply(service);
    apply(Json::object(
        {{"apiVersion", "carbon.taobao.com/v1"},
         {"kind", "ServicePublisher"},
         {"metadata", service["metadata"]},
         {"spec", Json::object({{"selector", selector}, {"serviceName", shard + "-published"}})}}));
    service["metadata"]["name"] = shard + "-selected";
    service["spec"]["selector"] = selector;
    apply(service);
  }

  void deploy() {
    const sandbox::RealNode node = must(cluster().real_node());
    for (const std::string version : {"1", "2"}) {
      must(node.load({.name = "shard:" + version,
                      .programs = {built_program("shard-server")},
                      .environment = {{"SHARD_SERVER_VERSION", version}}}));
    }
    keelson({"install"});
    controller = must(node.start(program("keelson", {"run", "--no-leader-election"}), log()));
    Json& slow = group["spec"]["shardTemplates"]["b"]["shardSpec"];
    slow["replicas"] = 4;
    container_of(slow)["args"][1] = "2500";
    apply(group);
    for (const char* shard : {"a", "b"}) expose(shard);
    keelson({"rollout", "status", "shardgroup/search", "--timeout=3m"});

    // By the image that the kubelet reports, and by a label that changes with every edit.
    for (const char* label : {"", "release"}) {
      observers.push_back(std::make_unique<CapacityObserver>(
          client(), ObserverOptions{.ns = "default", .promise = promise, .version_label = label}));
    }
    traffic.emplace(node, routes);
    ASSERT_TRUE(eventually([&] { return traffic->answers().spans.size() == routes.size(); }));
    traffic->take();
  }

  void release(std::string_view name, const std::function<void(Json&)>& edit) {
    for (auto& [key, shard] : group["spec"]["shardTemplates"].edit_members()) {
      shard["shardSpec"]["template"]["metadata"]["labels"]["release"] = name;
      edit(shard["shardSpec"]);
    }
    apply(group);
  }

  /// Waits for the rollout under way, and judges all that happened since the last one.
  void expect_a_seamless_move(const std::string& from, const std::string& to) {
    keelson({"rollout", "status", "shardgroup/search", "--timeout=3m"});
    const Answers::Moment done = std::chrono::steady_clock::now();
    Answers seen;
    EXPECT_TRUE(eventually([&] {
      seen = traffic->answers();
      return std::ranges::all_of(
          routes, [&](const auto& route) { return seen.spans[route.first][to].last > done; });
    }));
    seen = traffic->take();
    std::cout << from << " to " << to << ": " << seen.count << " requests\n";
    EXPECT_THAT(seen.failures, IsEmpty());
    for (const auto& [service, versions] : seen.spans) {
      EXPECT_THAT(versions, testing::Each(testing::Key(testing::AnyOf(from, to)))) << service;
    }
    EXPECT_TRUE(seen.overlap({"a-selected", "b-selected"}, from, to));
    EXPECT_TRUE(seen.overlap({"a-published", "b-published"}, from, to));
    for (const auto& observer : observers) {
      const CapacityReport report = observer->report();
      EXPECT_THAT(report.violations, IsEmpty());
      EXPECT_GE(report.lowest_capacity, 0.5);
      EXPECT_TRUE(report.complete(promise));
      EXPECT_EQ(report.uids.size(), 6) << "a pod was replaced";
    }
  }

  /// As the kubelet reports it.
  static void expect_resized_and_restarted(int restarts) {
    const auto pods = must(client().api<Pod>("default").list()).items;
    EXPECT_EQ(pods.size(), 6);
    for (const Pod& pod : pods) {
      const auto container = pod.status().container_statuses()[0];
      EXPECT_EQ(container.restart_count(), restarts) << pod.name();
      EXPECT_EQ(container.resources().requests().get("cpu").value_or(Quantity()).text(), "100m");
      EXPECT_EQ(container.resources().limits().get("memory").value_or(Quantity()).text(), "512Mi");
    }
  }

  const std::map<std::string, std::string> routes{
      {"a-selected", "a"}, {"b-selected", "b"}, {"a-published", "a"}, {"b-published", "b"}};
  const Promise promise{.shards = {{"search.a", 2}, {"search.b", 4}},
                        .max_unavailable = percent(50)};
  Json group = must(parse_yaml_document(group_yaml));
  std::optional<Process> controller;
  std::vector<std::unique_ptr<CapacityObserver>> observers;
  std::optional<Traffic> traffic;
};

TEST_F(RealRollout, no_request_fails_through_a_resize_a_new_image_new_data_and_a_rollback) {
  ASSERT_NO_FATAL_FAILURE(deploy());
  {
    // First, so that the rollback lowers no memory limit: a kubelet can take minutes over that.
    SCOPED_TRACE("a resize");
    release("resize", [](Json& shard) {
      container_of(shard)["resources"]["requests"]["cpu"] = "100m";
      container_of(shard)["resources"]["limits"]["memory"] = "512Mi";
    });
    expect_a_seamless_move("1/model-1", "1/model-1");
    expect_resized_and_restarted(0);
  }
  {
    SCOPED_TRACE("a new image");
    release("image", [](Json& shard) { container_of(shard)["image"] = "shard:2"; });
    expect_a_seamless_move("1/model-1", "2/model-1");
    expect_resized_and_restarted(1);
  }
  {
    SCOPED_TRACE("new data");
    release("data", [](Json& shard) { shard["signature"] = "model-2"; });
    expect_a_seamless_move("2/model-1", "2/model-2");
    expect_resized_and_restarted(1);
  }
  {
    SCOPED_TRACE("a rollback of image and data");
    keelson({"rollout", "undo", "shardgroup/search", "--to-revision=2"});
    expect_a_seamless_move("2/model-2", "1/model-1");
    expect_resized_and_restarted(2);
  }
}

TEST(Answers, shards_that_change_version_one_after_the_other_do_not_overlap) {
  const auto span = [](int first, int last) {
    return Answers::Span{Answers::Moment(std::chrono::seconds(first)),
                         Answers::Moment(std::chrono::seconds(last))};
  };
  Answers seen{.spans = {{"a", {{"old", span(0, 3)}, {"new", span(1, 9)}}},
                         {"b", {{"old", span(0, 6)}, {"new", span(4, 9)}}}}};
  EXPECT_FALSE(seen.overlap({"a", "b"}, "old", "new"));
  seen.spans["b"]["new"] = span(2, 9);
  EXPECT_TRUE(seen.overlap({"a", "b"}, "old", "new"));
}

}  // namespace
}  // namespace keelson::test
