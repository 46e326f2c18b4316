#include <keelson/core/text.h>
#include <keelson/core/yaml.h>

#include "everywhere.h"

namespace keelson::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const bool configured = use_cluster(sandbox::ClusterOptions::complete(1));

class BackendCommands : public Everywhere {
 protected:
  // Simulated nodes run no containers, so this is for the other two.
  void expect_it_serves(const std::string& backend) const {
    EXPECT_TRUE(eventually([&] {
      return testing::Value(keelson({"logs", "deploy/hello", backend}),
                            HasSubstr("Good morning\n"));
    }));
    EXPECT_THAT(keelson({"events", "--for=deploy/hello", backend}), HasSubstr("Started"));
    const Json pod = must(Json::parse(keelson(
        {"get", "pods", "--field-selector=status.phase=Running", "-ojson", backend})))["items"][0];
    const Json& port = pod["spec"]["containers"][0]["ports"][0]["hostPort"];
    const std::string address =
        port.is_null() ? std::string(pod["status"]["podIP"].string_or()) + ":8080"
                       : std::string(pod["status"]["hostIP"].string_or()) + ":" + port.dump();
    EXPECT_EQ(backends().fetch(address), "<h1>One manifest</h1>\n");
  }
};

TEST_F(BackendCommands, one_manifest_runs_on_every_backend) {
  on_each({"k3s", "nomad", "docker_compose"}, [&](const std::string& backend) {
    const Output applied = run({"apply", "-f", example, "--wait", backend});
    ASSERT_TRUE(applied.status.ok()) << applied.err;
    EXPECT_THAT(applied.out,
                AllOf(HasSubstr("deployment.apps/hello created"),
                      HasSubstr("service/hello created"), HasSubstr("configmap/hello created")));
    EXPECT_EQ(applied.err, "deployment.apps/hello is ready\n");
    EXPECT_THAT(keelson({"get", "deploy,svc,cm", backend}),
                AllOf(ContainsRegex("deployment.apps/hello +2/2 +2 +2 "),
                      ContainsRegex("service/hello +ClusterIP .*8080/TCP"),
                      ContainsRegex("configmap/hello +2 ")));
    EXPECT_THAT(keelson({"describe", "nodes", backend}),
                AllOf(ContainsRegex(ns + " +hello[^ ]* +50m .* 16Mi .* 32Mi"), HasSubstr("Total")));
    EXPECT_THAT(keelson({"apply", "-f", example, backend}),
                Not(ContainsRegex("created|configured")));
    if (backend != "--backend=k3s") expect_it_serves(backend);

    EXPECT_EQ(split(trim(keelson({"delete", "-f", example, backend})), '\n').size(), 3U);
    EXPECT_EQ(keelson({"get", "-f", example, "--ignore-not-found", backend}), "");
  });
}

TEST_F(BackendCommands, a_dry_run_shows_what_the_backend_would_get_and_a_refusal_changes_nothing) {
  const auto shown = [&](const char* backend) {
    return must(parse_yaml(keelson({"apply", "-f", example, "--dry-run", "--backend", backend})))
        .at(1);
  };
  EXPECT_EQ(shown("nomad").get("TaskGroups")[0]["Count"], 2);
  EXPECT_EQ(shown("docker_compose").get("containers")[1]["Name"], ns + "-hello-2");

  std::string paused = must(read_file(example));
  paused.insert(paused.find("replicas:"), "paused: true\n  ");
  on_each({"nomad", "docker_compose"}, [&](const std::string& backend) {
    EXPECT_THAT(refusal({"apply", "-f-", backend}, paused),
                HasSubstr(backend.substr(10) + " does not support spec.paused of a Deployment"));
    EXPECT_THAT(refusal({"apply", "-f-", backend},
                        must(read_file(example)) +
                            "---\n{apiVersion: v1, kind: Secret, metadata: {name: key}}"),
                HasSubstr("Secret"));
    EXPECT_EQ(keelson({"get", "all,cm", "-oname", backend}), "");
  });
}

TEST_F(BackendCommands, waiting_fails_for_what_never_gets_ready) {
  const std::string pod = R"({apiVersion: v1, kind: Pod, metadata: {name: never}, spec: {
      terminationGracePeriodSeconds: 0, containers: [{name: app, image: 'busybox:1.37',
      ports: [{containerPort: 81}], readinessProbe: {tcpSocket: {port: 81}}, )";
  EXPECT_THAT(refusal({"apply", "-f-", "--wait", "--timeout=1s"}, pod + "}], nodeName: nowhere}}"),
              HasSubstr("never"));
  on_each({"nomad", "docker_compose"}, [&](const std::string& backend) {
    // Nomad heeds no probe of a lone pod, so there it must never run at all.
    const std::string program = backend == "--backend=nomad" ? "/missing" : "/bin/false";
    EXPECT_THAT(refusal({"apply", "-f-", "--wait", backend},
                        pod + "command: [" + program + "]}], restartPolicy: Never}}"),
                HasSubstr("failed"));
  });
}

TEST_F(BackendCommands, a_nomad_job_file_applies_and_its_name_may_hold_anything) {
  const std::string job = R"(job "reports/daily?x" {
  group "main" {
    count = 0
    task "run" {
      driver = "docker"
      config { image = "busybox:1.37" }
    }
  }
})";
  const std::string log = backends().folder() + "/" + ns + ".log";
  EXPECT_EQ(keelson({"apply", "-f-", "--backend=nomad"}, job),
            "deployment.apps/reports/daily?x created\n");
  const Process watcher = must(Process::start(
      command({"get", "deploy", "-w", "--output-watch-events", "--backend=nomad"}), log));
  const auto shows = [&](const char* pattern) {
    return eventually([&] { return testing::Value(must(read_file(log)), ContainsRegex(pattern)); });
  };
  EXPECT_TRUE(shows("ADDED +reports/daily"));
  EXPECT_THAT(backends().nomad({"job", "status", "-namespace", ns}), HasSubstr("reports/daily?x"));
  EXPECT_THAT(keelson({"get", "deploy", "reports/daily?x", "-owide", "--backend=nomad"}),
              HasSubstr("busybox"));
  EXPECT_THAT(keelson({"describe", "deploy/reports/daily?x", "--backend=nomad"}),
              HasSubstr("busybox"));
  keelson({"delete", "-f-", "--backend=nomad"}, job);
  EXPECT_TRUE(shows("DELETED +reports/daily"));
}

TEST_F(BackendCommands, explicit_parameters_replace_the_environments) {
  const std::string file = backends().folder() + "/" + ns + ".token";
  const Words get{
      "get",          "nodes", "--backend=nomad", "--server", backends().nomad_address(),
      "--token-file", file};
  must(write_file(file, backends().nomad_token() + "\r\n"));
  EXPECT_THAT(keelson(get), HasSubstr("Ready"));
  const std::string wrong = "00000000-1111-2222-3333-444444444444";
  must(write_file(file, wrong));
  EXPECT_THAT(refusal(get), AllOf(HasSubstr("token"), Not(HasSubstr(wrong))));
  EXPECT_THAT(
      refusal({"get", "pods", "--backend=docker_compose", "--server=unix://" + file + ".none"}),
      HasSubstr("is the Docker engine running"));
  EXPECT_THAT(refusal({"get", "secrets", "--backend=docker_compose"}), HasSubstr("it has nodes"));
  EXPECT_EQ(run({"get", "pods", "--backend=swarm"}).status.code, 2);
}

}  // namespace
}  // namespace keelson::test
