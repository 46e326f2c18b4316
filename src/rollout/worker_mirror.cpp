#include "worker_mirror.h"

#include <keelson/runtime/conditions.h>

#include "names.h"
#include "spec.h"
#include "worker_status.h"
#include "writes.h"

namespace keelson::rollout {
namespace {

// A state that passes by itself is reported only if it lasts, which halves the writes of a rollout.
constexpr std::chrono::seconds patience_when_new{60};
constexpr std::chrono::seconds patience{20};

Json status_without_set(const Json& worker, Time now) {
  Json status = worker["status"];
  set_condition(
      status,
      {"Complete", false, "NoRollingSet",
       "only a RollingSet's workers get a pod; for a single pod, make one with replicas: 1",
       worker["metadata"]["generation"].int_or()},
      now);
  return status;
}

}  // namespace

Result<Next> WorkerMirror::reconcile(const Key& key, std::stop_token stop) {
  Object worker = feeds_->workers.cache().get(key);
  if (awaits_own_write(worker, key) || !worker) return Next::done();
  const Time now = manager_.clock().wall();
  const WorkerFacts facts = WorkerFacts::of(worker);
  const bool stray = facts.owner_uid.empty() && !worker.label(set_label);
  if (facts.terminating || (!facts.ours && !stray)) return Next::done();

  Json json = KEELSON_TRY(worker.json());
  Next next = Next::done();
  Json status;
  if (stray) {
    status = status_without_set(json, now);
  } else {
    const auto set = feeds_->labelled_set(key.ns, worker.label(set_label).value_or(""));
    const core::v1::Pod pod = feeds_->pods.cache().get({key.ns, pod_name(key.name, facts.uid)});
    if (!pod || !is_controlled_by(pod, worker)) return Next::done();
    // Sets are not watched, since their status changes all the time.
    if (!set) return facts.owner_uid.empty() ? Next::done() : Next::after(std::chrono::seconds(1));

    const PodFacts of_pod = PodFacts::of(pod);
    const Time available_at = of_pod.available_at(Timing::of(set->spec()).min_ready);
    const WorkerOutlook outlook{of_pod.serving() && available_at <= now};
    const WorkerState state = worker_state(of_pod, outlook);
    const Time due = of_pod.since + (json.get("status").empty() ? patience_when_new : patience);
    // The kubelet is about to report that the pod is unready, and `since` will move then.
    if (state.passing && of_pod.ready) return Next::done();
    if (state.passing && now < due) return Next::after(due - now);
    if (of_pod.serving() && available_at > now) next = Next::after(available_at - now);
    if (json.get("spec")["version"] != of_pod.template_id) {
      worker = KEELSON_TRY(follow_version(worker, *set, of_pod, stop));
      if (!worker) return Next::done();
      json = KEELSON_TRY(worker.json());
    }
    status = worker_status(json, pod, of_pod, outlook, now);
  }

  if (status != json.get("status")) {
    KEELSON_TRY(write(
        writes::replace_status(worker_nodes(), WorkerFacts::of(worker), std::move(status)), stop));
  }
  return next;
}

bool WorkerMirror::awaits_own_write(const Object& worker, const Key& key) {
  const std::scoped_lock lock(mutex_);
  const auto found = written_.find(key);
  if (found == written_.end()) return false;
  if (worker && version_number(worker.resource_version()) < found->second) return true;
  written_.erase(found);
  return false;
}

// Gives an empty object if the worker has changed meanwhile, which brings another reconcile.
Result<Object> WorkerMirror::write(const Write& write, const std::stop_token& stop) {
  Result<Object> answer = manager_.client().send(write, stop);
  if (failed_with(answer, Code::conflict) || failed_with(answer, Code::not_found)) return Object();
  if (answer) {
    const std::scoped_lock lock(mutex_);
    written_[write.key] = version_number(answer->resource_version());
  }
  return answer;
}

Result<Object> WorkerMirror::follow_version(const Object& worker, const Document& set,
                                            const PodFacts& pod, const std::stop_token& stop) {
  const bool in_group = set.owner && set.owner->is_a(shard_groups());
  for (const auto& revision : feeds_->revisions.family(in_group ? set.owner_uid : set.uid)) {
    if (!revision->pod_template || revision->pod_template->id != pod.template_id) continue;
    return write(writes::update_worker(WorkerFacts::of(worker), *revision->pod_template), stop);
  }
  return worker;
}

}  // namespace keelson::rollout
