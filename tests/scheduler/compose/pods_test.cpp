#include "project.h"

namespace keelson::scheduler {
namespace {

using test::error_text;
using test::eventually;
using test::must;
using testing::HasSubstr;

class ComposePods : public test::ComposeProject {
 protected:
  [[nodiscard]] static std::string pod(const std::string& name, const std::string& spec) {
    return "---\n{apiVersion: v1, kind: Pod, metadata: {name: " + name +
           "}, spec: {terminationGracePeriodSeconds: 0, " + spec + "}}\n";
  }
};

TEST_F(ComposePods, arguments_expand_as_on_kubernetes_and_logs_follow_with_and_without_a_tty) {
  create_project();
  const std::string container = R"(name: app, image: IMAGE, env: [{name: A, value: x}],
      command: [sh, -c, 'echo "$@"; sleep 1; echo late >&2; exit 3', sh], args: ['$(A)', '${A}', '$$(A)', '$(B)'])";
  apply(pod("plain", "restartPolicy: Never, containers: [{" + container + "}]") +
        pod("tty", "restartPolicy: Never, containers: [{tty: true, " + container + "}]"));
  EXPECT_EQ(log_of("tty", {.follow = true}), "x ${A} $(A) $(B)\r\nlate\r\n");
  EXPECT_EQ(log_of("plain", {.follow = true}), "x ${A} $(A) $(B)\nlate\n");
  EXPECT_EQ(log_of("plain", {.tail_lines = 1}), "late\n");

