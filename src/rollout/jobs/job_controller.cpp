#include "job_controller.h"

#include <fmt/format.h>

#include <keelson/client/finalizers.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

#include "worker_spec.h"
#include "writes.h"

namespace keelson::rollout::jobs {
namespace {

constexpr std::size_t job_writes_in_flight = 64;

// kube-sharding goes by the job's own label, which may be anything.
std::set<std::string> labels_of(const Object& job) {
  std::set<std::string> values{label_value(job.name())};
  if (const auto own = job.label(job_label); own && !own->empty()) values.emplace(*own);
  return values;
}

bool may_have(const Object& job, const Object& worker) {
  const std::string owner = owner_family(worker);
  return owner.empty() || owner == job.uid();
}

}  // namespace

JobController::JobController(Manager& manager, Cache<Object>& workers)
    : manager_(manager),
      jobs_(manager.cache(carbon_jobs())),
      workers_(workers),
      by_job_(workers.add_index([](const Object& worker) {
        const auto job = worker.label(job_label);
        return job ? std::vector{family_of(worker.ns(), *job)} : std::vector<std::string>();
      })),
      events_(manager.events("keelson-rollout")) {}

Result<Next> JobController::reconcile(const Key& key, const std::stop_token& stop) {
  const Object cached = jobs_.get(key);
  if (!cached || is_deleting(cached)) return Next::done();
  std::vector<Document> workers;
  for (const std::string& label : labels_of(cached)) {
    for (const Object& worker : workers_.by_index(by_job_, family_of(key.ns, label))) {
      if (may_have(cached, worker)) workers.push_back(Document::of(worker));
    }
  }
  if (const JobPlan plan = plan_job(Document::of(cached), workers); plan.writes.empty()) {
    KEELSON_TRY(report(cached, plan, {}, stop));
    return Next::done();
  }

  // A stale cache must neither release a worker that is listed again, nor adopt one for a job that
  // is being deleted. The job is read last, since its deletion may be what made the orphans.
  workers = KEELSON_TRY(read_workers(cached, stop));
  const Result<Object> job = manager_.client().get(carbon_jobs(), key, {}, stop);
  if (failed_with(job, Code::not_found) || is_deleting(KEELSON_TRY(job)) ||
      job->uid() != cached.uid() || !manager_.part().seems_to_have(*job)) {
    return Next::done();
  }
  const JobPlan plan = plan_job(Document::of(*job), workers);
  const Result<> sent = send(*job, plan, stop);
  KEELSON_TRY(report(*job, plan, sent ? "" : truncate(sent.error().message, 1000), stop));
  KEELSON_TRY(sent);
  return Next::done();
}

Result<std::vector<Document>> JobController::read_workers(const Object& job,
                                                          const std::stop_token& stop) {
  std::vector<Document> workers;
  const auto each = [&](const Object& worker) -> Result<> {
    if (may_have(job, worker)) workers.push_back(Document::of(worker));
    return {};
  };
  const ListOptions options{
      .label_selector = fmt::format("{} in ({})", job_label, fmt::join(labels_of(job), ","))};
  KEELSON_TRY(manager_.client().list_each(worker_nodes(), job.ns(), options, each, stop));
  return workers;
}

Result<> JobController::send(const Object& job, const JobPlan& plan, const std::stop_token& stop) {
  // Without slow start, so that entries which the server refuses don't hold up the rest.
  const auto answers = manager_.client().send_all(
      plan.writes, {.concurrency = job_writes_in_flight, .slow_start = false}, stop);
  std::map<Write::Verb, int> done;
  Result<> outcome;
  for (std::size_t index = 0; index < answers.size(); ++index) {
    if (answers[index]) {
      ++done[plan.writes[index].verb];
      continue;
    }
    // The worker has changed meanwhile, which brings another pass.
    const Code code = answers[index].error().code;
    if (outcome && code != Code::conflict && code != Code::not_found) {
      outcome = fail(answers[index].error());
    }
  }
  for (const auto& [reason, count] : {std::pair("WorkersCreated", done[Write::Verb::create]),
                                      std::pair("WorkersUpdated", done[Write::Verb::replace]),
                                      std::pair("WorkersReleased", done[Write::Verb::remove])}) {
    if (count > 0) events_.normal(job, reason, fmt::format("{} of its workers", count));
  }
  return outcome;
}

Result<> JobController::report(const Object& job, const JobPlan& plan, std::string_view refusal,
                               const std::stop_token& stop) {
  const Document document = Document::of(job);
  const Json status = job_status(document, plan, refusal, manager_.clock().wall());
  if (status == document.status()) return {};
  const Result<Object> written =
      manager_.client().send(writes::replace_status(carbon_jobs(), document, status), stop);
  if (failed_with(written, Code::conflict) || failed_with(written, Code::not_found)) return {};
  KEELSON_TRY(written);

  const Json& condition = find_condition(status, "Complete");
  const std::string_view reason = condition["reason"].string_or();
  if (reason == "InProgress" || find_condition(document.status(), "Complete")["reason"] == reason) {
    return {};
  }
  if (reason == "Complete") {
    events_.normal(job, reason, condition["message"].string_or());
  } else {
    events_.warning(job, reason, condition["message"].string_or());
  }
  return {};
}

}  // namespace keelson::rollout::jobs
