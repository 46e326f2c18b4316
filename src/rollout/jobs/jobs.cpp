#include "jobs.h"

#include "job_controller.h"
#include "worker_controller.h"

namespace keelson::rollout {
namespace jobs {
namespace {

// The usual back-off would leave a gate closed for long after an outage.
constexpr std::chrono::seconds retry_at_latest{30};

std::vector<Key> lone_owner(const core::v1::Pod& pod) {
  if (pod.label(set_label) != "") return {};
  const std::optional<Owner> owner = controller_of(pod);
  if (!owner || !owner->is_a(worker_nodes())) return {};
  return {{std::string(pod.ns()), owner->name}};
}

std::vector<Key> job_of(const Object& worker) {
  const auto label = worker.label(job_label);
  if (!label) return {};
  const std::optional<Owner> owner = controller_of(worker);
  return {{std::string(worker.ns()), owner ? owner->name : std::string(*label)}};
}

template <class Reconciler>
Controller start(ControllerBuilder& builder, std::shared_ptr<Reconciler> reconciler) {
  return builder.run([reconciler = std::move(reconciler), self = builder.handle()](
                         const Key& key, std::stop_token stop) {
    Result<Next> next = reconciler->reconcile(key, stop);
    if (!next) self.enqueue_after(key, retry_at_latest);
    return next;
  });
}

void add_workers(Manager& manager, const std::shared_ptr<const Feeds>& feeds,
                 const Routing& routing, const std::shared_ptr<Prober>& prober) {
  ControllerBuilder builder = manager.controller("lone-worker");
  const auto workers =
      std::make_shared<WorkerController>(manager, feeds, routing, prober, builder.handle());
  builder
      .reconciles(feeds->workers.cache(),
                  [](const Object& before, const Object& after) {
                    return (before && is_lone_worker(before)) || (after && is_lone_worker(after));
                  })
      .watches(feeds->pods.cache(), lone_owner)
      .elsewhere([workers](const Key& key, const std::stop_token& /*stop*/) {
        return workers->forget(key);
      })
      .workers(4);
  const Controller queue = start(builder, workers);
  routing.on_change([feeds, queue](const Key& key) {
    const Shared<PodFacts> pod = feeds->pods.get(key);
    if (pod && pod->family == family_of(key.ns, "")) queue.enqueue({key.ns, pod->worker});
  });
}

void add_carbon_jobs(Manager& manager, const Feeds& feeds) {
  Cache<Object>& cache = manager.cache(carbon_jobs());
  // kube-sharding's workers may have no owner, and a label that is not the job's name.
  const Index by_label = cache.add_index([](const Object& job) {
    return std::vector{family_of(job.ns(), job.label(job_label).value_or(job.name()))};
  });
  ControllerBuilder builder = manager.controller("carbonjob");
  builder.reconciles(cache)
      .watches(feeds.workers.cache(),
               [&cache, by_label](const Object& worker) {
                 std::vector<Key> keys = job_of(worker);
                 if (keys.empty() || controller_of(worker)) return keys;
                 for (Key& job : cache.keys({by_label, family_of(worker.ns(), keys[0].name)})) {
                   keys.push_back(std::move(job));
                 }
                 return keys;
               })
      .workers(2);
  start(builder, std::make_shared<JobController>(manager, feeds.workers.cache()));
}

}  // namespace
}  // namespace jobs

bool is_lone_worker(const Object& worker) {
  for (const auto owner : worker.metadata().owner_references()) {
    if (owner.controller().value_or(false)) return owner.kind() != rolling_sets().kind;
  }
  return worker.label(set_label).value_or("").empty() || worker.label(jobs::job_label);
}

void add_jobs(Manager& manager, const std::shared_ptr<const Feeds>& feeds, const Routing& routing,
              const std::shared_ptr<Prober>& prober) {
  jobs::add_workers(manager, feeds, routing, prober);
  jobs::add_carbon_jobs(manager, *feeds);
}

}  // namespace keelson::rollout
