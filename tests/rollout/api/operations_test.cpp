#include <gmock/gmock.h>

#include <keelson/rollout/api.h>
#include <keelson/rollout/pod_merge.h>

#include "rollout/fixture.h"

namespace keelson::rollout {
namespace {

using test::must;
using testing::ElementsAre;

class PublicApi : public RolloutTest {
 protected:
  static core::v1::PodTemplateSpecBuilder pod_with(std::string_view image) {
    return core::v1::PodTemplateSpecBuilder().spec(core::v1::PodSpecBuilder().add_containers(
        core::v1::ContainerBuilder().name("main").image(image)));
  }
  static v1::WorkerNodeSpecBuilder worker_spec() {
    return v1::WorkerNodeSpecBuilder().template_(pod_with("index:1"));
  }
  static v1::WorkerNodeBuilder worker(std::string_view name) {
    return v1::WorkerNodeBuilder(name).spec(worker_spec());
  }

  template <class T>
  static std::vector<std::string> names(const std::vector<T>& objects) {
    std::vector<std::string> all;
    all.reserve(objects.size());
    for (const T& object : objects) all.emplace_back(object.name());
    return all;
  }

  template <class B>
  typename B::Builds create(const B& builder) const {
    return must(client.api<typename B::Builds>(ns()).create(
        builder, {.validation = WriteOptions::Validation::strict}));
  }

