// One set of expectations, for real Kubernetes, a real Nomad agent and a real Docker engine.
#include <algorithm>
#include <optional>
#include <thread>

#include <keelson/core/file.h>
#include <keelson/scheduler/version.h>

#include "sites.h"
#include "support/fault_proxy.h"

namespace keelson::scheduler {
namespace {

TEST_F(Conformance, selectors_and_pages_mean_the_same) {
  on_each_backend([](const Site& site) {
    const auto configs = site.scheduler.configs();
    for (const char* name : {"d", "b.x", "a", "c"})
      must(configs.create(config_named(name, {{"tier", name}})));
    const auto names = [&](const std::string& labels, const std::string& fields = {}) {
      return names_in(must(configs.list({labels, fields})));
    };
    EXPECT_THAT(names("tier"), ElementsAre("a", "b.x", "c", "d"));
    EXPECT_THAT(names("tier in (a,c,d),tier!=c,!other"), ElementsAre("a", "d"));
    EXPECT_THAT(names("tier", "metadata.name!=a,metadata.name!=x\\,y,metadata.namespace==" +
                                  site.settings.ns),
                ElementsAre("b.x", "c", "d"));
    const Options here{"tier=a", "metadata.namespace=" + site.settings.ns};
    EXPECT_THAT(names_in(must(site.scheduler.configs(all_namespaces).list(here))),
                ElementsAre("a"));
    EXPECT_TRUE(must(site.scheduler.configs("nowhere").list()).items.empty());
    for (const Options& bad :
         {Options{"a in b"}, Options{"", "data.value=1"}, Options{.continue_token = "x"}}) {
      EXPECT_TRUE(failed_with(configs.list(bad), Code::invalid));
    }

    const auto first = must(configs.list({.label_selector = "tier", .limit = 3}));
    EXPECT_THAT(names_in(first), ElementsAre("a", "b.x", "c"));
    must(configs.remove("d"));
    const auto second = must(configs.list(
        {.label_selector = "tier", .limit = 3, .continue_token = first.continue_token}));
    EXPECT_THAT(names_in(second), ElementsAre("d"));
    EXPECT_EQ(second.continue_token, "");
    // A version means "no older than", so a cache may answer that has yet to see the removal.
    const Options later{.label_selector = "tier", .resource_version = first.resource_version};
    EXPECT_TRUE(eventually([&] { return must(configs.list(later)).items.size() == 3; }));
  });
}

TEST_F(Conformance, a_config_keeps_every_byte_and_a_stale_version_is_a_conflict) {
  on_each_backend([](const Site& site) {
    const auto configs = site.scheduler.configs();
    const Config given{.metadata = {.name = "a", .annotations = {{"note", "é"}}},
                       .data = {{"app.conf", "{{ x }} ${y}\n"}, {"empty", ""}},
                       .binary_data = {{"blob", std::string("\0\xff", 2)}},
                       .reserved = {{"mine", "1"}}};
    must(configs.create(given));
    Config read = must(configs.get("a"));
    EXPECT_EQ(std::tie(read.data, read.binary_data, read.reserved, read.metadata.annotations),
              std::tie(given.data, given.binary_data, given.reserved, given.metadata.annotations));
    EXPECT_EQ(must(configs.list({.field_selector = "metadata.name=a"}))
                  .items.at(0)
                  .metadata.resource_version,
              read.metadata.resource_version);
    read.data.erase("empty");
    EXPECT_EQ(must(configs.update(read)).data, read.data);
    EXPECT_TRUE(failed_with(configs.update(read), Code::conflict));
    EXPECT_TRUE(failed_with(
        configs.remove("a", {.resource_version = read.metadata.resource_version}), Code::conflict));
    EXPECT_TRUE(failed_with(configs.update(config_named("missing")), Code::not_found));
    EXPECT_TRUE(must(configs.create({.metadata = {.name = "bare"}})).data.empty());
    EXPECT_FALSE(site.scheduler.configs("nowhere").create(given));
  });
}

TEST_F(Conformance, a_watch_goes_on_from_a_list_and_follows_its_selector) {
  on_each_backend([](const Site& site) {
    const auto configs = site.scheduler.configs();
    const StringMap shown{{"shown", "yes"}};
    for (const char* name : {"a", "b"}) must(configs.create(config_named(name, shown)));
    Options options{.label_selector = "shown", .bookmarks = true};
    auto all = must(configs.watch(options));
    for (const char* expected : {"ADDED a", "ADDED b", "BOOKMARK"})
      EXPECT_EQ(next_of(all), expected);

    options = {.label_selector = "shown",
               .resource_version = must(configs.list()).resource_version};
    must(configs.update(config_named("a", shown, "last")));
    auto watch = must(configs.watch(options));
    EXPECT_EQ(next_of(watch), "MODIFIED a");
    must(configs.update(config_named("b")));
    EXPECT_EQ(next_of(watch), "DELETED b");
    must(configs.remove("a"));
    Config last;
    EXPECT_EQ(next_of(watch, &last), "DELETED a");
    EXPECT_EQ(last.data["value"], "last");

    auto brief = configs.watch({.label_selector = "shown", .timeout = 1s});
    EXPECT_TRUE(brief ? next_of(*brief) == "ended" : brief.error().code == Code::timeout);
    const Scheduler other = must(Scheduler::open(site.backend, site.settings));
    auto closed = must(other.configs().watch({.label_selector = "shown"}));
    other.close();
    EXPECT_EQ(next_of(closed), "ended");
  });
}

TEST_F(Conformance, a_name_with_a_slash_or_a_question_mark_reaches_no_other_object) {
  on_each_backend([](const Site& site) {
    Workload web = workload_running("web");
    web.replicas = 0;
    must(site.scheduler.deployments().create(web));
    must(site.scheduler.configs().create(config_named("web")));
    for (const Kind kind : {Kind::deployment, Kind::config, Kind::pod, Kind::service, Kind::ns}) {
      for (const char* name :
           {"web?purge=true", "web/scale", "web/", "x/../web", "web#", "%77eb", "..", "we"}) {
        EXPECT_TRUE(failed_with(site.scheduler.manifests(kind).get(name), Code::not_found)) << name;
        EXPECT_TRUE(failed_with(site.scheduler.manifests(kind).remove(name), Code::not_found))
            << name;
      }
    }
    for (const char* name : {"a/b", "a?b"}) {
      EXPECT_TRUE(failed_with(site.scheduler.configs().create(config_named(name)), Code::invalid))
          << name;
    }
    EXPECT_EQ(must(site.scheduler.deployments().get("web")).replicas, 0);
    must(site.scheduler.configs().get("web"));
  });
}

TEST_F(Conformance, one_manifest_runs_with_its_configuration_and_can_be_changed) {
  on_each_backend([](const Site& site) {
    const Scheduler& scheduler = site.scheduler;
    std::vector<Json> manifests =
        must(scheduler.parse(must(read_file("tests/scheduler/model/data/shop.yaml"))));
    const auto outcomes = [&](const Options& options = {}) {
      std::string all;
      for (const Written& written : must(scheduler.apply(manifests, options))) {
        all += std::string(to_string(written.outcome)) + " ";
        EXPECT_EQ(written.native.is_null(), !options.dry_run);
      }
      return all;
    };
    EXPECT_EQ(outcomes({.dry_run = true}), "created created created ");
    EXPECT_TRUE(must(scheduler.deployments().list()).items.empty());
    EXPECT_EQ(outcomes(), "created created created ");
    EXPECT_EQ(site.await("shop").status.ready, 2);
    EXPECT_EQ(outcomes(), "unchanged unchanged unchanged ");
    EXPECT_EQ(must(scheduler.services().get("shop")).ports.at(0).port, 80);
    const std::vector<Pod> pods = site.pods_of("shop");
    ASSERT_EQ(pods.size(), 2);
    const std::string& name = pods[0].metadata.name;
    EXPECT_TRUE(eventually([&] {
      return site.log_of(name) == "hello from " + name + " {{ page }}\n";
    })) << site.log_of(name);

    Workload shop = must(scheduler.deployments().get("shop"));
    EXPECT_EQ(shop.pod_template.spec.containers.at(0).requests.cpu_millis, 50);
    shop.metadata.resource_version.clear();
    shop.replicas = 1;
    shop.pod_template.spec.containers.at(0).env.at(0) = {"GREETING", "goodbye"};
    must(scheduler.deployments().update(shop));
    EXPECT_EQ(site.await("shop").status.updated, 1);
    EXPECT_TRUE(eventually([&] {
      return site.log_of(site.pods_of("shop").at(0).metadata.name).starts_with("goodbye");
    }));
  });
}

TEST_F(Conformance, arguments_expand_parentheses_and_leave_braces) {
  on_each_backend([](const Site& site) {
    Pod pod{{.name = "words"}, pod_running(R"(printf '[%s]' "$@" "$B"; echo done; sleep 9999)")};
    Pod brief{{.name = "brief"}, pod_running("true")};
    brief.spec.restart_policy = "Never";
    must(site.scheduler.pods().create(brief));
    pod.spec.containers[0].env = {{"A", "a b"}, {"B", "$(A) ${A} $$(A)"}};
    pod.spec.containers[0].args = {"sh",      "$(A)", "${A}",        "$$(A)", "$(MISSING)",
                                   "$$$${A}", "%{A}", "${NOMAD_DC}", ""};
    EXPECT_EQ(site.run(pod, "done\n"),
              "[a b][${A}][$(A)][$(MISSING)][$${A}][%{A}][${NOMAD_DC}][][a b ${A} $(A)]done\n");
    EXPECT_TRUE(eventually(
        [&] { return must(site.scheduler.pods().get("brief")).status.phase == "Succeeded"; }));
    EXPECT_THAT(
        names_in(must(site.scheduler.pods().list({.field_selector = "status.phase=Succeeded"}))),
        ElementsAre("brief"));
  });
}

TEST_F(Conformance, a_pods_containers_share_volumes_and_localhost_and_count_on_their_node) {
  on_each_backend([](const Site& site) {
    Pod pod{{.name = "pair"},
            pod_running("until wget -qO- http://127.0.0.1:8080/page; do sleep 0.2; done 2>&-; id "
                        "-u; sleep 9999")};
    pod.spec.volumes = {{.name = "shared", .empty_dir = EmptyDirVolume{}}};
    pod.spec.init_containers = {shell("echo prepared >/shared/page", "first")};
    pod.spec.containers.push_back(shell("httpd -f -p 8080 -h /shared", "server"));
    pod.spec.init_containers[0].volume_mounts =
        pod.spec.containers[1].volume_mounts = {{"shared", "/shared"}};
    pod.spec.init_containers[0].run_as_user = pod.spec.containers[0].run_as_user = 1000;
    for (Container& container : pod.spec.containers) {
      container.requests = {100, 32 << 20};
      container.limits = {250, 64 << 20};
    }
    EXPECT_EQ(site.run(pod, "1000\n"), "prepared\n1000\n");
    EXPECT_THAT(site.log_of("pair"), HasSubstr("main, server"));

    const Pod running = must(site.scheduler.pods().wait_until_ready("pair", {.timeout = 90s}));
    const NodeDetail detail = must(site.scheduler.describe_node(running.spec.node_name));
    const auto ours = std::ranges::find(detail.pods, running.metadata.key(), &PodUsage::pod);
    ASSERT_NE(ours, detail.pods.end());
    EXPECT_EQ(ours->usage, (Usage{200, 500, 64 << 20, 128 << 20}));
    std::int64_t requested = 0;
    for (const PodUsage& each : detail.pods) requested += each.usage.memory_request_bytes;
    EXPECT_EQ(detail.total.memory_request_bytes, requested);
    EXPECT_GE(detail.node.status.allocatable.cpu_millis, 1000);
    EXPECT_GE(detail.node.status.capacity.memory_bytes, 1 << 28);
    EXPECT_TRUE(eventually([&] {
      return std::ranges::count(must(site.scheduler.events({"", "pair"})), "Started",
                                &Event::reason) > 0;
    }));
  });
}

TEST_F(Conformance, a_log_has_a_tail_and_can_be_followed_through_a_grace_period) {
  on_each_backend([](const Site& site) {
    Pod pod{{.name = "talker"},
            pod_running("trap 'echo terminated' TERM; seq 5; while :; do sleep 0.2; done")};
    pod.spec.termination_grace = 500s;
    site.run(pod, "5\n");
    EXPECT_EQ(site.log_of("talker", {.tail_lines = 2}), "4\n5\n");
    EXPECT_EQ(site.log_of("talker", {.since = 2h}), "1\n2\n3\n4\n5\n");
    const EachPiece ignore = [](std::string_view) { return Result<>(); };
    // The timeout is an error only if it comes before the pod has been looked up.
    EXPECT_TRUE(eventually([&] {
      return site.scheduler.logs({"", "talker"}, {.follow = true}, ignore, {.timeout = 500ms})
          .has_value();
    }));

    // The log ends, so the pod was killed after our grace period and not after its own.
    std::string text;
    std::optional<std::jthread> deleting;
    const EachPiece collect = [&](std::string_view piece) {
      text += piece;
      if (!deleting)
        deleting.emplace([&] {
          EXPECT_EQ(said(site.scheduler.pods().remove("talker", {.grace_period = 3s})), "no error");
        });
      return Result<>();
    };
    const Instant give_up = std::chrono::steady_clock::now() + 100s;
    must(site.scheduler.logs({"", "talker"}, {.follow = true, .tail_lines = 1}, collect,
                             {.timeout = 100s}));
    EXPECT_THAT(text, testing::StartsWith("5\nterminated\n"));
    EXPECT_LT(std::chrono::steady_clock::now(), give_up);
  });
}

TEST_F(Conformance, each_replica_of_a_stateful_set_keeps_its_own_storage) {
  on_each_backend([](const Site& site) {
    Workload db = workload_running("db", "echo run >>/data/runs; wc -l </data/runs; sleep 9999");
    db.replicas = 2;
    db.service_name = "db";
    db.claim_templates = {{"data", {"ReadWriteOnce"}, "", 1 << 20}};
    db.pod_template.spec.containers[0].volume_mounts = {{"data", "/data"}};
    for (const char* runs : {"1\n", "2\n"}) {
      must(site.scheduler.stateful_sets().create(db));
      site.await("db", Kind::stateful_set);
      const std::vector<Pod> pods = site.pods_of("db");
      ASSERT_EQ(pods.size(), 2);
      for (const Pod& pod : pods) {
        EXPECT_TRUE(eventually([&] { return site.log_of(pod.metadata.name) == runs; }))
            << site.log_of(pod.metadata.name);
      }
      must(site.scheduler.stateful_sets().remove("db"));
      EXPECT_TRUE(eventually([&] { return must(site.scheduler.pods().list()).items.empty(); }));
    }
  });
}

TEST_F(Conformance, only_kubernetes_takes_what_the_model_lacks_and_an_update_keeps_it) {
  on_each_backend([](const Site& site) {
    Json manifest = to_manifest(workload_running("web"));
    manifest["spec"]["replicas"] = 0;
    manifest["spec"]["template"]["spec"]["containers"][0]["lifecycle"] =
        yaml("{preStop: {sleep: {seconds: 0}}}");
    const auto applied = site.scheduler.apply({to_manifest(config_named("web")), manifest});
    if (site.backend != "k8s") {
      EXPECT_THAT(
          said(applied),
          HasSubstr(
              site.backend +
              " does not support spec.template.spec.containers[0].lifecycle of a Deployment"));
      EXPECT_TRUE(failed_with(site.scheduler.configs().get("web"), Code::not_found));
      return;
    }
    Workload web = workload_running("web", "sleep 1");
    web.replicas = 0;
    const Json container = must(site.scheduler.deployments().update(web))
                               .metadata.raw["spec"]["template"]["spec"]["containers"][0];
    EXPECT_EQ(container["command"][3], "sleep 1");
    EXPECT_TRUE(container.contains("lifecycle"));
  });
}

TEST_F(Conformance, a_batch_may_bring_its_own_namespace) {
  on_each_backend([](const Site& site) {
    Workload web = workload_running("web");
    web.replicas = 0;
    web.metadata.ns = site.settings.ns + "-new";
    const auto written = must(site.scheduler.create(
        {to_manifest(web), to_manifest(Namespace{{.name = web.metadata.ns}})}));
    EXPECT_EQ(written.at(0).object["kind"], "Namespace");
    must(site.scheduler.deployments(web.metadata.ns).remove("web"));
    EXPECT_TRUE(Version::parse(must(site.scheduler.version())));
  });
}

// Docker has neither tokens nor a TCP port here. Its own tests stop the engine.
TEST_F(Conformance, a_wrong_token_and_a_backend_that_is_down_are_told_apart_and_a_watch_recovers) {
  on_each_backend([](const Site& site) {
    if (site.backend == "docker_compose") return;
    Settings settings = site.settings;
    settings.token = "00000000-0000-0000-0000-00000000beef";
    const auto refused = must(Scheduler::open(site.backend, settings)).configs().list();
    EXPECT_TRUE(failed_with(refused, Code::unauthorized) || failed_with(refused, Code::forbidden))
        << said(refused);
    EXPECT_THAT(said(refused), Not(HasSubstr("beef")));

    test::FaultProxy proxy(site.scheduler.connection().server);
    settings = site.settings;
    settings.server = proxy.url();
    settings.logger = [](const log::Record&) {};
    const auto configs = must(Scheduler::open(site.backend, settings)).configs();
    for (const char* name : {"gone", "same"})
      must(configs.create(config_named(name, {{"shown", "yes"}})));
    auto watch = must(configs.watch({.label_selector = "shown"}));
    for (const char* expected : {"ADDED gone", "ADDED same"}) EXPECT_EQ(next_of(watch), expected);

    proxy.refuse();
    EXPECT_EQ(next_of(watch), "ERROR");
    const auto down = configs.create(config_named("late"));
    EXPECT_TRUE(failed_with(down, Code::unavailable)) << said(down);
    must(site.scheduler.configs().remove("gone"));
    must(site.scheduler.configs().create(config_named("then", {{"shown", "yes"}})));
    proxy.heal();
    std::string event;
    while ((event = next_of(watch)) == "ERROR") continue;
    EXPECT_EQ(event, "DELETED gone");
    EXPECT_EQ(next_of(watch), "ADDED then");

    proxy.stall();
    const auto silent = configs.get("same", {.timeout = 200ms});
    EXPECT_TRUE(failed_with(silent, Code::timeout)) << said(silent);
  });
}

}  // namespace
}  // namespace keelson::scheduler
