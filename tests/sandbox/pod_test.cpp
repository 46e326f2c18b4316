#include "sandbox/pod.h"

#include <random>

#include <gmock/gmock.h>

#include <keelson/core/yaml.h>

#include "sandbox/addresses.h"
#include "sandbox/images.h"

namespace keelson::sandbox {
namespace {

using namespace std::chrono_literals;

/// Plays the API server and the clock for one pod, whose containers take a second to start.
class PodOnNode : public testing::Test {
 protected:
  void settle() {
    if (!node) node.emplace(pod, "198.19.255.1", "198.18.0.1");
    for (int passes = 0; passes < 10; ++passes) {
      const PodStep step = node->step(pod, {.start_delay = 1s}, now);
      wake = step.wake;
      removed = removed || step.remove;
      if (step.status_patch.is_null()) return;
      ++writes;
      for (const auto& [key, value] : step.status_patch.members()) {
        if (key != "conditions") pod["status"][key] = value;
      }
      for (const Json& condition : step.status_patch["conditions"].items()) put(condition);
    }
    FAIL() << "it never stops writing: " << pod;
  }

  /// Runs the node only when it has asked to be woken.
  void pass(Duration duration) {
    const Time end = now + duration;
    for (settle(); wake && *wake <= end; settle()) now = *wake;
    now = end;
  }

  void put(const Json& condition) {
    auto& conditions = pod["status"]["conditions"].edit_items();
    std::erase_if(conditions, [&](const Json& old) { return old["type"] == condition["type"]; });
    if (!condition.contains("$patch")) conditions.push_back(condition);
  }

  void request(const char* resource, const char* amount) {
    pod["spec"]["containers"][0]["resources"]["requests"][resource] = amount;
    pod["metadata"]["generation"] = pod["metadata"]["generation"].int_or() + 1;
  }

  void annotate(std::string_view key, const char* value) {
    pod["metadata"]["annotations"][key] = value;
  }

  void set_image(const char* image) {
    pod["spec"]["containers"][0]["image"] = image;
    pod["metadata"]["generation"] = pod["metadata"]["generation"].int_or() + 1;
  }

  void begin_deletion(int grace) {
    pod["metadata"]["deletionTimestamp"] = format_time(now + std::chrono::seconds(grace));
    pod["metadata"]["deletionGracePeriodSeconds"] = grace;
  }

  [[nodiscard]] bool is(const char* type) const {
    return std::ranges::any_of(pod["status"]["conditions"].items(), [&](const Json& condition) {
      return condition["type"] == type && condition["status"] == "True";
    });
  }
  [[nodiscard]] const Json& status() const { return pod["status"]; }
  [[nodiscard]] const Json& main() const { return status()["containerStatuses"][0]; }
  [[nodiscard]] const Json& waiting() const { return main()["state"]["waiting"]; }

