// What only Nomad has: its own jobs, files and command line.
#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>

#include <keelson/core/file.h>
#include <keelson/net/http.h>
#include <keelson/scheduler/manifest.h>

#include "scheduler/backends/backends.h"
#include "sites.h"
#include "support/tcp_server.h"

namespace keelson::scheduler {
namespace {

class OnNomad : public test::RootTest {
 protected:
  void SetUp() override {
    RootTest::SetUp();
    if (!IsSkipped() && !HasFailure()) site_.emplace("nomad");
  }

  [[nodiscard]] const Site& site() const { return *site_; }
  [[nodiscard]] const Scheduler& scheduler() const { return site_->scheduler; }

  /// `nomad GROUP VERB -namespace=NS REST...`
  std::string nomad(std::vector<std::string> words, std::string input = {}) const {
    words.insert(words.begin() + 2, "-namespace=" + site().settings.ns);
    return test::backends().nomad(std::move(words), std::move(input));
  }

  [[nodiscard]] Json job(const std::string& name) const {
    return yaml(nomad({"job", "inspect", name}))["Job"];
  }

  [[nodiscard]] std::string allocation_of_pod(const std::string& name) const {
    return must(scheduler().pods().get(name))
        .metadata.annotations.at("nomad.keelson.dev/allocation");
  }

  static std::string native_file() {
    return must(read_file("tests/scheduler/model/data/native.nomad"));
  }

  void run_natively(const std::string& file) const { nomad({"job", "run", "-detach", "-"}, file); }

  [[nodiscard]] std::vector<Pod> running_pods() const {
    std::vector<Pod> pods =
        must(scheduler().pods().list({.field_selector = "status.phase=Running"})).items;
    std::erase_if(pods, [](const Pod& pod) { return pod.metadata.deleted.has_value(); });
    return pods;
  }

