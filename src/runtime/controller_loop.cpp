#include "controller_loop.h"

#include <algorithm>
#include <iterator>
#include <thread>

#include <keelson/core/log.h>
#include <keelson/runtime/owners.h>

#include "catching.h"

namespace keelson::detail {
namespace {

class ReconcileMetrics {
 public:
  ReconcileMetrics(const Metrics& all, const ControllerSpec& spec) {
    const Metrics::Labels labels{{"controller", spec.name}};
    const auto ending_in = [&](const char* result) {
      return all.counter("controller_runtime_reconcile_total", "Reconciles, by how they ended.",
                         {{"controller", spec.name}, {"result", result}});
    };
    succeeded_ = ending_in("success");
    requeued_ = ending_in("requeue_after");
    failed_ = ending_in("error");
    errors_ = all.counter("controller_runtime_reconcile_errors_total",
                          "Reconciles that failed or threw.", labels);
    time_ = all.histogram("controller_runtime_reconcile_time_seconds", "How long reconciles took.",
                          labels);
    active_ = all.gauge("controller_runtime_active_workers", "Reconciles in progress.", labels);
    all.gauge("controller_runtime_max_concurrent_reconciles", "The number of workers.", labels)
        .set(spec.workers);
  }

  void began() const { active_.add(1); }

  void ended(const Result<Next>& next, Duration took) const {
    active_.add(-1);
    time_.observe(std::chrono::duration<double>(took).count());
    (!next ? failed_ : next->delay() ? requeued_ : succeeded_).add();
    if (!next) errors_.add();
  }

 private:
  Counter succeeded_;
  Counter requeued_;
  Counter failed_;
  Counter errors_;
  Histogram time_;
  Gauge active_;
};

std::vector<Key> owner_keys(const std::vector<Informer*>& reconciled, const Object& object) {
  const auto owner = controller_of(object);
  for (const Informer* cache : reconciled) {
    const Resource& resource = cache->resource();
    if (owner && owner->is_a(resource)) {
      return {{std::string(resource.namespaced ? object.ns() : ""), owner->name}};
    }
  }
  return {};
}

void enqueue_change(const ControllerSpec& spec, const ControllerSpec::Source& source,
                    const Object& before, const Object& after) {
  if (source.when && !source.when(before, after)) return;
  std::vector<Key> keys;
  for (const Object* object : {&before, &after}) {
    if (!*object) continue;
    for (Key& key : source.keys ? source.keys(*object) : owner_keys(spec.reconciled, *object)) {
      keys.push_back(std::move(key));
    }
  }
  // Were a key added twice, a worker could take it in between and so run twice for one change.
  std::sort(keys.begin(), keys.end());
  keys.erase(std::unique(keys.begin(), keys.end()), keys.end());
  for (const Key& key : keys) spec.queue->add(key);
}

Subscription feed_queue(const ControllerSpec& spec, const ControllerSpec::Source& source) {
  return source.cache->subscribe_objects({
      .added = [&](const Object& object) { enqueue_change(spec, source, {}, object); },
      .updated =
          [&](const Object& before, const Object& after) {
            // A predicate that compares the two would pass over every resync.
            const bool resync = before.resource_version() == after.resource_version();
            enqueue_change(spec, source, resync ? Object() : before, after);
          },
      .deleted = [&](const Object& object) { enqueue_change(spec, source, object, {}); },
      .resync = spec.resync,
  });
}

void retry_failed(const ControllerSpec& spec, const Key& key, const Error& error) {
  const Duration delay = spec.queue->retry(key);
  // A cache that lags makes conflicts routine. They are news only if they go on.
  const bool routine = error.code == Code::conflict && delay < std::chrono::seconds(1);
  (routine ? log::debug : log::error)("reconcile failed", {{"controller", spec.name},
                                                           {"key", key.text()},
                                                           {"error", error.text()},
                                                           {"retry_in", format_duration(delay)}});
}

Result<Next> reconcile_if_ours(const ControllerSpec& spec, const Key& key,
                               const std::stop_token& stop) {
  if (spec.part->is_whole()) return spec.reconcile(key, stop);
  bool foreign = false;
  for (const Informer* cache : spec.reconciled) {
    const Object object = cache->get_object(key);
    if (!object) continue;
    foreign = !KEELSON_TRY(spec.part->has(object, stop));
    if (!foreign) break;
  }
  if (!foreign) return spec.reconcile(key, stop);
  return spec.elsewhere ? spec.elsewhere(key, stop) : Next::done();
}

void work_off_queue(const ControllerSpec& spec, const ReconcileMetrics& metrics, const Clock& clock,
                    const std::stop_token& stop) {
  while (const auto key = spec.queue->take(stop)) {
    const Instant start = clock.now();
    metrics.began();
    const Result<Next> next = catching([&] { return reconcile_if_ours(spec, *key, stop); });
    metrics.ended(next, clock.now() - start);
    if (next) {
      spec.queue->forget(*key);
      if (const auto delay = next->delay()) spec.queue->add_after(*key, *delay);
    } else if (!stop.stop_requested()) {
      retry_failed(spec, *key, next.error());
    }
    spec.queue->done(*key);
  }
}

}  // namespace

Result<> check_controller(const ControllerSpec& spec) {
  const auto refuse = [&](const std::string& problem) {
    return fail(Code::invalid, "controller " + spec.name + ' ' + problem);
  };
  if (spec.workers < 1) return refuse("needs at least one worker");
  for (const ControllerSpec::Source& source : spec.sources) {
    if (!source.keys && spec.reconciled.empty()) {
      return refuse("has owns() but no reconciles() to say what kind the owners are");
    }
  }
  return {};
}

void run_controller(const ControllerSpec& spec, const Metrics& metrics, const Clock& clock,
                    const std::stop_token& stop) {
  std::vector<Subscription> subscriptions;
  // A predicate may pass over the change of a label or an owner.
  for (Informer* cache : spec.reconciled) {
    std::ranges::move(spec.part->follow(*cache, [&](const Key& key) { spec.queue->add(key); }),
                      std::back_inserter(subscriptions));
  }
  for (const auto& source : spec.sources) subscriptions.push_back(feed_queue(spec, source));
  // So that an owner is reconciled once at the start, not once for each object that it has.
  for (const Subscription& subscription : subscriptions) {
    if (!subscription.wait_caught_up(stop)) return;
  }

  log::debug("controller started", {{"controller", spec.name}, {"workers", spec.workers}});
  const ReconcileMetrics reconciles(metrics, spec);
  const auto work = [&] { work_off_queue(spec, reconciles, clock, stop); };
  std::vector<std::jthread> others;
  others.reserve(spec.workers);
  for (int i = 1; i < spec.workers; ++i) others.emplace_back(work);
  work();
}

}  // namespace keelson::detail