  Json pod = parse_yaml_document(R"(
    metadata: {uid: u, generation: 1}
    spec: {containers: [{name: main, image: "index:1"}, {name: side, image: "side:1"}]})")
                 .value();
  std::optional<SimulatedPod> node;
  Time now = parse_time("2024-01-01T00:00:00Z").value();
  std::optional<Time> wake;
  int writes = 0;
  bool removed = false;
};

TEST_F(PodOnNode, becomes_ready_after_the_start_delay_in_two_writes) {
  pass(999ms);
  EXPECT_EQ(status()["phase"], "Pending");
  EXPECT_EQ(waiting()["reason"], "ContainerCreating");
  EXPECT_FALSE(status().contains("podIP"));
  pass(1ms);
  EXPECT_EQ(status()["phase"], "Running");
  EXPECT_EQ(status()["podIP"], "198.18.0.1");
  EXPECT_EQ(main()["image"], "docker.io/library/index:1");
  EXPECT_EQ(main()["state"]["running"]["startedAt"], "2024-01-01T00:00:01Z");
  for (const char* type :
       {"PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"}) {
    EXPECT_TRUE(is(type)) << type;
  }
  pass(1h);
  EXPECT_EQ(writes, 2);
}

TEST_F(PodOnNode, ready_follows_the_gate_at_once) {
  pod["spec"]["readinessGates"][0]["conditionType"] = "example.com/gate";
  pass(1s);
  EXPECT_TRUE(is("ContainersReady"));
  EXPECT_FALSE(is("Ready"));
  for (const bool open : {true, false, true}) {
    put(Json::object({{"type", "example.com/gate"}, {"status", open ? "True" : "False"}}));
    settle();
    EXPECT_EQ(is("Ready"), open);
  }
}

TEST_F(PodOnNode, a_new_image_is_observed_first_and_then_restarts_only_its_container) {
  pass(1s);
  const Json before = status()["containerStatuses"];
  set_image("index:2");
  pass(999ms);
  EXPECT_EQ(status()["observedGeneration"], 2);
  EXPECT_EQ(status()["containerStatuses"], before);
  pass(1ms);
  EXPECT_EQ(main()["image"], "docker.io/library/index:2");
  EXPECT_EQ(main()["restartCount"], 1);
  EXPECT_NE(main()["imageID"], before[0]["imageID"]);
  EXPECT_NE(main()["containerID"], before[0]["containerID"]);
  EXPECT_EQ(main()["lastState"]["terminated"]["containerID"], before[0]["containerID"]);
  EXPECT_EQ(status()["containerStatuses"][1], before[1]);
  EXPECT_EQ(writes, 4);
}

TEST_F(PodOnNode, an_edit_restarts_nothing_if_it_is_reverted_before_the_node_acts) {
  annotate(annotations::sync_delay, "5s");
  pass(1s);
  set_image("index:2");
  pass(4s);
  EXPECT_EQ(status()["observedGeneration"], 1);
  set_image("index:1");
  pass(1min);
  EXPECT_EQ(status()["observedGeneration"], 3);
  EXPECT_EQ(main()["restartCount"], 0);

  set_image("index:2");
  pass(5500ms);
  set_image("index:1");
  pass(1min);
  EXPECT_GT(main()["restartCount"].int_or(), 0);
  EXPECT_EQ(main()["image"], "docker.io/library/index:1");
}

TEST_F(PodOnNode, a_crash_raises_the_restart_count_without_changing_the_image) {
  annotate(annotations::sync_delay, "1h");
  pass(1s);
  set_image("index:2");
  annotate(annotations::crash_once, "index:1");
  settle();
  EXPECT_FALSE(is("Ready"));
  pass(1min);
  EXPECT_TRUE(is("Ready"));
  EXPECT_EQ(main()["restartCount"], 1);
  EXPECT_EQ(main()["image"], "docker.io/library/index:1");
  EXPECT_EQ(main()["lastState"]["terminated"]["exitCode"], 1);
}

TEST_F(PodOnNode, tags_of_one_image_differ_only_in_the_container) {
  annotate(annotations::same_image, "index:1, index:2");
  pass(1s);
  const Json before = main();
  set_image("index:2");
  pass(1min);
  node.reset();
  pass(1min);
  EXPECT_EQ(main()["restartCount"], 1);
  EXPECT_EQ(main()["image"], before["image"]);
  EXPECT_EQ(main()["imageID"], before["imageID"]);
}

TEST_F(PodOnNode, a_fault_of_one_image_is_healed_by_a_rollback) {
  for (const auto& [fault, reason] : {std::pair{annotations::never_ready, ""},
                                      {annotations::crash_loop, "CrashLoopBackOff"},
                                      {annotations::pull_error, "ImagePullBackOff"}}) {
    SCOPED_TRACE(fault);
    pod["metadata"].erase("annotations");
    annotate(fault, "docker.io/library/index:2");
    pass(1s);
    EXPECT_TRUE(is("Ready"));
    set_image("index:2");
    pass(1min);
    EXPECT_FALSE(is("Ready"));
    EXPECT_EQ(waiting()["reason"].string_or(), reason);
    set_image("index:1");
    pass(1s);
    EXPECT_TRUE(is("Ready"));
  }
}

TEST_F(PodOnNode, a_resize_is_allocated_first_and_applied_later_with_no_restart) {
  request("cpu", "1");
  pass(1s);
  request("cpu", "2");
  pass(999ms);
  EXPECT_TRUE(is("PodResizeInProgress"));
  EXPECT_EQ(status()["observedGeneration"], pod["metadata"]["generation"]);
  EXPECT_EQ(main()["allocatedResources"]["cpu"], "2");
  EXPECT_EQ(main()["resources"]["requests"]["cpu"], "1");
  pass(1ms);
  EXPECT_FALSE(is("PodResizeInProgress"));
  EXPECT_EQ(main()["resources"]["requests"]["cpu"], "2");
  EXPECT_EQ(main()["restartCount"], 0);
}

TEST_F(PodOnNode, a_resize_restarts_the_container_only_for_a_resource_whose_policy_says_so) {
  pod["spec"]["containers"][0]["resizePolicy"][0] =
      Json::object({{"resourceName", "memory"}, {"restartPolicy", "RestartContainer"}});
  pass(1s);
  request("cpu", "2");
  pass(1min);
  EXPECT_EQ(main()["restartCount"], 0);
  request("memory", "1Gi");
  pass(1min);
  EXPECT_EQ(main()["restartCount"], 1);
  EXPECT_EQ(main()["resources"]["requests"]["memory"], "1Gi");
  EXPECT_FALSE(is("PodResizeInProgress"));
}

TEST_F(PodOnNode, a_refused_resize_stays_pending_through_a_new_image_and_a_new_node) {
  annotate(annotations::resize, "Deferred");
  request("cpu", "1");
  pass(1s);
  EXPECT_FALSE(is("PodResizePending"));
  request("cpu", "2");
  set_image("index:2");
  pass(1min);
  node.reset();
  pass(1min);
  EXPECT_TRUE(is("PodResizePending"));
  EXPECT_EQ(main()["allocatedResources"]["cpu"], "1");
  EXPECT_EQ(main()["resources"]["requests"]["cpu"], "1");
  pod["metadata"].erase("annotations");
  pass(1s);
  EXPECT_FALSE(is("PodResizePending"));
  EXPECT_EQ(main()["resources"]["requests"]["cpu"], "2");
}

TEST_F(PodOnNode, an_evicted_pod_has_failed_for_good) {
  pass(1s);
  annotate(annotations::failed, "true");
  settle();
  pod["metadata"].erase("annotations");
  pass(1min);
  EXPECT_EQ(status()["phase"], "Failed");
  EXPECT_EQ(status()["reason"], "Evicted");
  EXPECT_FALSE(is("Ready"));
}

TEST_F(PodOnNode, a_crash_loop_backs_off) {
  annotate(annotations::crash_loop, "true");
  pass(20s);  // It starts at 1, 3, 6, 11 and 20 s.
  EXPECT_EQ(main()["restartCount"], 4);
  EXPECT_EQ(status()["phase"], "Running");
}

TEST_F(PodOnNode, a_crash_is_final_under_restart_policy_never) {
  pod["spec"]["restartPolicy"] = "Never";
  annotate(annotations::crash_once, "true");
  pass(1min);
  EXPECT_EQ(status()["phase"], "Failed");
  EXPECT_EQ(main()["restartCount"], 0);
}

TEST_F(PodOnNode, init_containers_go_first_and_in_turn) {
  pod["spec"]["initContainers"] = parse_yaml_document(R"(
    [{name: fetch, image: fetch}, {name: proxy, image: proxy, restartPolicy: Always}])")
                                      .value();
  pass(1s);
  EXPECT_EQ(status()["initContainerStatuses"][0]["state"]["terminated"]["reason"], "Completed");
  EXPECT_FALSE(is("Initialized"));
  pass(1s);
  EXPECT_TRUE(status()["initContainerStatuses"][1]["state"].contains("running"));
  EXPECT_TRUE(is("Initialized"));
  EXPECT_EQ(waiting()["reason"], "PodInitializing");
  pass(1s);
  EXPECT_TRUE(is("Ready"));
}

TEST_F(PodOnNode, a_readiness_probe_delays_readiness_and_fails_during_a_restart) {
  pod["spec"]["containers"][0]["readinessProbe"]["initialDelaySeconds"] = 5;
  pass(5s);
  EXPECT_FALSE(is("Ready"));
  pass(1s);
  EXPECT_TRUE(is("Ready"));
  set_image("index:2");
  settle();
  EXPECT_FALSE(is("Ready"));
}

TEST_F(PodOnNode, deletion_waits_for_the_stop_delay_but_not_past_the_grace_period) {
  annotate(annotations::stop_delay, "1h");
  pass(1s);
  begin_deletion(30);
  pass(29s);
  EXPECT_FALSE(removed);
  pass(1s);
  EXPECT_TRUE(removed);
  EXPECT_EQ(status()["phase"], "Succeeded");
  EXPECT_FALSE(is("Ready"));
}

TEST_F(PodOnNode, a_removal_that_was_cut_short_is_repeated_unless_a_finalizer_holds_the_pod) {
  pass(1s);
  pod["metadata"]["finalizers"] = Json::array({"example.com/hold"});
  begin_deletion(0);
  pass(1min);
  EXPECT_FALSE(removed);
  pod["metadata"]["finalizers"] = Json();
  pass(1s);
  EXPECT_TRUE(removed);
}

TEST_F(PodOnNode, a_mistaken_annotation_is_reported_until_it_is_put_right) {
  annotate(annotations::start_delay, "5");
  pass(1min);
  EXPECT_THAT(waiting()["message"].string_or(), testing::HasSubstr("start-delay is \"5\""));
  annotate(annotations::start_delay, "5s");
  pass(5s);
  EXPECT_TRUE(is("Ready"));
}

TEST_F(PodOnNode, after_any_history_it_runs_the_wanted_image_and_a_new_node_writes_nothing) {
  const std::array faults{annotations::never_ready, annotations::crash_once,
                          annotations::crash_loop, annotations::pull_error};
  const std::array images{"index:1", "index:2", "index:3"};
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    SCOPED_TRACE(round);
    for (int event = 0; event < 8; ++event) {
      const auto choice = random() % 4;
      if (choice == 0) set_image(images.at(random() % images.size()));
      if (choice == 1) annotate(faults.at(random() % faults.size()), images.at(random() % 3));
      if (choice == 2) annotate(annotations::sync_delay, "700ms");
      if (choice == 3) node.reset();
      pass(random() % 1500 * 1ms);
    }
    pod["metadata"].erase("annotations");
    pass(5s);
    ASSERT_TRUE(is("Ready"));
    ASSERT_EQ(main()["image"], normalize_image(pod["spec"]["containers"][0]["image"].string_or()));
    const int settled = writes;
    node.reset();
    pass(1min);
    ASSERT_EQ(writes, settled);
  }
}

TEST(Images, names_are_completed_as_containerd_does) {
  for (const auto& [written, reported] : std::map<std::string, std::string>{
           {"index", "docker.io/library/index:latest"},
           {"docker.io/index:2", "docker.io/library/index:2"},
           {"index.docker.io/team/index:2", "docker.io/team/index:2"},
           {"team/index:2", "docker.io/team/index:2"},
           {"example.com/index:2", "example.com/index:2"},
           {"localhost/index", "localhost/index:latest"},
           {"registry:5000/a/b", "registry:5000/a/b:latest"},
           {"index:2@sha256:ab", "docker.io/library/index@sha256:ab"},
       }) {
    EXPECT_EQ(normalize_image(written), reported);
  }
  EXPECT_THAT(image_id("index:2"),
              testing::MatchesRegex("docker.io/library/index@sha256:[0-9a-f]{64}"));
}

TEST(AddressPool, skips_what_is_reserved_and_does_not_soon_reuse_what_is_released) {
  AddressPool pool;
  pool.reserve("198.18.0.2");
  pool.release(pool.take());
  EXPECT_EQ(pool.take(), "198.18.0.3");
}

}  // namespace
}  // namespace keelson::sandbox
