#include "worker_mirror.h"

#include "jobs/jobs.h"
#include "ledger.h"
#include "names.h"
#include "spec.h"
#include "worker_status.h"
#include "writes.h"

namespace keelson::rollout {
namespace {

// A state that passes by itself is reported only if it lasts, which halves the writes of a rollout.
constexpr std::chrono::seconds patience_when_new{60};
constexpr std::chrono::seconds patience{20};
// While so many of the planner's writes wait for the server, those that restore capacity go first.
constexpr std::size_t busy_server = 16;
constexpr std::chrono::seconds patience_when_busy{60};

// Sets `due` if time alone can change the answer.
BadReason bad_reason_of(const WorkerFacts& worker, const PodFacts& pod,
                        const WorkerOutlook& outlook, const Json& set_spec, Time now,
                        std::optional<Time>& due) {
  if (worker.releasing || worker.to_delete) return BadReason::release;
  if (pod.stage == Stage::finished ||
      (outlook.health && outlook.health->state == Health::State::dead)) {
    return BadReason::dead;
  }
  const bool healthy = !outlook.health || !outlook.health->fails();
  if (const auto deadline = deadline_of(pod, RecoveryPolicy::of(set_spec), healthy)) {
    if (deadline->time <= now) return deadline->reason;
    due = deadline->time;
  }
  return worker.reclaim ? BadReason::reclaim : BadReason::none;
}

}  // namespace

Result<Next> WorkerMirror::reconcile(const Key& key, std::stop_token stop) {
  const Object worker = feeds_.workers.cache().get(key);
  if (awaits_own_write(worker, key) || !worker || is_lone_worker(worker) ||
      worker.label(manager_label) != manager_name || worker.metadata().deletion_timestamp()) {
    return Next::done();
  }
  const auto set = feeds_.labelled_set(key.ns, worker.label(set_label).value_or(""));
  // Sets are not watched, since their status changes all the time.
  if (!set)
    return owner_family(worker).empty() ? Next::done() : Next::after(std::chrono::seconds(1));

  const core::v1::Pod pod = feeds_.pods.cache().get({key.ns, pod_name(key.name, worker.uid())});
  if (!pod || !is_controlled_by(pod, worker)) return report_loss(worker, *set, stop);
  return report(worker, *set, pod, stop);
}

Result<Next> WorkerMirror::report(const Object& cached, const Document& set,
                                  const core::v1::Pod& pod, const std::stop_token& stop) {
  const Time now = manager_.clock().wall();
  const Shared<PodFacts> known = feeds_.pods.get(pod.key());
  const Shared<WorkerFacts> worker_facts = feeds_.workers.get(cached.key());
  // A newer event is on its way.
  if (!known || known->version != version_number(pod.resource_version()) || !worker_facts) {
    return Next::done();
  }
  const PodFacts& facts = *known;
  const Routes routes = services_.routing.in(pod.ns());
  const Time available_at = facts.available_at(Timing::of(set.spec()).min_ready);
  WorkerOutlook outlook{facts.serving() && available_at <= now && !routes.of(facts).pending,
                        services_.prober->last(facts)};
  std::optional<Time> due;
  outlook.bad_reason = bad_reason_of(*worker_facts, facts, outlook, set.spec(), now, due);
  if (facts.serving() && available_at > now) due = available_at;

  if (worker_state(facts, outlook).passing && outlook.bad_reason == BadReason::none) {
    // The kubelet is about to report that the pod is unready, and `since` will move then.
    if (facts.ready && facts.leaves_routing()) return Next::done();
    const Time lasting = facts.since + (worker_facts->reported ? patience : patience_when_new);
    if (now < lasting) return Next::after(std::min(lasting, due.value_or(lasting)) - now);
  }
  if (services_.steps->pending() > busy_server && now < facts.since + patience_when_busy) {
    return Next::after(std::chrono::seconds(3));
  }
  // After a restart the checker's first verdict is moments away, and most likely what stands there.
  if (outlook.health && outlook.health->state == Health::State::unknown && facts.serving()) {
    return Next::after(patience);
  }

  const Object worker = KEELSON_TRY(follow_pod(cached, set, facts, stop));
  if (!worker) return Next::done();
  const Json json = KEELSON_TRY(worker.json());
  outlook.service_conditions =
      routes.service_conditions(facts, json["status"]["serviceConditions"]);
  Json status = worker_status(json, pod, facts, outlook, now);
  if (status != json["status"]) {
    const Stamp stamp{.key = worker.key(), .version = version_number(worker.resource_version())};
    KEELSON_TRY(write(writes::replace_status(worker_nodes(), stamp, std::move(status)), stop));
  }
  return due ? Next::after(*due - now) : Next::done();
}

// Any other worker without a pod is about to get one, or to be deleted.
Result<Next> WorkerMirror::report_loss(const Object& worker, const Document& set,
                                       const std::stop_token& stop) {
  const Shared<Document> root = root_of(set);
  if (!root || !RecoveryPolicy::of(set.spec()).covers_deletions()) return Next::done();
  const Json json = KEELSON_TRY(worker.json());
  const Ledger ledger = KEELSON_TRY(Ledger::of(root->status()));
  if (!json["status"].contains("entityName") || ledger.removing.contains(worker.uid())) {
    return Next::done();
  }
  KEELSON_TRY(write(writes::replace_status(worker_nodes(), WorkerFacts::of(worker),
                                           lost_worker_status(json, manager_.clock().wall())),
                    stop));
  return Next::done();
}

Shared<Document> WorkerMirror::root_of(const Document& set) const {
  const Target root = feeds_.root_of(set.key);
  return (root.kind == Target::Kind::shard_group ? feeds_.groups : feeds_.sets).get(root.key);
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

Result<Object> WorkerMirror::follow_pod(Object worker, const Document& set, const PodFacts& pod,
                                        const std::stop_token& stop) {
  if (worker.label(role_label) == "backup" && !pod.backup) {
    worker = KEELSON_TRY(write(writes::promote(worker_nodes(), WorkerFacts::of(worker)), stop));
    if (!worker) return worker;
    services_.metrics->failed_over(set.key, pod.created);
  }
  const WorkerFacts facts = WorkerFacts::of(worker);
  if (facts.template_id == pod.template_id) return worker;
  const bool in_group = set.owner && set.owner->is_a(shard_groups());
  for (const auto& revision : feeds_.revisions.family(in_group ? set.owner_uid : set.uid)) {
    if (!revision->pod_template || revision->pod_template->id != pod.template_id) continue;
    const PodTemplate* part = revision->pod_template->find_part(pod.part);
    if (part != nullptr) return write(writes::update_worker(facts, *part), stop);
  }
  return worker;
}

}  // namespace keelson::rollout
