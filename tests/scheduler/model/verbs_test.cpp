// What the library does for every adapter, on one whose failures a test can choose.
#include <atomic>
#include <random>
#include <thread>

#include <keelson/core/file.h>
#include <keelson/core/hash.h>

#include "memory_adapter.h"
#include "samples.h"
#include "support/eventually.h"

namespace keelson::scheduler {
namespace {

class Verbs : public testing::Test {
 protected:
  static Scheduler open_on(const std::shared_ptr<memory::Store>& store, Settings settings = {}) {
    const std::string name = "memory-" + random_suffix(10);
    must(memory::register_as(name, store));
    return must(Scheduler::open(name, std::move(settings)));
  }

  std::shared_ptr<memory::Store> store = std::make_shared<memory::Store>();
  Scheduler scheduler = open_on(store, {.logger = [](const log::Record&) {}});
  Objects<Config> configs = scheduler.configs();
};

TEST_F(Verbs, a_duplicate_or_unknown_adapter_is_an_error) {
  EXPECT_THAT(adapter_names(), testing::IsSupersetOf({"docker_compose", "k3s", "k8s", "nomad"}));
  EXPECT_TRUE(failed_with(memory::register_as("nomad", store), Code::already_exists));
  EXPECT_THAT(said(Scheduler::open("swarm")), AllOf(HasSubstr("\"swarm\""), HasSubstr("k3s, k8s")));
  EXPECT_THAT(said(Scheduler::open("nomad", {.extra = {{"regoin", "a"}}})), HasSubstr("region"));
}

TEST_F(Verbs, applying_a_node_keeps_the_labels_and_the_cordon_that_it_does_not_name) {
  must(scheduler.nodes().create(
      {.metadata = {.name = "a", .labels = {{"rack", "1"}, {"disk", "hdd"}}},
       .unschedulable = true}));
  must(scheduler.apply(
      {yaml("{apiVersion: v1, kind: Node, metadata: {name: a, labels: {disk: ssd}}}")}));
  const Node node = must(scheduler.nodes().get("a"));
  EXPECT_EQ(node.metadata.labels, (StringMap{{"rack", "1"}, {"disk", "ssd"}}));
  EXPECT_TRUE(node.unschedulable);
}

TEST_F(Verbs, closing_ends_watches_and_later_calls) {
  auto watch = must(configs.watch());
  const std::jthread closer([&] { scheduler.close(); });
  EXPECT_EQ(next_of(watch), "ended");
  EXPECT_TRUE(failed_with(configs.list(), Code::cancelled));
  EXPECT_TRUE(failed_with(configs.create(config_named("a")), Code::cancelled));
  EXPECT_TRUE(failed_with(configs.watch(), Code::cancelled));
}

TEST_F(Verbs, a_watch_whose_queue_is_full_can_be_stopped) {
  for (const char* name : {"a", "b", "c"}) must(configs.create(config_named(name)));
  auto watch = must(configs.watch({.queue_size = 1}));
  EXPECT_EQ(next_of(watch), "ADDED a");
  watch.stop();
  EXPECT_EQ(next_of(watch), "ended");
}

TEST_F(Verbs, a_watch_runs_no_further_ahead_than_its_queue) {
  for (const char* name : {"a", "b", "c", "d", "e"}) must(configs.create(config_named(name)));
  auto watch = must(configs.watch({.queue_size = 2}));
  must(configs.remove("a"));
  const int lists = store->lists;
  EXPECT_TRUE(test::consistently([&] { return store->lists == lists; }, 500ms));
  for (const char* name : {"a", "b", "c", "d", "e"})
    EXPECT_EQ(next_of(watch), std::string("ADDED ") + name);
  EXPECT_EQ(next_of(watch), "DELETED a");
}

TEST_F(Verbs, a_watch_reports_an_outage_to_the_logger_too_and_then_tells_only_what_changed) {
  std::atomic<int> warnings = 0;
  const Scheduler logged = open_on(store, {.logger = [&](const log::Record& record) {
                                     if (record.level == log::Level::warn) ++warnings;
                                   }});
  for (const char* name : {"gone", "same", "twice"})
    must(configs.create(config_named(name, {}, "last")));
  auto watch = must(logged.configs().watch());
  for (int i = 0; i < 3; ++i) next_of(watch);
  auto objects = store->objects;
  store->change([&] { store->outage = Error{Code::unavailable, "down"}; });
  EXPECT_EQ(next_of(watch), "ERROR");
  EXPECT_GT(warnings, 0);
  objects.erase({Kind::config, {"default", "gone"}});
  objects[{Kind::config, {"default", "twice"}}]["metadata"]["uid"] = "another";
  store->change([&] {
    store->objects = objects;
    store->outage.reset();
  });
  Config last;
  std::string event;
  while ((event = next_of(watch, &last)) == "ERROR") continue;
  EXPECT_EQ(event, "DELETED gone");
  EXPECT_EQ(last.data.at("value"), "last");
  EXPECT_EQ(next_of(watch), "DELETED twice");
  EXPECT_EQ(next_of(watch), "ADDED twice");
}

TEST_F(Verbs, whatever_happens_a_watch_converges_and_repeats_no_state) {
  auto watch = must(configs.watch({.label_selector = "shown", .queue_size = 3}));
  std::mt19937 random(8);
  std::map<std::string, Json> told;
  const auto take = [&](Duration patience) {
    const auto event = watch.next({}, patience);
    if (!event) return false;
    Json& known = told[event->object.metadata.name];
    EXPECT_EQ(event->type == Change::added, known.is_null());
    EXPECT_EQ(event->type == Change::deleted, known == event->object.metadata.raw);
    known = event->object.metadata.raw;
    if (event->type == Change::deleted) told.erase(event->object.metadata.name);
    return true;
  };
  for (int step = 0; step < 300; ++step) {
    const std::string name = "c" + std::to_string(random() % 8);
    const Config config = config_named(name, {{random() % 4 == 0 ? "hidden" : "shown", ""}},
                                       std::to_string(random() % 3));
    if (random() % 4 == 0) {
      (void)configs.remove(name);
    } else {
      must(scheduler.apply({to_manifest(config)}));
    }
    take(4ms);
  }
  std::map<std::string, Json> truth;
  for (const Config& config : must(configs.list({.label_selector = "shown"})).items) {
    truth[config.metadata.name] = config.metadata.raw;
  }
  while (told != truth) ASSERT_TRUE(take(60s));
}

TEST_F(Verbs, another_process_can_continue_a_list_and_knows_when_a_version_is_too_old) {
  for (const char* name : {"a", "b", "c"}) must(configs.create(config_named(name)));
  const auto first = must(configs.list({.limit = 2}));
  EXPECT_TRUE(open_on(store).configs().watch({.resource_version = first.resource_version}));
  must(configs.remove("c"));
  must(configs.create(config_named("d")));
  const Options rest{.limit = 2, .continue_token = first.continue_token};
  EXPECT_THAT(names_in(must(configs.list(rest))), ElementsAre("c"));
  EXPECT_THAT(names_in(must(open_on(store).configs().list(rest))), ElementsAre("d"));
  EXPECT_TRUE(failed_with(
      open_on(store).configs().watch({.resource_version = first.resource_version}), Code::expired));
  EXPECT_TRUE(failed_with(scheduler.pods().list(rest), Code::invalid));
}

TEST_F(Verbs, nothing_of_a_batch_is_written_if_any_of_it_is_refused) {
  Workload paused = workload_running("web");
  paused.paused = true;
  const auto refused = scheduler.apply({to_manifest(config_named("a")), to_manifest(paused)});
  EXPECT_TRUE(is_unsupported(refused));
  EXPECT_THAT(said(refused), HasSubstr("memory does not support spec.paused of a Deployment"));
  EXPECT_THAT(
      said(scheduler.apply({to_manifest(config_named("a")), to_manifest(config_named("a"))})),
      HasSubstr("twice"));
  EXPECT_THAT(said(scheduler.apply({yaml("{apiVersion: v1, kind: Secret, metadata: {name: a}}")})),
              HasSubstr("\"Secret\""));
  EXPECT_TRUE(store->objects.empty());
}

TEST_F(Verbs, what_an_api_server_would_refuse_never_reaches_an_adapter) {
  using Break = std::function<void(Workload&, Container&)>;
  for (const auto& [spoil, complaint] : std::initializer_list<std::pair<Break, const char*>>{
           {[](Workload& w, Container&) { w.metadata.name = "a/b?"; }, "metadata.name"},
           {[](Workload& w, Container&) { w.metadata.ns = "other"; }, "in the namespace \"other\""},
           {[](Workload& w, Container&) { w.replicas = -1; }, "spec.replicas"},
           {[](Workload& w, Container&) { w.selector["a"] = "b"; }, "spec.selector must match"},
           {[](Workload& w, Container&) { w.service_name = "a"; },
            "a Deployment has no service_name"},
           {[](Workload& w, Container&) { w.metadata.owners = {{.name = "a"}}; },
            "metadata.ownerReferences"},
           {[](Workload&, Container& c) { c.image = ""; }, "containers[0].image is required"},
           {[](Workload&, Container& c) { c.ports = {{.container_port = 70000}}; },
            "from 1 to 65535"},
           {[](Workload&, Container& c) { c.volume_mounts = {{"v", "/v"}}; },
            "not among the volumes"},
           {[](Workload&, Container& c) { c.readiness_probe.emplace(); },
            "readinessProbe must have one of"},
           {[](Workload&, Container& c) { c.requests.cpu_millis = -1; }, "resources"}}) {
    Workload workload = workload_running("web");
    spoil(workload, workload.pod_template.spec.containers[0]);
    EXPECT_THAT(said(scheduler.deployments("default").create(workload)), HasSubstr(complaint));
  }
  EXPECT_THAT(said(configs.create({.metadata = {.name = "a"}, .data = {{"../x", ""}}})),
              HasSubstr("the key"));
  EXPECT_THAT(said(configs.create_from_yaml("{apiVersion: v1, kind: Pod}")),
              HasSubstr("not ConfigMap"));
  EXPECT_TRUE(store->objects.empty());
}

TEST_F(Verbs, a_manifest_with_any_one_value_spoilt_is_taken_or_refused_with_a_clean_message) {
  const Json::Items oddities =
      yaml(R"([null, -1, 9223372036854775807, 1.5, "", "\e[2J", [], [[]], {a: {}}])").items();
  const auto all =
      must(parse_manifest(must(read_file("tests/scheduler/model/data/every_field.yaml"))));
  std::mt19937 random(8);
  int refused = 0;
  for (int round = 0; round < 1500; ++round) {
    Json manifest = all[random() % all.size()];
    Json* at = &manifest;
    while (!at->empty() && random() % 6 != 0) {
      const auto pick = static_cast<std::ptrdiff_t>(random() % at->size());
      at = at->is_array() ? &at->edit_items()[pick]
                          : &std::next(at->edit_members().begin(), pick)->second;
    }
    *at = oddities[random() % oddities.size()];
    const auto outcome = scheduler.apply({manifest}, {.dry_run = true});
    if (outcome) continue;
    ++refused;
    EXPECT_EQ(outcome.error().code, Code::invalid) << said(outcome);
    EXPECT_THAT(said(outcome), Not(HasSubstr("\x1b")));
  }
  EXPECT_GT(refused, 500);
  EXPECT_LT(refused, 1500);
}

TEST_F(Verbs, a_file_reads_the_same_however_an_editor_saved_it) {
  const std::string clean = to_yaml(to_manifest(config_named("a")));
  std::string crlf = "\xef\xbb\xbf---\r\n---\r\n";
  std::string utf16 = "\xff\xfe";
  for (const char c : clean) {
    crlf += c == '\n' ? "\r\n" : std::string(1, c);
    utf16 += {c, '\0'};
  }
  for (const std::string& text : {crlf, utf16}) {
    EXPECT_EQ(must(configs.create_from_yaml(text, {.dry_run = true})).data.at("value"), "1");
    EXPECT_EQ(must(scheduler.parse(text)), must(scheduler.parse(clean)));
  }
}

TEST_F(Verbs, waiting_fails_for_what_is_missing_or_too_slow) {
  EXPECT_TRUE(failed_with(scheduler.deployments().wait_until_ready("web"), Code::not_found));
  must(scheduler.deployments().create(workload_running("web")));
  EXPECT_TRUE(failed_with(scheduler.deployments().wait_until_ready("web", {.timeout = 50ms}),
                          Code::timeout));
}

}  // namespace
}  // namespace keelson::scheduler
