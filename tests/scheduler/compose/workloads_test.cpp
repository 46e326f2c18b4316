#include <future>

#include "project.h"

namespace keelson::scheduler {
namespace {

using test::error_text;
using test::eventually;
using test::must;
using testing::HasSubstr;

class ComposeWorkloads : public test::ComposeProject {
 protected:
  [[nodiscard]] static std::string site(const std::string& text, int replicas = 1) {
    return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: page}, data: {index.html: " +
           text + "}}\n" +
           "---\n{apiVersion: v1, kind: Service, metadata: {name: front}, "
           "spec: {selector: {app: web}, ports: [{port: 80}]}}\n" +
           workload("Deployment", "replicas: " + std::to_string(replicas), R"(
      containers: [{name: app, image: IMAGE, command: [sh, -c, 'echo serving; exec httpd -f -h /www'],
                    volumeMounts: [{name: page, mountPath: /www}]}],
      volumes: [{name: page, configMap: {name: page}}])");
  }
  [[nodiscard]] std::string fetch_by_name(const std::string& name) const {
    const std::string pod = must(docker().pods().list()).items.at(0).metadata.name;
    return shell(pod, "wget -qO- " + name + " || true");
  }
};

TEST_F(ComposeWorkloads, compose_sees_what_keelson_made_and_takes_it_down) {
  create_project();
  EXPECT_EQ(apply(site("hello", 2)), "created created created");
  EXPECT_TRUE(eventually([&] { return fetch_by_name("front." + project + ".svc") == "hello"; }));
  EXPECT_EQ(compose({"ps", "--format={{.Service}} {{.Name}} {{.State}}"}),
            "web " + project + "-web-1 running\nweb " + project + "-web-2 running\n");
  EXPECT_THAT(compose({"logs"}), testing::ContainsRegex("web-2 +\\| serving"));
  EXPECT_THAT(test::backends().compose({"ls"}), HasSubstr(project));
  const std::string published(trim(compose({"port", "web", "80"})));
  EXPECT_EQ(test::backends().fetch(published), "hello");

  const std::string ids = containers("ID");
  EXPECT_EQ(apply(site("hello", 2)), "unchanged unchanged unchanged");
  EXPECT_EQ(containers("ID"), ids);

  compose({"down"});
  EXPECT_EQ(containers(), "");
  EXPECT_TRUE(failed_with(docker().deployments().get("web"), Code::not_found));
  EXPECT_TRUE(failed_with(docker().configs().get("page"), Code::not_found));
  EXPECT_TRUE(failed_with(docker().namespaces().get(project), Code::not_found));
}

TEST_F(ComposeWorkloads, a_changed_config_or_service_reaches_the_pods) {
  create_project();
  apply(site("hello"));
  test::backends().docker({"update", "--pids-limit=77", project + "-web-1"});
  Config page = must(docker().configs().get("page"));
  page.data["index.html"] = "bye";
  must(docker().configs().update(page));
  EXPECT_TRUE(eventually([&] { return fetch_by_name("front") == "bye"; }));
  EXPECT_EQ(inspect("web-2")["HostConfig"]["PidsLimit"], 77);

  must(docker().services().remove("front"));
  const Json pod = inspect("web-1");
  EXPECT_THAT(pod["NetworkSettings"]["Networks"].dump(), testing::Not(HasSubstr("front")));
  EXPECT_TRUE(pod["HostConfig"]["PortBindings"].empty());
}

TEST_F(ComposeWorkloads, a_release_that_never_gets_ready_leaves_the_old_one_serving) {
  create_project();
  const auto release = [](const std::string& version, const std::string& probe, int deadline) {
    return workload(
        "Deployment", "replicas: 2, progressDeadlineSeconds: " + std::to_string(deadline),
        "containers: [{name: app, image: IMAGE, env: [{name: V, value: " + version +
            "}], readinessProbe: {periodSeconds: 1, timeoutSeconds: 9, exec: {command: ['" + probe +
            "']}}}]");
  };
  apply(release("a", "true", 60));
  must(docker().deployments().wait_until_ready("web", {.timeout = std::chrono::minutes(1)}));
  EXPECT_THAT(error_text(try_apply(release("b", "false", 2))), HasSubstr("old ones stay"));
  const Workload::Status stuck = must(docker().deployments().get("web")).status;
  EXPECT_EQ(std::tuple(stuck.replicas, stuck.ready, stuck.updated), std::tuple(3, 2, 1));

  apply(release("c", "true", 60));
  const Workload::Status done = must(docker().deployments().get("web")).status;
  EXPECT_EQ(std::tuple(done.replicas, done.ready, done.updated), std::tuple(2, 2, 2));
}

TEST_F(ComposeWorkloads, a_write_that_is_cut_short_anywhere_is_finished_by_the_next) {
  create_project();
  apply(site("v0"));
  int cuts = 0;
  for (std::chrono::milliseconds limit(40); limit.count() < 1500; limit *= 3) {
    const std::string text = "v" + std::to_string(limit.count());
    cuts += try_apply(site(text), {.timeout = limit}) ? 0 : 1;
    // The engine may still be at work on the request that was cut.
    ASSERT_TRUE(eventually([&] {
      const auto written = try_apply(site(text));
      return written && written->at(1).outcome == Outcome::unchanged &&
             containers("State") == "running";
    }));
    EXPECT_TRUE(eventually([&] { return fetch_by_name("front") == text; }));
  }
  EXPECT_GT(cuts, 0);
}

TEST_F(ComposeWorkloads, each_replica_of_a_stateful_set_keeps_its_volume) {
  create_project();
  const auto set = [](int replicas) {
    return workload(
        "StatefulSet",
        "replicas: " + std::to_string(replicas) +
            ", serviceName: web, volumeClaimTemplates: [{metadata: {name: data}}]",
        "containers: [{name: app, image: IMAGE, volumeMounts: [{name: data, mountPath: /data}]}]");
  };
  apply(set(2));
  shell("web-2", "hostname >/data/owner");
  apply(set(0));
  EXPECT_EQ(containers(), "");
  EXPECT_EQ(must(docker().stateful_sets().get("web")).replicas, 0);
  apply(set(2));
  EXPECT_EQ(shell("web-1", "ls /data") + shell("web-2", "cat /data/owner"), "web-2\n");
}

TEST_F(ComposeWorkloads, a_refusal_comes_before_any_change) {
  create_project();
  const std::string config = "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}\n";
  for (const auto& [more, container, named] : std::vector<std::array<std::string, 3>>{
           {"replicas: 2", "ports: [{containerPort: 80, hostPort: 8080}]", "hostPort"},
           {"paused: true", "", "spec.paused"},
           {"replicas: 1", "envFrom: [{configMapRef: {name: lost}}]", "lost"}}) {
    const std::string pod = "containers: [{name: app, image: IMAGE, " + container + "}]";
    EXPECT_THAT(error_text(try_apply(config + workload("Deployment", more, pod))),
                HasSubstr(named));
  }
  EXPECT_EQ(containers(), "");
  EXPECT_EQ(test::backends().docker({"volume", "ls", "-qf", "name=" + project}), "");
}

TEST_F(ComposeWorkloads, of_writers_who_read_one_version_only_one_succeeds) {
  create_project();
  const Config read = must(docker().configs().create({{.name = "count"}, {{"by", "nobody"}}}));
  std::vector<std::future<Result<Config>>> writers;
  for (int i = 0; i < 6; ++i) {
    Config mine = read;
    mine.data["by"] = std::to_string(i);
    writers.push_back(
        std::async(std::launch::async, [this, mine] { return docker().configs().update(mine); }));
  }
  std::string winners;
  for (std::size_t i = 0; i < writers.size(); ++i) {
    const Result<Config> result = writers[i].get();
    EXPECT_TRUE(result || failed_with(result, Code::conflict)) << error_text(result);
    if (result) winners += std::to_string(i);
  }
  EXPECT_EQ(must(docker().configs().get("count")).data.at("by"), winners);
}

TEST_F(ComposeWorkloads, a_record_that_a_stopping_engine_left_blank_blocks_no_write) {
  create_project();
  const auto volumes = [&] {
    return test::backends().docker({"volume", "ls", "-qf", "name=" + project});
  };
  Config config = must(docker().configs().create({{.name = "page"}, {{"text", "old"}}}));
  const std::string first = volumes();
  const std::string series = first.substr(0, first.rfind('.') + 1);
  for (const char* serial : {"2", "3"})
    test::backends().docker({"volume", "create", series + serial});

  config.data["text"] = "new";
  must(docker().configs().update(config));
  EXPECT_EQ(must(docker().configs().get("page")).data.at("text"), "new");
  EXPECT_EQ(volumes(), series + "4\n");
}

}  // namespace
}  // namespace keelson::scheduler
