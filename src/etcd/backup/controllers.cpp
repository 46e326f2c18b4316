#include "controllers.h"

#include <algorithm>

#include "ages.h"
#include "request.h"
#include "schedule.h"

namespace keelson::etcd::backup {
namespace {

constexpr int request_workers = 4;

template <class P>
std::vector<P> values_of(const std::vector<std::shared_ptr<const P>>& shared) {
  std::vector<P> values;
  values.reserve(shared.size());
  for (const auto& value : shared) values.push_back(*value);
  return values;
}

std::string named_cluster(const Object& object) {
  const Json json = object.json().value_or(Json());
  return std::string(json["spec"]["cluster"].string_or());
}

/// Maps a cluster to the objects of `cache` that name it, but for those that have finished.
KeysOf<> waiting_for_cluster(Cache<>& cache) {
  const Index index = cache.add_index([](const Object& object) -> std::vector<std::string> {
    const Json json = object.json().value_or(Json());
    if (is_finished(json["status"])) return {};
    return {Key{std::string(object.ns()), std::string(json["spec"]["cluster"].string_or())}.text()};
  });
  return
      [&cache, index](const Object& cluster) { return cache.keys({index, cluster.key().text()}); };
}

void add_request_controller(Manager& manager, const Workshop& shared, const char* name,
                            const Resource& resource, const std::vector<std::string>& tasks,
                            Result<Next> (*reconcile)(const Workshop&, Request&)) {
  Cache<>& requests = manager.cache(resource);
  const auto subject = [tasks](const Object& job) -> std::vector<Key> {
    if (std::ranges::find(tasks, job.label(task_label).value_or("")) == tasks.end()) return {};
    return {{std::string(job.ns()), std::string(job.annotation(subject_annotation).value_or(""))}};
  };
  manager.controller(name)
      .reconciles(requests)
      .watches(shared.jobs, subject)
      .watches(manager.cache(objects::clusters()), waiting_for_cluster(requests))
      .workers(request_workers)
      .run([=, &resource, &requests](const Key& key, std::stop_token stop) -> Result<Next> {
        if (!requests.contains(key)) return Next::done();
        Workshop shop = shared;
        shop.client = shared.client.with_stop(std::move(stop));
        std::optional<Request> request = KEELSON_TRY(Request::read(shop, resource, key));
        return request ? reconcile(shop, *request) : Next::done();
      });
}

Result<Next> reconcile_schedule(const Workshop& shop, const Key& key, const Cache<>& clusters,
                                const Projection<BackupFacts>& known) {
  // From the server: by an old status, a backup that has expired would be taken again.
  Result<Object> found = shop.client.get(schedules(), key);
  if (failed_with(found, Code::not_found)) return Next::done();
  const Object schedule = KEELSON_TRY(std::move(found));
  const Json json = KEELSON_TRY(schedule.json());
  const Object cluster = clusters.get({key.ns, std::string(json["spec"]["cluster"].string_or())});
  std::vector<BackupFacts> made = values_of(known.list(key.ns));
  std::erase_if(made, [&](const BackupFacts& backup) { return backup.schedule != key.name; });
  const Time now = shop.clock.wall();
  const SchedulePlan plan = plan_schedule(json, std::move(made), cluster.uid(), now);

  if (!plan.create.is_null()) {
    const auto created = shop.client.send(Write::create(backups(), key.ns, plan.create));
    if (!created && created.error().code != Code::already_exists) {
      shop.events.warning(schedule, "BackupRefused", created.error().text());
      return fail(created.error());
    }
  }
  for (const BackupFacts& backup : plan.remove) {
    const auto removed =
        shop.client.send(Write::remove(backups(), backup.key, {.uid = backup.uid}));
    if (!removed && removed.error().code != Code::not_found) return fail(removed.error());
  }
  KEELSON_TRY(shop.client.update(schedules(), schedule,
                                 [&](Json& object) { object["status"] = plan.status; },
                                 {.subresource = "status"}));
  if (!plan.wake) return Next::done();
  // The calendar can jump, which the queue's clock doesn't notice.
  return Next::after(std::min<Duration>(*plan.wake - now, std::chrono::minutes(10)));
}

}  // namespace

void add_controllers(Manager& manager, const std::string& job_image) {
  const Workshop shop{manager.client(), manager.clock(), manager.events("keelson-etcd-backup"),
                      manager.cache(job_resource(), {.label_selector = std::string(task_label),
                                                     .metadata_only = true}),
                      job_image};
  for (const Resource* resource : {&backups(), &restores(), &schedules()}) {
    manager.part().inherit(manager.cache(*resource), manager.cache(objects::clusters()),
                           named_cluster);
  }
  add_request_controller(manager, shop, "etcd-backup", backups(), {"backup", "erase"},
                         reconcile_backup);
  add_request_controller(manager, shop, "etcd-restore", restores(), {"check"}, reconcile_restore);

  Cache<>& clusters = manager.cache(objects::clusters());
  const auto known = manager.cache(backups()).project(&facts_of);
  const auto names = clusters.project(
      [](const Object& cluster) { return ClusterName{cluster.key(), std::string(cluster.uid())}; });
  const std::shared_ptr<void> metrics =
      manager.metrics().add_source([known, names, &manager](std::string& text) {
        text += backup_metrics(values_of(names.list({}, manager.part().selector())),
                               values_of(known.list()), manager.clock().wall());
      });

  Cache<>& all_schedules = manager.cache(schedules());
  manager.controller("etcd-backup-schedule")
      .reconciles(all_schedules, generation_changed)
      .watches(manager.cache(backups()),
               [](const Object& backup) -> std::vector<Key> {
                 const auto schedule = backup.label(schedule_label);
                 if (!schedule) return {};
                 return {{std::string(backup.ns()), std::string(*schedule)}};
               })
      .watches(clusters, waiting_for_cluster(all_schedules),
               [](const Object& before, const Object& after) { return !before || !after; })
      // Holding `metrics` here keeps them for as long as the manager.
      .run([shop, &clusters, &all_schedules, known, metrics](const Key& key) -> Result<Next> {
        // Until the cache shows it, nobody has asked whose it is.
        if (!all_schedules.contains(key)) return Next::done();
        return reconcile_schedule(shop, key, clusters, known);
      });
}

}  // namespace keelson::etcd::backup
