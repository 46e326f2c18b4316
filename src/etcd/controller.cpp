#include <map>
#include <memory>
#include <mutex>

#include <keelson/client/finalizers.h>
#include <keelson/core/log.h>
#include <keelson/etcd/controller.h>

#include "backup/controllers.h"
#include "fittings.h"
#include "pass.h"

namespace keelson::etcd {
namespace {

// The caches only wake the controller: a pass reads what it decides on from the server.
Cache<>& waking_cache(Manager& manager, const Resource& resource) {
  return manager.cache(
      resource, {.label_selector = std::string(objects::cluster_label), .metadata_only = true});
}

std::vector<Key> cluster_of_object(const Object& object) {
  return {
      {std::string(object.ns()), std::string(object.label(objects::cluster_label).value_or(""))}};
}

// Passes over the operator's own writes to the status.
bool cluster_changed(const Object& before, const Object& after) {
  if (generation_changed(before, after)) return true;
  const Json was = before.json().value_or(Json());
  const Json is = after.json().value_or(Json());
  return was["metadata"]["labels"] != is["metadata"]["labels"] ||
         was["metadata"]["annotations"] != is["metadata"]["annotations"] ||
         (was["status"].contains("record") && !is["status"].contains("record"));
}

class ClusterReconciler {
 public:
  ClusterReconciler(Manager& manager, const Options& options)
      // One change of size makes more events than the default allowance.
      : workshop_{manager, manager.cache(objects::clusters()), options,
                  EventRecorder(manager.client(), "keelson-etcd",
                                {.burst = 200,
                                 .refill = std::chrono::seconds(30),
                                 .clock = &manager.clock()})},
        services_(waking_cache(manager, service_resource())),
        budgets_(waking_cache(manager, budget_resource())),
        source_(manager.metrics().add_source(
            [this](std::string& text) { workshop_.gauges.append_to(text); })) {}

  Result<Next> reconcile(const Key& key, const std::stop_token& stop) {
    const auto cluster = workshop_.manager.client().get(objects::clusters(), key, {}, stop);
    // The garbage collector removes what the cluster owns.
    if (failed_with(cluster, Code::not_found) || (cluster && is_deleting(*cluster))) {
      return forget(key);
    }
    if (!cluster) {
      if (stop.stop_requested()) return Next::done();
      log::warn("etcd pass failed", {{"cluster", key.text()}, {"error", cluster.error().text()}});
      return Next::after(std::chrono::seconds(5));
    }
    // The cache may have yet to show a new label.
    if (!workshop_.manager.part().seems_to_have(*cluster)) return forget(key);
    return run_pass(workshop_, memory_of(*cluster), *cluster, fittings_of(key), stop);
  }

  Next forget(const Key& key) {
    workshop_.gauges.forget(key);
    const std::scoped_lock lock(mutex_);
    memories_.erase(key);
    return Next::done();
  }

 private:
  // No key is reconciled twice at a time, so only the map needs the lock.
  Memory& memory_of(const Object& cluster) {
    const std::scoped_lock lock(mutex_);
    Memory& memory = memories_[cluster.key()];
    if (memory.uid != cluster.uid()) {
      memory = {.uid = std::string(cluster.uid()),
                .last_progress = workshop_.manager.clock().now()};
    }
    return memory;
  }

  [[nodiscard]] std::string fittings_of(const Key& key) const {
    const objects::Blueprint names{.name = key.name};
    std::string versions;
    for (const Object& object : {services_.get({key.ns, names.service()}),
                                 services_.get({key.ns, names.headless_service()}),
                                 budgets_.get({key.ns, names.service()})}) {
      versions.append(object.resource_version()).append("/");
    }
    return versions;
  }

  Workshop workshop_;
  Cache<>& services_;
  Cache<>& budgets_;
  std::mutex mutex_;
  std::map<Key, Memory> memories_;
  std::shared_ptr<void> source_;
};

}  // namespace

void add_controllers(Manager& manager, const Options& options) {
  const auto reconciler = std::make_shared<ClusterReconciler>(manager, options);
  ControllerBuilder builder = manager.controller("etcdcluster");
  builder.reconciles(manager.cache(objects::clusters()), cluster_changed).workers(options.workers);
  for (const Resource* resource :
       {&pod_resource(), &claim_resource(), &service_resource(), &budget_resource()}) {
    builder.watches(waking_cache(manager, *resource), cluster_of_object);
  }
  builder.elsewhere([reconciler](const Key& key, const std::stop_token& /*stop*/) {
    return reconciler->forget(key);
  });
  builder.run([reconciler](const Key& key, std::stop_token stop) {
    return reconciler->reconcile(key, stop);
  });
  backup::add_controllers(manager, options.job_image);
}

}  // namespace keelson::etcd