 private:
  std::optional<Site> site_;
};

TEST_F(OnNomad, its_own_tools_see_what_keelson_made_and_a_purge_is_told_once) {
  must(scheduler().apply(
      must(scheduler().parse(must(read_file("tests/scheduler/model/data/shop.yaml"))))));
  site().await("shop");
  EXPECT_THAT(nomad({"job", "status", "shop"}), testing::ContainsRegex("Status += running"));
  EXPECT_THAT(nomad({"var", "get", "-item=greeting", "shop"}), HasSubstr("hello"));
  Json found;
  ASSERT_TRUE(eventually(
      [&] { return (found = yaml(nomad({"service", "info", "-json", "shop"}))).size() == 2; }));
  const std::string url =
      "http://" + std::string(found[0]["Address"].string_or()) + ":" + found[0]["Port"].dump();
  must(test::backends().network().run([&]() -> Result<> {
    EXPECT_EQ(KEELSON_TRY(run_process({"busybox", {"wget", "-Y", "off", "-qO-", url}})).out,
              "{{ page }}");
    return {};
  }));

  auto jobs = must(scheduler().deployments().watch());
  auto pods = must(scheduler().pods().watch());
  nomad({"job", "stop", "-purge", "-detach", "shop"});
  const auto deletions_until = [](auto& watch, std::string_view mark) {
    std::vector<std::string> deletions;
    for (std::string event; event.find(mark) == std::string::npos && event != "nothing";) {
      event = next_of(watch);
      if (event.starts_with("DELETED")) deletions.push_back(event);
    }
    return deletions;
  };
  EXPECT_THAT(deletions_until(jobs, "DELETED"), ElementsAre("DELETED shop"));
  const std::vector<std::string> first = deletions_until(pods, "DELETED");
  ASSERT_THAT(first, ElementsAre(HasSubstr("DELETED shop")));
  EXPECT_THAT(deletions_until(pods, "DELETED"),
              ElementsAre(testing::AllOf(HasSubstr("DELETED shop"), testing::Ne(first[0]))));

  // Its successor shows that nothing more is to come of it.
  ASSERT_TRUE(eventually(
      [&] { return test::backends().docker({"ps", "--filter=name=web-", "--quiet"}).empty(); }));
  must(scheduler().deployments().create(workload_running("successor")));
  EXPECT_THAT(deletions_until(jobs, "successor"), testing::IsEmpty());
  EXPECT_THAT(deletions_until(pods, "successor"), testing::IsEmpty());
}

TEST_F(OnNomad, a_job_with_several_groups_is_read_and_keeps_what_the_model_lacks) {
  run_natively(native_file());
  Workload native = site().await("native");
  EXPECT_EQ(native.replicas, 2);
  EXPECT_EQ(native.metadata.labels, (StringMap{{"team", "shop"}}));
  auto& containers = native.pod_template.spec.containers;
  ASSERT_EQ(containers.size(), 2);
  EXPECT_EQ(containers[0].name, "front.web");
  EXPECT_THAT(containers[0].args,
              ElementsAre("sh", "-c", "echo $0 $(NOMAD_GROUP_NAME) $MOOD; sleep 9999", "one"));
  EXPECT_THAT(containers[1].command, ElementsAre("/bin/db"));
  const Pod pod = running_pods().at(0);
  EXPECT_EQ(pod.spec.containers.at(0).ports.at(0).container_port, 8080);
  EXPECT_GT(pod.spec.containers.at(0).ports.at(0).host_port, 0);
  const Pod whole = must(scheduler().pods().get(pod.metadata.name));
  EXPECT_EQ(whole.spec.containers.at(0).image, test::busybox_image);

  const auto services = must(scheduler().services().list());
  ASSERT_THAT(names_in(services), ElementsAre("back", "front"));
  EXPECT_EQ(services.items[0].metadata.annotations.at("nomad.keelson.dev/provider"), "consul");
  EXPECT_EQ(services.items[1].ports.at(0).port, 8080);
  EXPECT_TRUE(std::ranges::includes(pod.metadata.labels, services.items[1].selector));

  native.metadata.resource_version.clear();
  const Json before = job("native");
  must(scheduler().deployments().update(native));
  EXPECT_EQ(job("native").get("Version"), before["Version"]);
  containers[0].args.back() = "two";
  must(scheduler().deployments().update(native));
  Json expected = before["TaskGroups"];
  expected[0]["Tasks"][0]["Config"].erase("command");
  expected[0]["Tasks"][0]["Config"]["args"] =
      yaml(R"([sh, -c, "echo $0 ${NOMAD_GROUP_NAME} $MOOD; sleep 9999", two])");
  EXPECT_EQ(job("native").get("TaskGroups"), expected);
  EXPECT_EQ(job("native").get("Meta"), before["Meta"]);
  site().await("native");
  EXPECT_TRUE(site().comes_to_log("", "two front calm\n"));

  native.replicas = 3;
  EXPECT_THAT(said(scheduler().deployments().update(native)), HasSubstr("several groups"));
  must(scheduler().services().remove("back"));
  EXPECT_THAT(names_in(must(scheduler().services().list())), ElementsAre("front"));
}

TEST_F(OnNomad, a_periodic_job_and_its_launches_are_read_though_their_names_have_slashes) {
  run_natively(R"(job "nightly?" {
    type = "batch"
    periodic { crons = ["0 0 1 1 *"] }
    task "report" {
      driver = "docker"
      config {
        image = "keelson.test/busybox:1"
        args  = ["sh", "-c", "trap 'exit 0' USR1; echo out; echo err >&2; sleep 9999 & wait"]
      }
    }
  })");
  EXPECT_EQ(site().await("nightly?").metadata.annotations.at("nomad.keelson.dev/schedule"),
            "0 0 1 1 *");
  test::backends().nomad({"operator", "api", "-X", "POST",
                          "/v1/job/nightly%3F/periodic/force?namespace=" + site().settings.ns});
  const std::string launch = names_in(must(scheduler().deployments().list())).at(1);
  ASSERT_THAT(launch, testing::StartsWith("nightly?/periodic-"));
  ASSERT_TRUE(site().comes_to_log("", "out\nerr\n"));
  const Metadata pod = must(scheduler().pods().list()).items.at(0).metadata;
  nomad({"alloc", "signal", "-s=SIGUSR1", pod.uid});
  EXPECT_TRUE(eventually(
      [&] { return must(scheduler().pods().get(pod.name)).status.phase == "Succeeded"; }));
  EXPECT_EQ(site().log_of(pod.name, {.follow = true}), "out\nerr\n");
  EXPECT_EQ(site().await(launch).metadata.annotations.at("nomad.keelson.dev/parent"), "nightly?");
  must(scheduler().deployments().remove(launch));
  EXPECT_THAT(names_in(must(scheduler().deployments().list())), ElementsAre("nightly?"));
}

TEST_F(OnNomad, a_job_file_is_applied_as_hcl_or_json_however_it_was_saved) {
  std::string file = native_file();
  file.replace(file.find("count = 2"), 9, "count = 0");
  const auto apply = [&](const std::string& text, const Options& options = {}) {
    return must(scheduler().apply(must(scheduler().parse(text)), options)).at(0).outcome;
  };
  EXPECT_EQ(apply(file, {.dry_run = true}), Outcome::created);
  EXPECT_TRUE(must(scheduler().deployments().list()).items.empty());
  EXPECT_EQ(apply(file), Outcome::created);
  EXPECT_EQ(job("native").get("TaskGroups").size(), 2);
  std::string utf16 = "\xff\xfe";
  for (const char c : file) utf16 += c == '\n' ? std::string("\r\0\n\0", 4) : std::string{c, '\0'};
  EXPECT_EQ(apply(utf16), Outcome::unchanged);
  EXPECT_EQ(apply(nomad({"job", "inspect", "native"})), Outcome::unchanged);
  file.replace(file.find("calm"), 4, "glad");
  EXPECT_EQ(apply(file), Outcome::configured);
  EXPECT_THAT(said(scheduler().parse("job \"a\" {\n  nonsense = 1\n}")), HasSubstr("nonsense"));
}

TEST_F(OnNomad, scaling_and_services_restart_nothing_and_a_changed_config_reaches_the_pods) {
  must(scheduler().configs().create(config_named("words", {}, "first")));
  Workload web = workload_running("web", "echo $value `cat /etc/value`; sleep 9999");
  Container& container = web.pod_template.spec.containers[0];
  container.env_from = {{"", KeyReference{"words"}}};
  container.ports = {{.container_port = 80}};
  container.volume_mounts = {{"words", "/etc/value", true, "value"}};
  web.pod_template.spec.volumes = {{"words", ConfigVolume{"words"}}};
  must(scheduler().deployments().create(web));
  site().await("web");
  const std::string first = running_pods().at(0).metadata.name;

  web.replicas = 2;
  web.metadata.annotations["note"] = "changed";
  must(scheduler().services().create({{.name = "web"}, {{.port = 80}}, {{"app", "web"}}}));
  must(scheduler().deployments().update(web));
  site().await("web");
  EXPECT_EQ(must(scheduler().pods().get(first)).status.phase, "Running");
  must(scheduler().services().get("web"));
  must(scheduler().pods().remove(first));
  EXPECT_TRUE(
      eventually([&] { return !scheduler().pods().get(first) && running_pods().size() == 2; }));

  // What is edited with Nomad's own tools shows, and outlasts the next write.
  Json edited = job("web");
  edited["TaskGroups"][0]["Tasks"][0]["Env"]["BY_HAND"] = "1";
  edited["TaskGroups"][0]["Tasks"][0]["Config"]["pids_limit"] = 50;
  nomad({"job", "run", "-detach", "-json", "-"}, edited.dump());
  EXPECT_EQ(
      must(scheduler().deployments().get("web")).pod_template.spec.containers.at(0).env.at(0).name,
      "BY_HAND");
  EXPECT_THAT(said(scheduler().configs().update(config_named("words", {}, "second"))), "no error");
  site().await("web");
  EXPECT_TRUE(site().comes_to_log("", "second second\n"));
  const Json task = job("web").get("TaskGroups")[0]["Tasks"][0];
  EXPECT_EQ(task["Env"]["BY_HAND"], "1");
  EXPECT_EQ(task["Config"]["pids_limit"], 50);
}

TEST_F(OnNomad, a_port_can_be_renamed_together_with_its_service) {
  const auto apply = [&](const std::string& port, const std::string& target) {
    Workload web = workload_running("web");
    web.replicas = 0;
    web.pod_template.spec.containers[0].ports = {{.name = port, .container_port = 80}};
    const Service service{
        {.name = "web"}, {{.port = 80, .target_port = IntOrString(target)}}, {{"app", "web"}}};
    return said(scheduler().apply({to_manifest(web), to_manifest(service)}));
  };
  EXPECT_EQ(apply("old", "old"), "no error");
  EXPECT_EQ(apply("new", "new"), "no error");
  EXPECT_THAT(apply("other", "typo"), HasSubstr("has no port \"typo\""));
  EXPECT_EQ(job("web").get("TaskGroups")[0]["Services"][0]["PortLabel"], "new");
}

TEST_F(OnNomad, what_cannot_be_placed_pulled_or_kept_alive_says_so) {
  Workload nowhere = workload_running("nowhere");
  nowhere.pod_template.spec.node_selector = {{"rack", "none"}};
  must(scheduler().deployments().create(nowhere));
  EXPECT_TRUE(eventually([&] {
    return said(scheduler().deployments().wait_until_ready("nowhere", {.timeout = 300ms}))
               .find("${meta.rack}") != std::string::npos;
  }));
  EXPECT_THAT(said(scheduler().replica_sets().create(nowhere)),
              HasSubstr("a Deployment has that name"));
  EXPECT_TRUE(is_unsupported(
      scheduler().services().create({{.name = "a"}, {{.port = 80}}, {{"app", "none"}}})));

  Pod deaf{{.name = "deaf"}, pod_running("sleep 9999")};
  deaf.spec.containers[0].liveness_probe = {.tcp_port = 80, .period = 1s, .failure_threshold = 1};
  must(scheduler().pods().create(deaf));
  Pod missing{{.name = "missing"}, pod_running("true")};
  missing.spec.restart_policy = "Never";
  missing.spec.containers[0].image = "keelson.test/missing:1";
  must(scheduler().pods().create(missing));
  EXPECT_THAT(said(scheduler().pods().wait_until_ready("missing", {.timeout = 90s})),
              HasSubstr("keelson.test/missing:1"));
  EXPECT_TRUE(eventually([&] {
    return std::ranges::count(must(scheduler().events({"", "deaf"})), "RestartSignaled",
                              &Event::reason) > 0;
  }));
}

TEST_F(OnNomad, volumes_ports_and_canaries_work_with_a_token_that_has_only_the_documented_rights) {
  const std::string& ns = site().settings.ns;
  test::backends().nomad({"acl", "policy", "apply", ns, "-"}, "namespace \"" + ns + R"(" {
    capabilities = ["list-jobs", "read-job", "submit-job", "alloc-lifecycle", "read-logs",
                    "host-volume-read", "host-volume-create"]
    variables {
      path "*" { capabilities = ["list", "read", "write", "destroy"] }
    }
  }
  host_volume "kept" { policy = "write" }
  node { policy = "read" })");
  Settings settings = site().settings;
  settings.token =
      yaml(test::backends().nomad({"acl", "token", "create", "-json", "-policy=" + ns}))["SecretID"]
          .string_or();
  const Scheduler limited = must(Scheduler::open("nomad", settings));
  EXPECT_TRUE(failed_with(limited.deployments("default").list(), Code::forbidden));

  must(limited.configs().create({.metadata = {.name = "files"},
                                 .data = {{"empty", ""}},
                                 .binary_data = {{"blob", std::string("\0\xff", 2)}}}));
  Workload web =
      workload_running("web",
                       "echo run >>runs; echo `hostname; wc -l <runs; cat /files/* | xxd -p; "
                       "stat -c %a /files/empty; stat -fc %T /fast; ls /host/busybox`; sleep 9999");
  web.strategy = {.max_unavailable = 0, .max_surge = 1};
  PodSpec& spec = web.pod_template.spec;
  spec.hostname = "named";
  spec.volumes = {
      {"files", ConfigVolume{"files", {}, 0400}},
      {.name = "fast", .empty_dir = EmptyDirVolume{"Memory", 1 << 20}},
      {.name = "host",
       .host_path =
           HostPathVolume{std::filesystem::path(must(find_program("busybox"))).parent_path(),
                          "Directory"}},
      {.name = "kept", .claim = ClaimVolume{"kept"}}};
  Container& container = spec.containers[0];
  for (const Volume& volume : spec.volumes)
    container.volume_mounts.push_back({volume.name, "/" + volume.name, volume.name == "host"});
  container.working_dir = "/kept";
  container.limits.cpu_millis = 500;
  must(limited.deployments().create(web));
  must(limited.deployments().wait_until_ready("web", {.timeout = 90s}));
  EXPECT_TRUE(site().comes_to_log("", "named 1 00ff 400 tmpfs /host/busybox\n"));

  web.pod_template.annotations["restarted"] = "once";
  must(limited.deployments().update(web));
  must(limited.deployments().wait_until_ready("web", {.timeout = 90s}));
  EXPECT_TRUE(site().comes_to_log("", "named 2 00ff 400 tmpfs /host/busybox\n"));
  EXPECT_EQ(job("web").get("TaskGroups")[0]["Update"]["Canary"], 1);

  must(limited.services().create(
      {{.name = "web"}, {{.port = 80, .node_port = 31080}}, {{"app", "web"}}, "NodePort"}));
  must(limited.deployments().wait_until_ready("web", {.timeout = 90s}));
  const Pod pod = running_pods().at(0);
  EXPECT_EQ(pod.spec.containers.at(0).ports.at(0).host_port, 31080);
  must(limited.logs(pod.metadata.key(), {}, [](std::string_view) { return Result<>(); }));
  must(limited.pods().remove(pod.metadata.name, {.grace_period = 0s}));
}

TEST_F(OnNomad, sub_paths_of_a_claim_share_and_keep_their_files_and_a_new_one_hides_none) {
  Workload db = workload_running("db", "echo run >>/x/runs; cat /all/x/runs /all/seed; sleep 9999");
  db.kind = Kind::stateful_set;
  db.claim_templates = {{.name = "data"}};
  PodSpec& spec = db.pod_template.spec;
  spec.init_containers = {shell("echo seed >/all/seed")};
  spec.init_containers[0].name = "init";
  spec.init_containers[0].volume_mounts = {{"data", "/all"}};
  spec.containers[0].volume_mounts = {{"data", "/all", true}, {"data", "/x", false, "x"}};
  const LogOptions main{.container = spec.containers[0].name};
  must(scheduler().stateful_sets().create(db));
  EXPECT_TRUE(site().comes_to_log("", "run\nseed\n", main));

  db.pod_template.annotations["restarted"] = "once";
  must(scheduler().stateful_sets().update(db));
  EXPECT_TRUE(site().comes_to_log("", "run\nrun\nseed\n", main));

  spec.containers[0].volume_mounts[1].sub_path = "other";
  EXPECT_THAT(said(scheduler().stateful_sets().update(db, {.dry_run = true})),
              HasSubstr("would hide"));

  Pod user{{.name = "part"}, pod_running("sleep 9999")};
  user.spec.volumes = {{.name = "v", .claim = ClaimVolume{"split"}}};
  user.spec.containers[0].volume_mounts = {{"v", "/v", false, "x"}};
  must(scheduler().pods().create(user));
  user.metadata.name = "whole";
  user.spec.containers[0].volume_mounts[0].sub_path.clear();
  EXPECT_THAT(said(scheduler().pods().create(user)), HasSubstr("would lack"));
}

TEST_F(OnNomad, since_leaves_out_a_stream_that_is_older_and_warns_of_one_that_may_be) {
  Settings settings = site().settings;
  std::atomic<int> warnings = 0;
  settings.logger = [&](const log::Record& record) {
    if (record.level == log::Level::warn) ++warnings;
  };
  const Scheduler heard = must(Scheduler::open("nomad", settings));
  site().run({{.name = "app"},
              pod_running("trap 'while :; do echo new >&2; sleep 0.2; done' USR1; "
                          "echo old; sleep 9999 & wait")},
             "old");
  const auto recent = [&](const LogOptions& options) {
    std::string text;
    must(heard.logs({"", "app"}, options, [&](std::string_view piece) {
      text += piece;
      return Result<>();
    }));
    return text;
  };
  EXPECT_EQ(recent({.tail_lines = 2000, .since = 2h}), "old\n");
  EXPECT_EQ(warnings, 0);
  ASSERT_TRUE(eventually([&] { return recent({.since = 2s}).empty(); }));
  warnings = 0;
  EXPECT_EQ(recent({.tail_lines = 2000, .since = 1s}), "");
  EXPECT_EQ(warnings, 0);

  nomad({"alloc", "signal", "-s=SIGUSR1", allocation_of_pod("app")});
  EXPECT_TRUE(eventually([&] { return recent({.tail_lines = 1, .since = 1s}) == "new\n"; }));
  EXPECT_GT(warnings, 0);
  std::string first;
  EXPECT_FALSE(heard.logs({"", "app"}, {.follow = true, .since = 1s}, [&](std::string_view piece) {
    first = piece;
    return Result<>(fail(Code::cancelled, "enough"));
  }));
  EXPECT_THAT(first, testing::StartsWith("new\n"));
}

TEST_F(OnNomad, a_lone_pod_is_ready_only_once_its_probe_passes) {
  Pod pod{{.name = "late"}, pod_running("trap 'httpd -f -p 80' USR1; echo up; sleep 9999 & wait")};
  pod.spec.restart_policy = "Never";
  pod.spec.containers[0].readiness_probe = {.tcp_port = 80, .period = 1s};
  site().run(pod, "up");
  ASSERT_TRUE(
      eventually([&] { return must(scheduler().pods().get("late")).status.phase == "Running"; }));
  EXPECT_THAT(said(scheduler().pods().wait_until_ready("late", {.timeout = 3s})),
              HasSubstr("readiness probe"));
  EXPECT_FALSE(must(scheduler().pods().get("late")).status.containers.at(0).ready);
  nomad({"alloc", "signal", "-s=SIGUSR1", allocation_of_pod("late")});
  EXPECT_TRUE(must(scheduler().pods().wait_until_ready("late", {.timeout = 90s}))
                  .status.containers.at(0)
                  .ready);
}

TEST_F(OnNomad, a_list_takes_the_same_few_requests_however_many_jobs_there_are) {
  std::atomic<int> requests = 0;
  const std::uint16_t port = must(net::Url::parse(site().settings.server)).port;
  const test::TcpServer counter([&](const test::Tcp& client, int /*number*/) {
    test::relay(client, test::Tcp::connect(port), [&](std::string& piece, bool from_server) {
      if (!from_server && piece.starts_with("GET ")) ++requests;
      return true;
    });
  });
  Settings counted = site().settings;
  counted.server = counter.url();
  for (int i = 0; i < 12; ++i) {
    Workload idle = workload_running("idle-" + std::to_string(i));
    idle.replicas = 0;
    must(scheduler().deployments().create(idle));
  }
  EXPECT_EQ(must(must(Scheduler::open("nomad", counted)).deployments().list()).items.size(), 12);
  EXPECT_EQ(requests, 6);
}

class OnItsOwnNomad : public test::RootTest {};

TEST_F(OnItsOwnNomad, a_node_can_be_cordoned_and_deleted) {
  test::Backends own;
  const auto nodes =
      must(Scheduler::open("nomad", {.server = own.nomad_address(), .token = own.nomad_token()}))
          .nodes();
  Node node = must(nodes.list()).items.at(0);
  node.unschedulable = true;
  node.metadata.resource_version.clear();
  must(nodes.update(node));
  EXPECT_THAT(own.nomad({"node", "status"}), HasSubstr("ineligible"));
  must(nodes.remove(node.metadata.name));
  // Its client registers again at its next heartbeat, as a new node would.
  const auto after = nodes.get(node.metadata.name);
  EXPECT_TRUE(after ? !after->unschedulable : after.error().code == Code::not_found);
}

}  // namespace
}  // namespace keelson::scheduler