  ASSERT_TRUE(
      eventually([&] { return must(docker().pods().get("plain")).status.phase == "Failed"; }));
  EXPECT_EQ(must(docker().pods().get("plain")).status.containers.at(0).terminated->exit_code, 3);
  std::string told;
  EXPECT_TRUE(eventually([&] {
    told.clear();
    for (const Event& event : must(docker().events({project, "plain"})))
      told += event.type + "/" + event.reason + " ";
    return told == "Normal/Created Normal/Started Warning/Exited ";
  })) << told;
}

TEST_F(ComposePods, containers_start_in_turn_and_share_volumes_and_a_network) {
  create_project();
  const std::string long_path = std::string(120, 'd') + "/run.sh";
  const auto manifest = [&](const std::string& word) {
    return R"({apiVersion: v1, kind: ConfigMap, metadata: {name: files}, data: {a: 'echo ran'}, binaryData: {b: AAE=}}
)" + pod("trio", R"(
      initContainers:
        [{name: one, image: IMAGE, command: [sh, -c, 'sleep 0.5; echo one >>/w/index.html'],
          securityContext: {runAsUser: 1000, readOnlyRootFilesystem: true},
          volumeMounts: [{name: work, mountPath: /w}]},
         {name: two, image: IMAGE, command: [sh, -c, 'echo )" +
                     word + R"( >>/w/index.html'],
          volumeMounts: [{name: work, mountPath: /w}]}],
      containers:
        [{name: server, image: IMAGE, command: [httpd, -f, -h, /w],
          readinessProbe: {tcpSocket: {port: 80}, periodSeconds: 1, timeoutSeconds: 9},
          volumeMounts: [{name: work, mountPath: /w}]},
         {name: side, image: IMAGE,
          volumeMounts: [{name: files, mountPath: /f}, {name: files, mountPath: /etc/b, subPath: b},
                         {name: memory, mountPath: /m}]}],
      volumes: [{name: work, emptyDir: {}}, {name: memory, emptyDir: {medium: Memory}},
                {name: files, configMap: {name: files, items: [{key: b, path: b},
                   {key: a, mode: 0755, path: )" +
                     long_path + "}]}}]");
  };
  apply("---\n" + manifest("two"));
  must(docker().pods().wait_until_ready("trio", {.timeout = std::chrono::minutes(1)}));
  EXPECT_EQ(shell("trio.side-1",
                  "wget -qO- 127.0.0.1; /f/" + long_path + "; xxd -p /etc/b; stat -fc%T /m"),
            "one\ntwo\nran\n0001\ntmpfs\n");

  EXPECT_EQ(apply("---\n" + manifest("two")), "unchanged unchanged");
  EXPECT_EQ(apply("---\n" + manifest("again")), "unchanged configured");
  must(docker().pods().wait_until_ready("trio", {.timeout = std::chrono::minutes(1)}));
  EXPECT_EQ(shell("trio.side-1", "wget -qO- 127.0.0.1"), "one\nagain\n");

  must(docker().namespaces().remove(project));
  EXPECT_EQ(containers(), "");
  EXPECT_EQ(test::backends().docker({"volume", "ls", "-qf", "name=" + project}), "");
}

TEST_F(ComposePods, mounts_that_overlap_share_their_files_and_a_new_sub_path_hides_none) {
  create_project();
  const auto manifest = [](const std::string& deep) {
    return pod("app", R"(containers: [
        {name: reader, image: IMAGE, volumeMounts: [{name: kept, mountPath: /k, readOnly: true},
                                                    {name: work, mountPath: /w, readOnly: true}]},
        {name: writer, image: IMAGE, volumeMounts: [
           {name: kept, mountPath: /x, subPath: x}, {name: work, mountPath: /z, subPath: z},
           {name: kept, mountPath: /y, subPath: )" +
                          deep + R"(}]}],
        volumes: [{name: kept, persistentVolumeClaim: {claimName: kept}},
                  {name: work, emptyDir: {}}])");
  };
  apply(manifest("x/y"));
  EXPECT_EQ(shell("app.writer-1", "echo 1 >/x/a; echo 2 >/y/b; echo 3 >/z/c; cat /x/y/b"), "2\n");
  EXPECT_EQ(shell("app-1", "cat /k/x/a /k/x/y/b /w/z/c; touch /k/x/no || touch /k/no || echo shut"),
            "1\n2\n3\nshut\n");
  EXPECT_EQ(apply(manifest("x/y")), "unchanged");

  const std::string before = containers("ID");
  EXPECT_THAT(error_text(try_apply(manifest("other"))), HasSubstr("would hide"));
  EXPECT_EQ(containers("ID"), before);
  must(docker().pods().remove("app"));
  apply(manifest("x/y"));
  EXPECT_EQ(shell("app-1", "cat /k/x/y/b; ls /w/z"), "2\n");

  const auto user = [](const std::string& name, const std::string& part) {
    return pod(name,
               "volumes: [{name: v, persistentVolumeClaim: {claimName: split}}], containers: "
               "[{name: c, image: IMAGE, volumeMounts: [{name: v, mountPath: /v" +
                   part + "}]}]");
  };
  apply(user("part", ", subPath: x"));
  EXPECT_THAT(error_text(try_apply(user("whole", ""))), HasSubstr("would lack"));
}

TEST_F(ComposePods, a_container_is_restarted_only_once_it_has_started_and_then_fails_to_live) {
  create_project();
  apply(pod("app", R"(containers: [{name: app, image: IMAGE,
      startupProbe: {exec: {command: [test, -e, /started]}, periodSeconds: 1, failureThreshold: 99},
      livenessProbe: {exec: {command: [test, -e, "/it's $alive"]}, periodSeconds: 1,
                      timeoutSeconds: 9, failureThreshold: 2}}])"));
  const auto status = [&] { return must(docker().pods().get("app")).status.containers.at(0); };
  const auto await_checks = [&] {
    const auto ticks = [&] {
      // The file is empty for a moment each time that it is written.
      return std::stoi(shell("app-1", "until grep . /dev/shm/.keelson-probes; do sleep 0.1; done"));
    };
    const int wanted = ticks() + 4;
    return eventually([&] { return status().restart_count > 0 || ticks() >= wanted; });
  };
  EXPECT_TRUE(await_checks());
  EXPECT_FALSE(status().ready);
  shell("app-1", R"(touch "/it's \$alive" /started)");
  EXPECT_TRUE(await_checks());
  EXPECT_TRUE(status().ready);
  EXPECT_EQ(status().restart_count, 0);

  shell("app-1", "rm /it*");
  EXPECT_TRUE(eventually([&] { return status().restart_count > 0; }));
}

TEST_F(ComposePods, a_failed_init_container_is_reported_and_keeps_its_log) {
  create_project();
  EXPECT_THAT(error_text(try_apply(pod("stuck", R"(containers: [{name: app, image: IMAGE}],
      initContainers: [{name: first, image: IMAGE, command: [sh, -c, 'echo why; exit 7']}])"))),
              HasSubstr("\"first\" exited with status 7"));
  EXPECT_EQ(log_of("stuck", {.container = "first"}), "why\n");
  EXPECT_TRUE(
      eventually([&] { return must(docker().pods().get("stuck")).status.phase == "Failed"; }));
}

TEST_F(ComposePods, a_name_with_a_slash_or_a_question_mark_reaches_nothing_else) {
  create_project();
  apply(pod("app", "containers: [{name: app, image: IMAGE}]"));
  for (const std::string name : {"app/json", "app?force=1", "../containers/app", "app#"}) {
    EXPECT_TRUE(failed_with(docker().pods().remove(name), Code::not_found)) << name;
    EXPECT_TRUE(failed_with(docker().namespaces().remove(project + "/" + name), Code::not_found));
    EXPECT_TRUE(failed_with(docker().configs().create({{.name = name}}), Code::invalid)) << name;
  }
  EXPECT_EQ(containers("State"), "running");
}

TEST_F(ComposePods, a_watch_outlasts_a_restart_of_the_engine) {
  create_project();
  apply(pod("app", "containers: [{name: app, image: IMAGE}]"));
  auto watch = must(docker().pods().watch());
  const auto next = [&] { return watch.next({}, std::chrono::minutes(1)).value(); };
  EXPECT_EQ(next().type, Change::added);
  test::backends().stop_docker();
  const auto outage = next();
  test::backends().start_docker();
  EXPECT_EQ(outage.type, Change::error);

  must(docker().pods().remove("app"));
  auto event = next();
  while (event.type == Change::error || event.type == Change::modified) event = next();
  EXPECT_EQ(event.type, Change::deleted);
  EXPECT_EQ(event.object.metadata.name, "app");
}

// In place of ssh, a program that makes the forwarded socket appear.
TEST_F(ComposePods, an_ssh_address_is_reached_through_a_forwarded_socket) {
  const std::string folder = test::backends().folder() + "/ssh";
  std::filesystem::create_directories(folder);
  must(write_file(folder + "/ssh", R"sh(#!/bin/sh
while [ "$1" != -L ]; do shift; done
[ "$4" = near.test ] || { echo "no route to $4" >&2; exit 255; }
ln -s "${2#*:}" "${2%%:*}" && exec sleep 600
)sh",
                  0755));
  const char* path = std::getenv("PATH");
  const std::string usual = path != nullptr ? path : "";
  ::setenv("PATH", (folder + ":" + usual).c_str(), 1);
  const auto version_at = [](const std::string& host) {
    const std::string socket = test::backends().docker_host().substr(std::string("unix://").size());
    return must(Scheduler::open("docker_compose", {.server = "ssh://" + host + socket})).version();
  };
  const bool replaced = find_program("ssh") == folder + "/ssh";
  if (replaced) {
    EXPECT_EQ(version_at("near.test").value_or(""), must(docker().version()));
    EXPECT_THAT(error_text(version_at("far.test")), HasSubstr("no route to far.test"));
  }
  ::setenv("PATH", usual.c_str(), 1);
  EXPECT_TRUE(replaced) << "the temporary folder allows no programs";
}

}  // namespace
}  // namespace keelson::scheduler
