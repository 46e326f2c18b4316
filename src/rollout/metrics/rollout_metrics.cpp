#include <algorithm>
#include <array>
#include <iterator>

#include <fmt/format.h>

#include <keelson/runtime/conditions.h>

#include "metrics.h"
#include "scopes.h"
#include "write_report.h"

namespace keelson::rollout {
namespace telemetry {
namespace {

constexpr Family sync_latency{.summary = "carbon_controller_controller_sync_latency",
                              .subject = "reconciles"};
constexpr Family change_latency{.summary = "carbon_controller_update_crd_latency",
                                .subject = "changes of a spec to reach the controller"};
constexpr Family complete_latency{.summary = "carbon_controller_complete_latency",
                                  .subject = "versions to become complete"};
constexpr Family failover_latency{.summary = "carbon_controller_failover_latency",
                                  .subject = "backups to take over"};
constexpr Family probe_latency{.summary = "carbon_healthcheck_lv7_healthcheck_http_latency",
                               .subject = "HTTP health checks"};

struct SetGauge {
  std::string_view name;
  std::string_view help;
  std::string_view field;  ///< Of the status. Empty for whether it is below its floor.
};

constexpr auto set_gauges = std::to_array<SetGauge>({
    {"carbon_controller_replica_counter", "Replicas.", "replicas"},
    {"carbon_controller_assigned_replica_counter", "Replicas with a node.", "allocatedReplicas"},
    {"carbon_controller_available_replica_counter", "Replicas that serve.", "availableReplicas"},
    {"carbon_controller_ready_replica_counter", "Replicas that have served for minReadySeconds.",
     "readyReplicas"},
    {"carbon_controller_rollingset_worker_counter", "Workers.", "workers"},
    {"carbon_controller_rollingset_releasing_worker", "Workers on their way out.",
     "releasingWorkers"},
    {"carbon_rollingset_version_count_gauge", "Versions that have replicas.", "versionCount"},
    {"carbon_controller_rollingset_below_min_health", "1 while a set is below its floor.", ""},
});

// Sets of one name in several namespaces have the same labels, and are added up.
void append_gauges(std::string& text, const Feeds& feeds, const keelson::Part& part) {
  std::map<std::string, std::array<std::int64_t, set_gauges.size()>> totals;
  for (const Key& key : feeds.sets.cache().keys()) {
    const Shared<Document> set = feeds.sets.get(key);
    if (!set || set->status().empty()) continue;
    if (!part.is_whole() && !part.seems_to_have(feeds.sets.cache().get(key))) continue;
    auto& values = totals[set_scope(feeds, set.get())];
    const bool below = !set->status()["serviceReady"].bool_or(true);
    for (std::size_t index = 0; index < values.size(); ++index) {
      const std::string_view field = set_gauges[index].field;
      values[index] += field.empty() ? std::int64_t{below} : set->status()[field].int_or();
    }
  }
  for (std::size_t index = 0; index < set_gauges.size() && !totals.empty(); ++index) {
    const SetGauge& gauge = set_gauges[index];
    append_header(text, gauge.name, "gauge", gauge.help);
    for (const auto& [scope, values] : totals) {
      fmt::format_to(std::back_inserter(text), "{}{{{}}} {}\n", gauge.name, scope, values[index]);
    }
  }
}

// What alerts need and kube-sharding's metrics lack: the namespace, and why a root is held up.
void append_conditions(std::string& text, const Feeds& feeds, const Selector& selector) {
  constexpr std::string_view name = "keelson_rollout_condition";
  append_header(text, name, "gauge", "1 if the condition of a group or a lone set is true.");
  for (const auto& [feed, resource] :
       {std::pair(&feeds.groups, &shard_groups()), std::pair(&feeds.sets, &rolling_sets())}) {
    for (const Shared<Document>& root : feed->list({}, selector)) {
      if (root->owner && root->owner->is_a(shard_groups())) continue;
      for (const Json& condition : root->status()["conditions"].items()) {
        std::string labels;
        append_label(labels, "namespace", root->key.ns);
        append_label(labels, "kind", resource->kind);
        append_label(labels, "name", root->key.name);
        append_label(labels, "condition", condition["type"].string_or());
        append_label(labels, "reason", condition["reason"].string_or());
        fmt::format_to(std::back_inserter(text), "{}{{{}}} {:d}\n", name, labels,
                       condition["status"] == "True");
      }
    }
  }
}

std::string_view controller_name(const Target& target) {
  return target.kind == Target::Kind::shard_group ? "shardgroup-controller"
                                                  : "rollingset-controller";
}

std::string sync_labels(std::string_view controller, const Error* error) {
  const bool raced =
      error != nullptr && (error->code == Code::conflict || error->code == Code::not_found);
  std::string labels;
  append_label(labels, "controller", controller);
  append_label(labels, "success", error == nullptr ? "true" : raced ? "conflict" : "false");
  return labels;
}

std::string kind_labels(const Target& target) {
  std::string labels;
  append_label(labels, "kind", target.resource().kind);
  append_label(labels, "controller", controller_name(target));
  return labels;
}

// A write that only removes fields leaves its manager's time as it was. The status counts too, as
// it has not seen this spec, and so was written before it.
std::optional<Time> spec_written(const Object& root) {
  std::optional<Time> latest = root.metadata().creation_timestamp();
  const Json managers = root.managed_fields().value_or(Json());
  for (const Json& entry : managers.items()) {
    if (!entry["fieldsV1"].contains("f:spec") && entry["subresource"] != "status") continue;
    if (const auto time = parse_time(entry["time"].string_or())) {
      latest = std::max(latest.value_or(*time), *time);
    }
  }
  return latest;
}

// Whether a version that this process didn't see begin has yet to be complete for the first time.
bool never_completed(const Document& root, Time written) {
  const Json& condition = find_condition(root.status(), "Complete");
  const auto since = parse_time(condition["lastTransitionTime"].string_or());
  if (!since) return true;
  if (condition["status"] == "True") {
    return root.status()["observedGeneration"] != root.generation && written >= *since;
  }
  // The status follows the record at once. If it turned later, a replica was lost or added.
  return *since <= written + std::chrono::seconds(2);
}

}  // namespace
}  // namespace telemetry

struct RolloutMetrics::State {
  struct Newest {
    std::string uid;
    std::int64_t revision = 0;
    bool pending = false;
  };

