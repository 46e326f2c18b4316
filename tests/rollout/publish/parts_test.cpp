// Controllers that are split over several processes.

#include <gmock/gmock.h>

#include <keelson/api/policy/v1.h>
#include <keelson/core/yaml.h>

#include "routed_fixture.h"

namespace keelson::rollout {
namespace {

using test::eventually;

class Parts : public RoutedTest {
 protected:
  // Each has a user of its own, so that the audit log tells them apart.
  [[nodiscard]] Process start_part(const std::string& user, const std::string& selector) const {
    const std::string kubeconfig = test::must(test::cluster().add_user(user, {"system:masters"}));
    return test::must(Process::start(
        test::program("keelson", {"run", "--kubeconfig", kubeconfig, "-n", ns(), "-l", selector})));
  }

  void move_to(const Resource& resource, const std::string& name, std::string_view team) const {
    Json patch;
    patch["metadata"]["labels"]["team"] = team;
    test::must(test::client().send(Write::patch(resource, {ns(), name}, Patch::merge(patch))));
  }

  void create(const Resource& resource, const std::string& yaml) const {
    test::must(test::client().api(resource, ns()).create(test::must(parse_yaml_document(yaml))));
  }

  [[nodiscard]] Names written_by(const sandbox::AuditLog& log, const std::string& user) const {
    Names resources;
    for (const auto& write : test::must(log.writes({.user = user, .ns = ns()}))) {
      resources.insert(write.resource.substr(0, write.resource.find('/')));
    }
    resources.erase("events");
    resources.erase("leases");
    return resources;
  }
};

TEST_F(Parts, a_group_that_moves_back_and_forth_in_mid_rollout_keeps_its_floor_and_its_pods) {
  controller = start_part("search", "team=search");
  const Process rest = start_part("rest", "team!=search");
  create_service("web");
  publish();
  Json manifest = group_manifest({{"a", 4}, {"b", 4}});
  manifest["metadata"]["labels"]["team"] = "search";
  manifest["spec"]["minReadySeconds"] = 1;
  deploy(std::move(manifest));

  // The publisher has no label, and neither have the group's children.
  const sandbox::AuditLog start = test::cluster().audit_log();
  EXPECT_THAT(written_by(start, "rest"),
              testing::IsSubsetOf({"endpointslices", "servicepublishers"}));
  EXPECT_THAT(written_by(start, "search"), testing::Not(testing::Contains("endpointslices")));
  EXPECT_EQ(listed(), pod_names());

  const auto before = restarts();
  const RoutingWitness witness(test::client(), ns());
  for (const char* team : {"ads", "search", "ads"}) {
    // No pod stops while its slice can't be changed, so the move finds gates closed.
    jam_slices(true);
    const int updated = count("index:2");
    if (updated == 0) roll("index:2");
    // The jam may instead catch pods on their way back into the slice.
    ASSERT_TRUE(eventually(
        [&] { return !closed().empty() || listed() != pod_names() || count("index:2") == 8; }));
    move_to(shard_groups(), "g", team);
    jam_slices(false);
    ASSERT_TRUE(eventually([&] { return count("index:2") >= std::min(updated + 1, 8); }));
  }
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(restarts(), restarted(before, 1));
  EXPECT_TRUE(witness.sees_clean_stops(8));
  EXPECT_EQ(observer->report().violations, std::vector<std::string>());
  observer.reset();

  test::must(test::client().send(Write::remove(shard_groups(), {ns(), "g"})));
  ASSERT_TRUE(eventually([&] { return read().is_null(); }));
  EXPECT_EQ(test::must(start.count({.user = "search", .verb = "delete", .resource = "pods"})), 0);
  EXPECT_TRUE(eventually([&] { return pods().empty(); }));
}

TEST_F(Parts, sets_jobs_and_workers_of_another_part_are_left_alone_until_they_are_relabelled) {
  const std::string pod = "template: {spec: {containers: [{name: main, image: 'index:1'}]}}";
  const std::string set =
      "spec: {replicas: 1, minReadySeconds: 0, drainDelaySeconds: 0, " + pod + "}";
  create(rolling_sets(), "metadata: {name: set, labels: {team: ads}}\n" + set);
  create(worker_nodes(), "metadata: {name: lone, labels: {team: ads}}\nspec: {" + pod + "}");
  create(carbon_jobs(),
         "metadata: {name: job, labels: {team: ads}}\n"
         "spec: {jobPlan: {workerNodes: {part: {spec: {" +
             pod + "}}}}}");
  create(rolling_sets(), "metadata: {name: ours, labels: {team: search}}\n" + set);
  controller = start_part("choosy", "team=search");
  ASSERT_TRUE(reaches("Complete", "rollingset/ours"));
  for (const auto& write : test::must(test::cluster().audit_log().writes(
           {.user = "choosy", .ns = ns(), .except_resource = "leases"}))) {
    EXPECT_THAT(write.name, testing::AnyOf("", testing::HasSubstr("ours"))) << write.resource;
  }
  EXPECT_EQ(pods().size(), 1);

  move_to(rolling_sets(), "set", "search");
  move_to(worker_nodes(), "lone", "search");
  move_to(carbon_jobs(), "job", "search");
  EXPECT_TRUE(eventually([&] { return pods().size() == 4; }));
  EXPECT_TRUE(
      eventually([&] { return all(policy::v1::PodDisruptionBudget::resource()).size() == 2; }));
  ASSERT_TRUE(reaches("Complete", "rollingset/set"));

  // An eviction has no part: each worker that it names is its own part's to release.
  const std::string worker(
      pods("rs-version-hash=set").at(0).metadata().owner_references()[0].name());
  move_to(rolling_sets(), "set", "ads");
  controller = start_part("idle", "team=none");
  create(worker_node_evictions(),
         "metadata: {name: out}\nspec: {workerNodes: [{workerNodeId: " + worker + "}]}");
  ASSERT_TRUE(eventually(
      [&] { return fetch(worker_node_evictions(), "out").get("status")["remaining"] == 1; }));
  EXPECT_TRUE(test::consistently(
      [&] { return !fetch(worker_nodes(), worker).get("spec")["releasing"].bool_or(); }));
  const Process ads = start_part("ads", "team=ads");
  EXPECT_TRUE(eventually([&] { return all(worker_node_evictions()).empty(); }));
  EXPECT_THAT(written_by(test::cluster().audit_log(), "idle"),
              testing::IsSubsetOf({"workernodeevictions"}));
}

TEST_F(Parts, a_quiet_namespace_holds_up_no_other_and_one_that_is_not_named_is_left_alone) {
  const std::string unnamed = test::fresh_namespace();
  test::must(test::client().api(shard_groups(), unnamed).create(group_manifest({{"a", 1}})));
  controller = start_controller({"--namespaces", test::fresh_namespace()});
  deploy(group_manifest({{"a", 4}}, "50%"));
  edit_templates(group, [](Json& pod) { pod["spec"]["hostname"] = "replaced"; });
  roll("index:2");
  ASSERT_TRUE(completes_on("index:2"));
  EXPECT_EQ(test::must(test::cluster().audit_log().count(
                {.user = std::string(sandbox::users::keelson), .ns = unnamed})),
            0);
}

}  // namespace
}  // namespace keelson::rollout
