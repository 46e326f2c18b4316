#include <algorithm>

#include <keelson/core/text.h>
#include <keelson/scheduler/containers.h>

#include "backend.h"
#include "registry.h"

namespace keelson::scheduler {
namespace {

Result<std::string> choose_container(const Pod& pod, const std::string& wanted) {
  if (wanted.empty() && pod.spec.containers.size() == 1) return pod.spec.containers.front().name;
  std::string names;
  for (const auto* containers : {&pod.spec.containers, &pod.spec.init_containers}) {
    for (const Container& container : *containers) {
      if (container.name == wanted) return wanted;
      names += (names.empty() ? "" : ", ") + printable(container.name);
    }
  }
  return fail(Code::invalid,
              (wanted.empty() ? "" : "there is no container " + quote(wanted) + "; ") +
                  "choose one of the pod's containers: " + names);
}

Result<NodeDetail> sum_up_node(detail::Backend& backend, const Key& key, const Call& call) {
  NodeDetail detail;
  detail.node = KEELSON_TRY(
      detail::get_manifest(backend, Kind::node, key, call).and_then(from_manifest<Node>));
  PodSpec all;
  for (Json& manifest : KEELSON_TRY(backend.adapter->pods_on(key.name, call))) {
    const Pod pod = KEELSON_TRY(from_manifest<Pod>(std::move(manifest)));
    if (pod.status.phase == "Succeeded" || pod.status.phase == "Failed") continue;
    const Usage usage = usage_of(pod.spec);
    detail.pods.push_back({pod.metadata.key(), usage});
    all.containers.push_back({.requests = {usage.cpu_request_millis, usage.memory_request_bytes},
                              .limits = {usage.cpu_limit_millis, usage.memory_limit_bytes}});
  }
  std::ranges::sort(detail.pods, {}, &PodUsage::pod);
  detail.total = usage_of(all);
  return detail;
}

Result<Pod> read_pod(detail::Backend& backend, const Key& key, const Call& call) {
  return from_manifest<Pod>(KEELSON_TRY(detail::get_manifest(backend, Kind::pod, key, call)));
}

}  // namespace

Result<Scheduler> Scheduler::open(std::string_view backend, Settings settings) {
  auto adapter = KEELSON_TRY(find_adapter(backend))(settings);
  if (!adapter) return fail(adapter.error().during("open " + std::string(backend)));
  auto state = std::make_shared<detail::Backend>();
  state->name = backend;
  state->adapter = *std::move(adapter);
  state->connection = state->adapter->connection();
  if (!settings.ns.empty()) state->connection.ns = settings.ns;
  state->logger = std::move(settings.logger);
  write_log(state->logger, log::Level::debug, "opened a backend",
            {{"backend", backend}, {"server", state->connection.server}});
  return Scheduler(std::move(state));
}

void Scheduler::close() const {
  backend_->closing.request_stop();
  const std::lock_guard watches_have_ended(backend_->watching);
}

const std::string& Scheduler::backend() const { return backend_->name; }
const Connection& Scheduler::connection() const { return backend_->connection; }

Result<std::string> Scheduler::version(const Options& options) const {
  return detail::perform(*backend_, options, detail::read_timeout,
                         "ask the version of " + backend(),
                         [&](const Call& call) { return backend_->adapter->version(call); });
}

Objects<Node> Scheduler::nodes() const { return {backend_, Kind::node, ""}; }
Objects<Namespace> Scheduler::namespaces() const { return {backend_, Kind::ns, ""}; }

Objects<Config> Scheduler::configs(std::string_view ns) const {
  return {backend_, Kind::config, std::string(ns)};
}

Objects<Service> Scheduler::services(std::string_view ns) const {
  return {backend_, Kind::service, std::string(ns)};
}

Objects<Pod> Scheduler::pods(std::string_view ns) const {
  return {backend_, Kind::pod, std::string(ns)};
}

Objects<Workload> Scheduler::replication_controllers(std::string_view ns) const {
  return {backend_, Kind::replication_controller, std::string(ns)};
}

Objects<Workload> Scheduler::stateful_sets(std::string_view ns) const {
  return {backend_, Kind::stateful_set, std::string(ns)};
}

Objects<Workload> Scheduler::daemon_sets(std::string_view ns) const {
  return {backend_, Kind::daemon_set, std::string(ns)};
}

Objects<Workload> Scheduler::deployments(std::string_view ns) const {
  return {backend_, Kind::deployment, std::string(ns)};
}

Objects<Workload> Scheduler::replica_sets(std::string_view ns) const {
  return {backend_, Kind::replica_set, std::string(ns)};
}

Objects<Json> Scheduler::manifests(Kind kind, std::string_view ns) const {
  return {backend_, kind, std::string(ns)};
}

Result<NodeDetail> Scheduler::describe_node(const std::string& name, const Options& options) const {
  const Key key = KEELSON_TRY(detail::locate(*backend_, Kind::node, "", name));
  return detail::perform(*backend_, options, detail::read_timeout,
                         detail::operation(*backend_, "describe", Kind::node, key),
                         [&](const Call& call) { return sum_up_node(*backend_, key, call); });
}

Result<std::vector<Event>> Scheduler::events(const Key& pod, const Options& options) const {
  const Key key = KEELSON_TRY(detail::locate(*backend_, Kind::pod, pod.ns, pod.name));
  auto events = detail::perform(*backend_, options, detail::read_timeout,
                                detail::operation(*backend_, "get the events of", Kind::pod, key),
                                [&](const Call& call) -> Result<std::vector<Event>> {
                                  return backend_->adapter->events(
                                      KEELSON_TRY(read_pod(*backend_, key, call)), call);
                                });
  if (!events) return events;
  std::ranges::stable_sort(*events, {}, [](const Event& event) {
    return event.last_time ? event.last_time : event.event_time;
  });
  return events;
}

Result<> Scheduler::logs(const Key& pod, const LogOptions& what, const EachPiece& each,
                         const Options& options) const {
  const Key key = KEELSON_TRY(detail::locate(*backend_, Kind::pod, pod.ns, pod.name));
  if (what.tail_lines.value_or(0) < 0 || (what.since && what.since->count() <= 0)) {
    return fail(Code::invalid, "a log's tail can't be negative, and its age must be positive");
  }
  return detail::perform(*backend_, options, detail::no_timeout,
                         detail::operation(*backend_, "get the log of", Kind::pod, key),
                         [&](const Call& call) -> Result<> {
                           const Pod found = KEELSON_TRY(read_pod(*backend_, key, call));
                           LogOptions chosen = what;
                           chosen.container = KEELSON_TRY(choose_container(found, what.container));
                           Result<> read = backend_->adapter->logs(found, chosen, each, call);
                           const bool time_is_up =
                               !read && failed_with(call.pause({}), Code::timeout);
                           return what.follow && time_is_up ? Result<>() : read;
                         });
}

Result<std::vector<Json>> Scheduler::parse(std::string_view bytes, const Options& options) const {
  const detail::Attempt attempt(*backend_, options, detail::read_timeout);
  return backend_->adapter->parse(bytes, attempt.call());
}

Result<std::vector<Written>> Scheduler::apply(std::vector<Json> manifests, const Options& options,
                                              const EachWritten& each) const {
  return detail::submit(*backend_, Submission::Verb::apply, std::move(manifests), "", options,
                        each);
}

Result<std::vector<Written>> Scheduler::create(std::vector<Json> manifests, const Options& options,
                                               const EachWritten& each) const {
  return detail::submit(*backend_, Submission::Verb::create, std::move(manifests), "", options,
                        each);
}

}  // namespace keelson::scheduler