  State(Manager& of, std::shared_ptr<const Feeds> all) : manager(of), feeds(std::move(all)) {}

  void observe(const telemetry::Family& family, const std::string& scope, std::string_view labels,
               Duration took) {
    // The API server's clock may be ahead of ours.
    table.observe(family, scope, labels,
                  telemetry::milliseconds_of(std::max(took, Duration::zero())), clock.now());
  }

  const Feed<Object, Document>& feed_of(Target::Kind kind) const {
    return kind == Target::Kind::shard_group ? feeds->groups : feeds->sets;
  }

  Manager& manager;
  const Clock& clock = manager.clock();
  std::shared_ptr<const Feeds> feeds;
  telemetry::SeriesTable table{[this] { return telemetry::live_scopes(*feeds); }};
  std::mutex mutex;
  std::map<std::pair<Target::Kind, Key>, Newest> newest;

  // Last, so that they are taken away first.
  Hook requests = manager.client().observe([this](const RequestInfo& request) {
    telemetry::report_request(request, *feeds, table, clock.now());
  });
  Hook scrapes = manager.metrics().add_source([this](std::string& text) {
    table.append_to(text, clock.now());
    // A standby knows the same numbers, and a sum over the processes would count them twice.
    if (!manager.still_leader()) return;
    telemetry::append_gauges(text, *feeds, manager.part());
    telemetry::append_conditions(text, *feeds, manager.part().selector());
  });
};

RolloutMetrics::RolloutMetrics(Manager& manager, std::shared_ptr<const Feeds> feeds)
    : state_(std::make_unique<State>(manager, std::move(feeds))) {}

RolloutMetrics::~RolloutMetrics() = default;

void RolloutMetrics::synced(const Target& root, Duration took, const Error* error) {
  const Shared<Document> found = state_->feed_of(root.kind).get(root.key);
  if (!found || !state_->manager.part().selector().matches(found->json["metadata"]["labels"])) {
    const std::scoped_lock lock(state_->mutex);
    state_->newest.erase({root.kind, root.key});
    return;
  }
  state_->observe(telemetry::sync_latency, telemetry::root_scope(*state_->feeds, root),
                  telemetry::sync_labels(telemetry::controller_name(root), error), took);
}

void RolloutMetrics::synced_worker(const Key& worker, Duration took, const Error* error) {
  state_->observe(telemetry::sync_latency,
                  telemetry::member_scope(*state_->feeds, worker.ns, worker.name),
                  telemetry::sync_labels("carbon-worker-controller", error), took);
}

void RolloutMetrics::saw_spec(const Target& target, const Document& root) {
  // After a restart, every spec is read again.
  if (root.status()["observedGeneration"] == root.generation) return;
  const Object whole = state_->feed_of(target.kind).cache().get(target.key);
  if (whole.uid() != root.uid || whole.metadata().generation() != root.generation) return;
  if (const std::optional<Time> written = telemetry::spec_written(whole)) {
    state_->observe(telemetry::change_latency, telemetry::root_scope(*state_->feeds, target),
                    telemetry::kind_labels(target), state_->clock.wall() - *written);
  }
}

void RolloutMetrics::saw_progress(const Target& target, const Document& root,
                                  std::span<const Shared<RevisionFacts>> revisions, bool complete) {
  const auto last = std::ranges::max_element(revisions, {}, &RevisionFacts::number);
  if (last == revisions.end() || (*last)->number == 0) return;
  const RevisionFacts& record = **last;
  {
    const std::scoped_lock lock(state_->mutex);
    State::Newest& newest = state_->newest[{target.kind, target.key}];
    if (newest.uid != root.uid) {
      newest = {root.uid, record.number, telemetry::never_completed(root, record.created)};
    } else if (newest.revision < record.number) {
      newest = {root.uid, record.number, true};
    }
    if (!complete || !std::exchange(newest.pending, false)) return;
  }
  state_->observe(telemetry::complete_latency, telemetry::root_scope(*state_->feeds, target),
                  telemetry::kind_labels(target), state_->clock.wall() - record.created);
}

void RolloutMetrics::failed_over(const Key& set, Time backup_created) {
  state_->observe(telemetry::failover_latency,
                  telemetry::root_scope(*state_->feeds, {Target::Kind::rolling_set, set}), {},
                  state_->clock.wall() - backup_created);
}

void RolloutMetrics::probed(const Key& set, bool success, Duration took) {
  state_->observe(telemetry::probe_latency,
                  telemetry::root_scope(*state_->feeds, {Target::Kind::rolling_set, set}),
                  success ? R"(success="true")" : R"(success="false")", took);
}

}  // namespace keelson::rollout
