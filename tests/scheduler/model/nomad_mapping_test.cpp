#include <random>

#include <keelson/core/file.h>

#include "samples.h"
#include "scheduler/nomad/api.h"
#include "scheduler/nomad/edit_job.h"
#include "scheduler/nomad/interpolation.h"
#include "scheduler/nomad/read_job.h"
#include "scheduler/nomad/record.h"
#include "scheduler/nomad/variables.h"

namespace keelson::scheduler::nomad {
namespace {

const Surroundings plain{
    [](const std::string& name) -> Result<Config> { return config_named(name); },
    []() -> Result<std::int64_t> { return 2400; },
    [](const std::string&) -> Result<std::string> { return "private"; }};

TEST(NomadMapping, any_text_comes_back_from_nomads_escapes) {
  std::mt19937 random(8);
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (auto length = random() % 9; length > 0; --length) text += "$$%{}()A\""[random() % 9];
    EXPECT_EQ(expand(from_driver(for_driver(text)), {{"A", "!"}}), text);
    EXPECT_EQ(expand(from_environment(for_environment(text)), {{"A", "!"}}), text);
  }
}

TEST(NomadMapping, cpu_is_in_megahertz_and_memory_in_mebibytes) {
  Workload web = workload_running("web");
  Container& container = web.pod_template.spec.containers[0];
  container.requests = {500, 100'000'000};
  container.limits.memory_bytes = 1 << 30;
  container.ports = {{.container_port = 80, .host_port = 8080, .host_ip = "10.0.0.1"}};
  const Json group = must(new_job(web, plain)).get("TaskGroups")[0];
  EXPECT_EQ(group["Tasks"][0]["Resources"], yaml("{CPU: 1200, MemoryMB: 96}"));
  EXPECT_EQ(group["Tasks"][0]["Config"]["memory_hard_limit"], 1024);
  EXPECT_EQ(group["Networks"][0]["ReservedPorts"],
            yaml("[{Label: port_80, Value: 8080, To: 80, HostNetwork: private}]"));
}

TEST(NomadMapping, what_has_no_equivalent_is_refused_by_its_field) {
  using Ask = std::function<void(PodSpec&, Container&)>;
  for (const auto& [ask, field] : std::initializer_list<std::pair<Ask, const char*>>{
           {[](PodSpec& p, Container&) { p.active_deadline = 1s; }, "spec.activeDeadlineSeconds"},
           {[](PodSpec& p, Container&) { p.priority_class_name = "a"; }, "spec.priorityClassName"},
           {[](PodSpec& p, Container&) { p.priority = 1000; }, "spec.priority"},
           {[](PodSpec&, Container& c) { c.volume_mounts = {{.sub_path_expr = "a"}}; },
            "subPathExpr"},
           {[](PodSpec&, Container& c) {
              c.volume_mounts = {{"claim", "/a", true}, {"claim", "/b", false, "x"}};
            },
            "readOnly"},
           {[](PodSpec&, Container& c) { c.env = {{.secret = KeyReference{}}}; }, "secretKeyRef"},
           {[](PodSpec&, Container& c) { c.env = {{.field = "spec.serviceAccountName"}}; },
            "fieldRef"},
           {[](PodSpec&, Container& c) { c.limits.other["example.com/gpu"] = "1"; },
            "example.com/gpu"},
           {[](PodSpec&, Container& c) { c.liveness_probe = {.command = {"true"}}; },
            "livenessProbe.exec"}}) {
    Workload web = workload_running("web");
    ask(web.pod_template.spec, web.pod_template.spec.containers[0]);
    EXPECT_THAT(said(new_job(web, plain)), AllOf(HasSubstr("nomad does not support"),
                                                 HasSubstr(field), HasSubstr("of a Deployment")));
  }
}

TEST(NomadMapping, a_changed_argument_leaves_the_jobs_own_references_as_they_were) {
  const Json live = yaml(R"x(
    ID: api
    TaskGroups:
      - Name: api
        Count: 1
        Tasks:
          - Name: api
            Driver: docker
            Env: {URL: "${HOST}/a"}
            Config:
              image: api
              args: ["${DB}", '${env["a b"]}', "$${PLAIN}", "$(PLAIN)", "${DB} one"]
  )x");
  const Workload current = read_job(live);
  Workload wanted = current;
  Container& container = wanted.pod_template.spec.containers.at(0);
  container.args.back() = "$(DB) $(PLAIN) two";
  container.env.at(0).value = "$(HOST)/b";
  const Json task = must(edit_job(live, current, wanted, plain)).get("TaskGroups")[0]["Tasks"][0];
  EXPECT_EQ(task["Config"]["args"],
            yaml(R"x(["${DB}", '${env["a b"]}', "$${PLAIN}", "$(PLAIN)", "${DB} $(PLAIN) two"])x"));
  EXPECT_EQ(task["Env"]["URL"], "${HOST}/b");
}

TEST(NomadMapping, asking_for_no_replicas_does_not_start_a_stopped_job) {
  Workload web = workload_running("web");
  web.replicas = 3;
  Json live = must(new_job(web, plain));
  live["Stop"] = true;
  Workload current = read_job(live);
  current.replicas = web.replicas = 0;
  EXPECT_EQ(must(edit_job(live, current, web, plain)).get("Stop"), true);
  web.replicas = 2;
  const Json started = must(edit_job(live, current, web, plain));
  EXPECT_EQ(started["Stop"], false);
  EXPECT_EQ(started["TaskGroups"][0]["Count"], 2);
}

TEST(NomadMapping, records_of_format_1_can_be_read) {
  const Json sample = yaml(must(read_file("tests/scheduler/model/data/nomad-format-1.json")));
  const Workload workload = read_job(sample["job"]);
  EXPECT_EQ(workload.kind, Kind::replica_set);
  EXPECT_EQ(workload.metadata.annotations, (StringMap{{"note", "kept"}}));
  EXPECT_EQ(workload.pod_template.spec.containers.at(0).env.at(0).config->key, "value");
  EXPECT_EQ(workload.pod_template.spec.containers.at(0).image, "changed-by-hand:2");
  const Config config = config_of(sample["variable"]);
  EXPECT_EQ(config.metadata.name, "web.settings");
  EXPECT_EQ(config.metadata.labels.at("app"), "web");
  EXPECT_EQ(config.binary_data.at("blob"), std::string("\0\xff", 2));
}

TEST(NomadMapping, a_record_of_a_later_format_is_never_overwritten) {
  const Workload web = workload_running("web");
  Json job = must(new_job(web, plain));
  job["Meta"][record_key] = R"({"format": 2})";
  EXPECT_THAT(said(edit_job(job, read_job(job), web, plain)), HasSubstr("later Keelson"));
}

TEST(NomadMapping, a_conflict_does_not_repeat_the_variable_that_was_in_the_way) {
  const Error error = error_of(409, R"({"Items": {"password": "hunter2"}})");
  EXPECT_EQ(error.code, Code::conflict);
  EXPECT_THAT(error.text(), Not(HasSubstr("hunter2")));
  EXPECT_EQ(error_of(500, "Enforcing job modify index 3: job exists with conflicting").code,
            Code::conflict);
  EXPECT_EQ(error_of(500, "No cluster leader").code, Code::unavailable);
}

}  // namespace
}  // namespace keelson::scheduler::nomad
