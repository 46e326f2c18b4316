#include <keelson/rollout/controller.h>

#include "disruption/disruption.h"
#include "jobs/jobs.h"
#include "names.h"
#include "reconciler.h"
#include "takeover/takeover.h"
#include "worker_mirror.h"

namespace keelson::rollout {
namespace {

constexpr std::chrono::seconds longest_retry{10};

// Groups and lone sets share one queue, so a key's name starts with its kind.
Key key_of(const Target& target) { return {target.key.ns, target.text()}; }

// Also notes that its shard needs another look.
std::vector<Key> root_of_member(const Feeds& feeds, const Object& pod_or_worker) {
  const std::string_view set = pod_or_worker.label(set_label).value_or("");
  if (set.empty()) return {};
  feeds.touches.touch(set_family(pod_or_worker));
  return {key_of(feeds.root_of({std::string(pod_or_worker.ns()), std::string(set)}))};
}

std::vector<Key> worker_of_pod(const Object& pod) {
  const std::optional<Owner> owner = controller_of(pod);
  if (!owner || !owner->is_a(worker_nodes())) return {};
  return {{std::string(pod.ns()), owner->name}};
}

std::vector<Key> owning_root(const Object& object) {
  const std::optional<Owner> owner = controller_of(object);
  if (!owner || !(owner->is_a(shard_groups()) || owner->is_a(rolling_sets()))) return {};
  const auto kind =
      owner->is_a(shard_groups()) ? Target::Kind::shard_group : Target::Kind::rolling_set;
  return {key_of({kind, {std::string(object.ns()), owner->name}})};
}

std::vector<Key> roots_of_set(const Object& set) {
  std::vector<Key> keys = owning_root(set);
  if (!keys.empty()) return keys;
  keys.push_back(key_of({Target::Kind::rolling_set, set.key()}));
  if (const auto group = set.label(group_label)) {
    keys.push_back(
        key_of({Target::Kind::shard_group, {std::string(set.ns()), std::string(*group)}}));
  }
  return keys;
}

std::vector<Key> every_root(const Feeds& feeds) {
  std::vector<Key> keys;
  for (const Key& set : feeds.sets.cache().keys()) keys.push_back(key_of(feeds.root_of(set)));
  return keys;
}

// The planner reads nothing of a worker but whose it is, and what its spec asks for.
bool concerns_planner(const Object& before, const Object& after) {
  if (!before || !after || owner_family(before) != owner_family(after) ||
      after.metadata().deletion_timestamp().has_value()) {
    return true;
  }
  if (before.metadata().generation() == after.metadata().generation()) return false;
  const auto requests = [](const WorkerFacts& facts) {
    return std::tuple(facts.reclaim, facts.releasing, facts.to_delete);
  };
  return requests(WorkerFacts::of(before)) != requests(WorkerFacts::of(after));
}

void add_planner(Manager& manager, const Services& services) {
  using core::v1::Node;
  using core::v1::Pod;
  const std::shared_ptr<const Feeds>& feeds = services.feeds;
  ControllerBuilder builder = manager.controller("rollout");
  const auto self = builder.handle();
  const auto reconciler = std::make_shared<Reconciler>(
      manager, services, [self](const Target& target) { self.enqueue(key_of(target)); });
  services.routing.on_change([feeds, self](const Key& key) {
    const Pod pod = feeds->pods.cache().get(key);
    if (!pod) return;
    for (const Key& root : root_of_member(*feeds, pod)) self.enqueue(root);
  });
  builder
      .watches(feeds->groups.cache(),
               [](const Object& group) {
                 return std::vector{key_of({Target::Kind::shard_group, group.key()})};
               })
      .watches(feeds->sets.cache(), roots_of_set)
      .watches(feeds->revisions.cache(), owning_root)
      .watches(
          feeds->workers.cache(),
          [feeds](const Object& worker) { return root_of_member(*feeds, worker); },
          [feeds](const Object& before, const Object& after) {
            // Its set's next pass must not write on an earlier state of it.
            if (after && owner_family(after).empty()) feeds->touches.touch(set_family(after));
            return concerns_planner(before, after);
          })
      .watches(feeds->pods.cache(), [feeds](const Pod& pod) { return root_of_member(*feeds, pod); })
      .watches(feeds->claims.cache(),
               [feeds](const Object& claim) { return root_of_member(*feeds, claim); })
      .watches(
          feeds->nodes, [feeds](const Node& /*node*/) { return every_root(*feeds); },
          [](const Node& before, const Node& after) {
            return is_unreachable(before) != is_unreachable(after) ||
                   (before && is_cordoned(before)) != (after && is_cordoned(after));
          })
      .workers(4)
      .run([reconciler, self, metrics = services.metrics, &clock = manager.clock()](
               const Key& key, std::stop_token stop) -> Result<Next> {
        const Target target = KEELSON_TRY(Target::parse(key.name, key.ns));
        const Instant start = clock.now();
        auto next = reconciler->reconcile(target, stop);
        metrics->synced(target, clock.now() - start, next ? nullptr : &next.error());
        // After a long outage the usual back-off would leave gates closed for as long again.
        if (!next) self.enqueue_after(key, longest_retry);
        return next;
      });
}

void add_mirror(Manager& manager, const Services& services) {
  const std::shared_ptr<const Feeds>& feeds = services.feeds;
  const auto mirror = std::make_shared<WorkerMirror>(manager, services);
  ControllerBuilder builder = manager.controller("workernode");
  const auto self = builder.handle();
  services.prober->on_change([self](const Key& worker) { self.enqueue(worker); });
  services.routing.on_change([feeds, self](const Key& key) {
    if (const Shared<PodFacts> pod = feeds->pods.get(key)) self.enqueue({key.ns, pod->worker});
  });
  builder.reconciles(feeds->workers.cache())
      .watches(feeds->pods.cache(), worker_of_pod)
      // Few, so that a busy API server spends its time on the steps that restore capacity.
      .workers(2)
      .run([mirror, metrics = services.metrics, &clock = manager.clock()](const Key& key,
                                                                          std::stop_token stop) {
        const Instant start = clock.now();
        auto next = mirror->reconcile(key, stop);
        metrics->synced_worker(key, clock.now() - start, next ? nullptr : &next.error());
        return next;
      });
}

}  // namespace

void add_controllers(Manager& manager) {
  const auto feeds = std::make_shared<const Feeds>(manager);
  manager.part().inherit(feeds->sets.cache(), feeds->groups.cache());
  manager.part().inherit(feeds->workers.cache(), feeds->sets.cache());
  manager.part().inherit(feeds->workers.cache(), manager.cache(carbon_jobs()));
  const Services services{feeds, Routing(manager, feeds), add_prober(manager),
                          std::make_shared<RolloutMetrics>(manager, feeds),
                          std::make_shared<WriteQueue>(manager.client(), Ledger::max_intents)};
  manager.add_task("rollout steps",
                   [queue = services.steps](std::stop_token stop) { return queue->run(stop); });
  services.prober->on_answer(
      [metrics = services.metrics](const CheckPlan& plan, bool success, Duration took) {
        metrics->probed(plan.context.set, success, took);
      });
  add_planner(manager, services);
  add_mirror(manager, services);
  add_disruption_budgets(manager, feeds);
  add_evictions(manager, feeds);
  add_teardown(manager, feeds, services.routing);
  add_finalizer_sweep(manager, feeds);
  add_jobs(manager, feeds, services.routing, services.prober);
}

}  // namespace keelson::rollout