  Client client = test::client();
  Api<v1::WorkerNode> workers = client.api<v1::WorkerNode>(ns());
};

TEST_F(PublicApi, the_server_keeps_what_each_kinds_builder_sets_and_its_view_reads_it) {
  const auto set = create(v1::RollingSetBuilder("s").spec(
      v1::RollingSetSpecBuilder()
          .replicas(2)
          .template_(pod_with("index:1"))
          .add_gang_version_plan("side", v1::GangPartBuilder().template_(pod_with("side:1")))
          .strategy(
              v1::StrategyBuilder().rolling_update(v1::RollingUpdateBuilder().max_surge(1)))));
  EXPECT_EQ(set.spec().template_().spec().containers()[0].image(), "index:1");
  EXPECT_EQ(set.spec().gang_version_plan().size(), 1);

  const auto shards = create(v1::ShardGroupBuilder("g").spec(
      v1::ShardGroupSpecBuilder()
          .node_drains("Unmanaged")
          .add_shard_templates("a", v1::ShardTemplateBuilder().shard_spec(
                                        v1::ShardSpecBuilder().template_(pod_with("index:1"))))));
  EXPECT_EQ(shards.spec().node_drains(), "Unmanaged");

  const auto job = create(v1::CarbonJobBuilder("j").spec(v1::CarbonJobSpecBuilder().job_plan(
      v1::JobPlanBuilder().add_worker_nodes("w", v1::JobWorkerBuilder().spec(worker_spec())))));
  EXPECT_EQ(job.spec().job_plan().worker_nodes().size(), 1);

  const auto publisher = create(v1::ServicePublisherBuilder("p").spec(
      v1::ServicePublisherSpecBuilder().registry_conf(Json::array({1, "any"}))));
  EXPECT_EQ(must(publisher.spec().registry_conf().json()), Json::array({1, "any"}));

  const auto eviction = create(
      v1::WorkerNodeEvictionBuilder("e").spec(v1::WorkerNodeEvictionSpecBuilder().add_worker_nodes(
          v1::EvictedWorkerBuilder().worker_node_id("w"))));
  EXPECT_EQ(eviction.spec().worker_nodes()[0].worker_node_id(), "w");
}

TEST_F(PublicApi, a_batch_gives_each_result_at_its_index_and_one_failure_stops_no_other) {
  const auto created =
      create_each(workers, std::vector{worker("a"), worker("Bad!"), worker("b"), worker("c")});
  EXPECT_TRUE(failed_with(created[1], Code::invalid));
  const std::vector read{must(created[0]), must(created[2]), must(created[3]), v1::WorkerNode()};

  kubectl({"label", "workernode", "b", "changed=yes"});
  const auto updated = update_each(workers, read, [](Json& object) {
    if (object["metadata"]["name"] != "c") object["spec"]["signature"] = "new";
  });
  EXPECT_EQ(updated[0]->spec().signature(), "new");
  EXPECT_TRUE(failed_with(updated[1], Code::conflict));
  EXPECT_EQ(updated[2]->resource_version(), read[2].resource_version());
  EXPECT_TRUE(failed_with(updated[3], Code::invalid));

  const std::vector partial{must(workers.get("c", {.metadata_only = true}))};
  EXPECT_TRUE(failed_with(update_each(workers, partial, [](Json&) {})[0], Code::invalid));
}

TEST_F(PublicApi, release_and_remove_spare_a_namesake_and_take_what_is_gone_as_done) {
  const std::vector read{create(worker("a")), create(worker("gone")), create(worker("reused"))};
  kubectl({"delete", "workernode", "gone", "reused"});
  const auto namesake = create(worker("reused"));

  for (const Result<>& result : release_each(client, read)) must(result);
  must(release(client, read[0], Release::replica));
  must(release(client, read[0], Release::reclaim));
  EXPECT_EQ(kubectl({"get", "wn", "a", "-o",
                     "jsonpath={.spec.releasing} {.spec.toDelete} {.spec.reclaim}"}),
            "true true true");

  for (const Result<>& result : remove_each(workers, read)) must(result);
  const auto left = must(workers.list()).items;
  ASSERT_THAT(names(left), ElementsAre("reused"));
  EXPECT_EQ(left[0].resource_version(), namesake.resource_version());
}

TEST_F(PublicApi, workers_are_found_by_their_owner_and_publishers_by_their_worker) {
  Json manifest = group_manifest({{"a", 2}, {"b", 1}});
  manifest["metadata"]["labels"]["team"] = "search";
  edit_templates(manifest, [](Json& pod) { pod["metadata"]["labels"]["app"] = "index"; });
  deploy(manifest);
  const auto set = must(client.get(rolling_sets(), {ns(), "g.b"}));
  ASSERT_TRUE(test::eventually(
      [&] { return must(workers_of(client, set)).at(0).status().complete() == true; }));
  controller.reset();

  const auto job = create(v1::CarbonJobBuilder("j").spec(v1::CarbonJobSpecBuilder()));
  create(worker("hired").controlled_by(job));
  create(worker("stray").label(group_label, "g").label(set_label, "g.b"));
  EXPECT_EQ(must(workers_of(client, must(client.get(shard_groups(), {ns(), "g"})))).size(), 3);
  EXPECT_THAT(names(must(workers_of(client, job))), ElementsAre("hired"));
  const auto of_b = must(workers_of(client, set));
  ASSERT_EQ(of_b.size(), 1);
  EXPECT_TRUE(failed_with(workers_of(client, of_b[0]), Code::invalid));

  const auto publish = [&](std::string_view name, const MapOf<std::string_view>& selector) {
    create(v1::ServicePublisherBuilder(name).spec(
        v1::ServicePublisherSpecBuilder().selector(selector)));
  };
  publish("by-group", {{"team", "search"}});
  publish("by-pod", {{"app", "index"}, {set_label, "g.b"}});
  publish("other-shard", {{"app", "index"}, {set_label, "g.a"}});
  publish("empty", std::map<std::string, std::string>());
  EXPECT_THAT(names(must(publishers_of(client, of_b[0]))), ElementsAre("by-group", "by-pod"));
}

TEST_F(PublicApi, the_server_takes_a_merged_pod_with_all_that_it_injected_itself) {
  const auto wanted = [](std::string_view image, std::string_view label) {
    Json pod = pod_with(image);
    pod["metadata"]["name"] = "p";
    pod["metadata"]["labels"][label] = "yes";
    pod["spec"]["nodeSelector"]["nowhere"] = "yes";
    return pod;
  };
  const auto api = client.with_json().api<core::v1::Pod>(ns());
  must(api.create(declare_pod(wanted("index:1", "old"))));
  kubectl({"wait", "--for=condition=PodScheduled=False", "pod/p"});
  kubectl({"label", "pod", "p", "theirs=yes"});
  const Json live = must(must(api.get("p")).json());
  ASSERT_FALSE(live["spec"]["tolerations"].empty());

  Json merged = must(merge_pod(live, wanted("index:2", "new")));
  merged["metadata"].erase("resourceVersion");
  const Json after = must(must(api.replace(merged)).json());
  EXPECT_EQ(after["metadata"]["labels"], Json::object({{"new", "yes"}, {"theirs", "yes"}}));
  EXPECT_EQ(after["spec"]["containers"][0]["image"], "index:2");
  EXPECT_EQ(after["spec"]["tolerations"], live["spec"]["tolerations"]);
}

TEST_F(PublicApi, the_example_takes_a_group_through_its_life) {
  controller = start_controller();
  const Output ran =
      must(run_process(test::program("rollout-api", {ns()}, sandbox::users::admin), {}));
  ASSERT_TRUE(ran.status.ok()) << ran.err;
  EXPECT_THAT(ran.out, testing::MatchesRegex("4 replicas run index:1\n4 replicas run index:2\n"
                                             "(index[^ ]* has 0 publishers\n){4}"
                                             "replaced 4 workers\n"));
  EXPECT_TRUE(
      test::eventually([&] { return kubectl({"get", "keelson,pods", "-o", "name"}).empty(); }));
}

}  // namespace
}  // namespace keelson::rollout
