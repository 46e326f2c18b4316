#include "sites.h"

#include <cstdlib>
#include <mutex>
#include <thread>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>

#include "scheduler/backends/backends.h"
#include "support/cluster.h"

namespace keelson::scheduler {
namespace {

const bool uses_real_node = test::use_cluster(sandbox::ClusterOptions::with_real_node());

Settings settings_for(const std::string& backend) {
  Settings settings{.ns = "test-" + random_suffix(6)};
  if (backend == "nomad") {
    settings.server = test::backends().nomad_address();
    settings.token = test::backends().nomad_token();
  } else if (backend == "docker_compose") {
    settings.server = test::backends().docker_host();
  } else {
    static std::once_flag loaded;
    std::call_once(loaded, [] {
      must(must(test::cluster().real_node())
               .load({.name = test::busybox_image, .programs = {"busybox"}}));
    });
    settings.extra["kubeconfig"] = test::cluster().kubeconfig();
  }
  return settings;
}

}  // namespace

Site::Site(const std::string& name)
    : backend(name),
      settings(settings_for(name)),
      scheduler(must(Scheduler::open(name, settings))) {
  must(scheduler.namespaces().create({{.name = settings.ns}}));
  // Kubernetes admits no pod until the namespace has its service account.
  const Pod trial{.metadata = {.name = "trial"}, .spec = pod_running("true")};
  EXPECT_TRUE(eventually([&] {
    return !failed_with(scheduler.pods().create(trial, {.dry_run = true}), Code::forbidden);
  }));
}

Site::~Site() {
  // Workloads come after Pod among the kinds, and have to go first.
  for (auto kind = kinds.rbegin(); kind->kind != Kind::service; ++kind) {
    const Objects<Json> objects = scheduler.manifests(kind->kind);
    for (const Json& manifest : objects.list().value_or(Page<>()).items) {
      (void)objects.remove(key_of(manifest).name, {.grace_period = 0s});
    }
  }
  (void)scheduler.namespaces().remove(settings.ns);
}

std::string Site::log_of(const std::string& pod, const LogOptions& options) const {
  std::string text;
  const auto read = scheduler.logs({"", pod}, options, [&](std::string_view piece) {
    text += piece;
    return Result<>();
  });
  return read ? text : read.error().text();
}

testing::AssertionResult Site::comes_to_log(const std::string& labels, const std::string& expected,
                                            const LogOptions& options) const {
  std::string log;
  return eventually([&] {
           for (const Pod& pod : must(scheduler.pods().list({labels})).items) {
             if (!pod.metadata.deleted)
               return (log = log_of(pod.metadata.name, options)) == expected;
           }
           return false;
         })
         << "; the log is " << quote(log);
}

std::vector<Pod> Site::pods_of(const std::string& app) const {
  std::vector<Pod> pods = must(scheduler.pods().list({.label_selector = "app=" + app})).items;
  std::erase_if(pods, [](const Pod& pod) { return pod.metadata.deleted.has_value(); });
  return pods;
}

Workload Site::await(const std::string& name, Kind kind) const {
  return must(from_manifest<Workload>(
      must(scheduler.manifests(kind).wait_until_ready(name, {.timeout = 150s}))));
}

std::string Site::run(const Pod& pod, const std::string& words) const {
  must(scheduler.pods().create(pod));
  std::string log;
  const LogOptions first{.container = pod.spec.containers.front().name};
  EXPECT_TRUE(eventually(
      [&] { return (log = log_of(pod.metadata.name, first)).find(words) != std::string::npos; },
      120s))
      << log << "\n"
      << to_manifest(must(scheduler.pods().get(pod.metadata.name))).get("status");
  return log;
}

void on_each_backend(const Scenario& scenario) {
  const char* chosen = std::getenv("KEELSON_TEST_BACKENDS");
  std::vector<std::jthread> threads;
  for (const std::string_view name :
       split(chosen != nullptr ? chosen : "nomad,docker_compose,k8s", ',')) {
    (void)settings_for(std::string(name));  // Servers are started by the test's own thread.
    threads.emplace_back([&scenario, backend = std::string(name)] {
      SCOPED_TRACE(backend);
      try {
        scenario(Site(backend));
      } catch (const std::exception& error) {
        ADD_FAILURE() << error.what();
      }
    });
  }
}

}  // namespace keelson::scheduler
