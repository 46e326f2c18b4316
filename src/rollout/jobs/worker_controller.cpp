#include "worker_controller.h"

#include <fmt/format.h>

#include <keelson/client/finalizers.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

#include "disruption/disruption.h"
#include "jobs.h"
#include "worker_writes.h"
#include "writes.h"

namespace keelson::rollout::jobs {
namespace {

using core::v1::Pod;

// With `--cascade=orphan`, the garbage collector is about to take its pods from it.
bool is_out_of_our_hands(const Object& worker) {
  return is_deleting(worker) &&
         (has_finalizer(worker, "orphan") || !has_finalizer(worker, drain_finalizer));
}

// Whether the move starts to take down a pod for the sake of a template that no pod has tried.
bool needs_trial(const WorkerSurvey& survey) {
  const Move& move = survey.decision.move;
  return survey.decision.cause == Cause::outdated && !survey.situation.deleting &&
         survey.pods.size() == 1 &&
         (move.act == Act::remove || (move.act == Act::set_gate && move.gate == Gate::draining));
}

}  // namespace

WorkerController::WorkerController(Manager& manager, std::shared_ptr<const Feeds> feeds,
                                   Routing routing, std::shared_ptr<Prober> prober,
                                   Controller queue)
    : manager_(manager),
      feeds_(std::move(feeds)),
      routing_(std::move(routing)),
      prober_(std::move(prober)),
      queue_(std::move(queue)),
      events_(manager.events("keelson-rollout")) {}

Result<Next> WorkerController::reconcile(const Key& key, const std::stop_token& stop) {
  const Object worker = feeds_->workers.cache().get(key);
  if (!worker || !is_lone_worker(worker)) return forget(key);
  WorkerMemory& memory = memory_of(worker);
  memory.timers.begin(manager_.clock().now(), manager_.clock().wall());
  if (!KEELSON_TRY(is_settled(worker, memory))) {
    const Result<> acted = act(worker, memory, stop);
    // Something has changed meanwhile, perhaps a pod that is not in the cache yet.
    if (failed_with(acted, Code::conflict)) return Next::after(std::chrono::milliseconds(200));
    KEELSON_TRY(acted);
  }
  const std::optional<Duration> wake = memory.timers.wake();
  return wake ? Next::after(*wake) : Next::done();
}

Next WorkerController::forget(const Key& key) {
  const std::scoped_lock lock(mutex_);
  memories_.erase(key);
  return Next::done();
}

WorkerMemory& WorkerController::memory_of(const Object& worker) {
  const std::scoped_lock lock(mutex_);
  WorkerMemory& memory = memories_[worker.key()];
  if (memory.uid != worker.uid()) {
    memory = {.uid = std::string(worker.uid()),
              .checkups = {prober_, [queue = queue_, key = worker.key()] { queue.enqueue(key); }}};
  }
  return memory;
}

Result<bool> WorkerController::is_settled(const Object& worker, WorkerMemory& memory) {
  std::vector<Pod> pods;
  for (std::string& name : pod_names(worker)) {
    Pod pod = feeds_->pods.cache().get({std::string(worker.ns()), std::move(name)});
    if (pod && is_controlled_by(pod, worker)) pods.push_back(std::move(pod));
  }
  if (is_deleting(worker) || worker.metadata().generation() != memory.generation ||
      KEELSON_TRY(enrolment(worker, pods))) {
    return false;
  }
  const WorkerSurvey survey =
      KEELSON_TRY(survey_worker(worker, pods, *feeds_, routing_.in(worker.ns()), memory));
  return survey.decision.move.act == Act::wait && memory.refusal.empty() &&
         lone_status(survey, memory) == survey.json["status"];
}

Result<> WorkerController::act(const Object& cached, WorkerMemory& memory,
                               const std::stop_token& stop) {
  const Client& client = manager_.client();
  const Result<Object> worker = client.get(worker_nodes(), cached.key(), {}, stop);
  if (failed_with(worker, Code::not_found)) return {};
  KEELSON_TRY(worker);
  if (worker->uid() != cached.uid() || !is_lone_worker(*worker)) return {};
  if (!KEELSON_TRY(manager_.part().has(*worker, stop))) return {};
  std::vector<Pod> pods;
  for (std::string& name : pod_names(*worker)) {
    const Result<Object> pod =
        client.get(Pod::resource(), {std::string(cached.ns()), std::move(name)}, {}, stop);
    if (failed_with(pod, Code::not_found)) continue;
    if (is_controlled_by(KEELSON_TRY(pod), *worker)) pods.emplace_back(*pod);
  }
  if (const std::optional<Write> write = KEELSON_TRY(enrolment(*worker, pods))) {
    KEELSON_TRY(client.send(*write, stop));
    return {};
  }
  if (is_out_of_our_hands(*worker)) return {};

  WorkerSurvey survey =
      KEELSON_TRY(survey_worker(*worker, pods, *feeds_, routing_.in(cached.ns()), memory));
  const Act move = survey.decision.move.act;
  if (move == Act::wait) memory.refusal.clear();
  if (const Json status = lone_status(survey, memory);
      status != survey.json.get("status") && move != Act::let_go) {
    const Object written = KEELSON_TRY(
        client.send(writes::replace_status(worker_nodes(), survey.facts, status), stop));
    survey.facts.version = version_number(written.resource_version());
    announce(survey, status);
  }
  return move == Act::wait ? Result<>() : make_move(survey, memory, stop);
}

Result<> WorkerController::make_move(const WorkerSurvey& survey, WorkerMemory& memory,
                                     const std::stop_token& stop) {
  const Client& client = manager_.client();
  const Move& move = survey.decision.move;
  Result<Object> answer = Object();
  if (needs_trial(survey)) {
    answer = client.send(trial_of(survey, memory.spec), stop);
    // The old pod holds its share of a quota until it is gone.
    if (!answer && answer.error().message.find("exceeded quota") != std::string::npos) {
      answer = Object();
    }
  }
  if (answer) answer = client.send(write_of(survey, memory.spec, memory.timers.wall()), stop);
  if (answer) {
    memory.refusal.clear();
    if (move.act == Act::create) {
      events_.normal(survey.object, "PodCreated", fmt::format("created pod {}", answer->name()));
    }
    return {};
  }

  const Error& error = answer.error();
  if (error.code == Code::not_found && move.act != Act::create) return {};
  const bool refused = error.code == Code::invalid || error.code == Code::forbidden;
  if (refused && (move.act == Act::update || move.act == Act::resize)) {
    memory.fixed_pods.insert(survey.pods[move.pod].facts.uid);
    memory.timers.wake_in(Duration::zero());
    return {};
  }
  if (refused || error.code == Code::already_exists || error.status == 500) {
    memory.refusal = truncate(error.message, 1000);
  }
  return fail(error);
}

void WorkerController::announce(const WorkerSurvey& survey, const Json& status) {
  const Json& before = survey.json["status"];
  const Json& cause = status["record"]["replacing"];
  if (cause.is_string() && cause != before["record"]["replacing"] && !survey.record.pod.empty()) {
    events_.normal(survey.object, "Replacing",
                   fmt::format("its pod is {}", to_lower(cause.string_or())));
  }
  const Json& condition = find_condition(status, "Complete");
  const std::string_view reason = condition["reason"].string_or();
  if (find_condition(before, "Complete")["reason"] == reason) return;
  if (reason == "Succeeded") events_.normal(survey.object, reason, "its pod has finished");
  for (const char* bad :
       {"Failed", "InvalidSpec", "Lost", "RecoveryQuotaSpent", "Unhealthy", "WriteRefused"}) {
    if (reason == bad) events_.warning(survey.object, reason, condition["message"].string_or());
  }
}

}  // namespace keelson::rollout::jobs
