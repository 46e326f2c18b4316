#include "job_control.h"

#include <algorithm>

#include <keelson/client/finalizers.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

namespace keelson::etcd::backup {
namespace {

std::vector<Json> containers_of(const Json& pod) {
  std::vector<Json> statuses = pod["status"]["initContainerStatuses"].items();
  const Json::Items& main = pod["status"]["containerStatuses"].items();
  statuses.insert(statuses.end(), main.begin(), main.end());
  return statuses;
}

/// What went wrong with a pod, or keeps it from starting.
std::string trouble_of(const Json& pod) {
  for (const Json& container : containers_of(pod)) {
    const Json& ended = container["state"]["terminated"];
    if (ended["exitCode"].int_or() != 0) {
      // Where this is the end of a log, the last line has the error.
      const std::string_view text = trim(ended["message"].string_or());
      if (!text.empty()) return std::string(text.substr(text.rfind('\n') + 1));
      return "the container " + std::string(container["name"].string_or()) + " ended with " +
             ended["exitCode"].dump() + ' ' + std::string(ended["reason"].string_or());
    }
    const std::string_view waiting = container["state"]["waiting"]["message"].string_or();
    if (!waiting.empty()) return std::string(waiting);
  }
  const Json& scheduled = find_condition(pod["status"], "PodScheduled");
  return std::string(
      (scheduled["status"] == "False" ? scheduled : pod["status"])["message"].string_or());
}

bool has_yet_to_start(const Json& pod) {
  return pod["status"]["phase"] == "Pending" &&
         std::ranges::all_of(containers_of(pod), [](const Json& container) {
           return container["state"].contains("waiting");
         });
}

/// It counts from the Job's creation, since a quota or a policy may deny it any pod.
std::optional<Time> idle_since(const Json& job, const std::vector<Json>& pods) {
  const auto created = parse_time(job["metadata"]["creationTimestamp"].string_or());
  if (!created) return std::nullopt;
  Time since = *created;
  for (const Json& pod : pods) {
    if (pod["status"]["phase"] != "Failed" && !has_yet_to_start(pod)) return std::nullopt;
    for (const Json& container : containers_of(pod)) {
      const Json& ended = container["state"]["terminated"]["finishedAt"];
      since = std::max(since, parse_time(ended.string_or()).value_or(since));
    }
  }
  return since;
}

Json answer_in(const std::vector<Json>& pods) {
  for (const Json& pod : pods) {
    if (pod["status"]["phase"] != "Succeeded") continue;
    for (const Json& container : containers_of(pod)) {
      auto answer = Json::parse(container["state"]["terminated"]["message"].string_or());
      if (answer) return *std::move(answer);
    }
  }
  return {};
}

}  // namespace

const Resource& job_resource() { return *find_builtin_resource("batch/v1", "Job"); }

JobOutcome outcome_of(const Json& job, const std::vector<Json>& pods) {
  const Json& status = job["status"];
  if (condition_is_true(status, "Complete")) {
    return {.state = SeedProgress::State::succeeded, .answer = answer_in(pods)};
  }
  JobOutcome outcome;
  std::string_view latest;
  for (const Json& pod : pods) {
    const std::string_view created = pod["metadata"]["creationTimestamp"].string_or();
    const std::string trouble = trouble_of(pod);
    if (trouble.empty() || created < latest) continue;
    latest = created;
    outcome.message = truncate(trouble, 2000);
  }
  if (condition_is_true(status, "Failed")) {
    outcome.state = SeedProgress::State::failed;
    const Json& failed = find_condition(status, "Failed");
    if (failed["reason"] == "DeadlineExceeded") {
      outcome.message =
          "it took too long" + (outcome.message.empty() ? "" : ": " + outcome.message);
    } else if (outcome.message.empty()) {
      outcome.message = failed["message"].string_or();
    }
  } else {
    outcome.stuck_since = idle_since(job, pods);
  }
  return outcome;
}

Result<JobOutcome> drive_job(const Client& client, const Json& job) {
  const Key key{std::string(job["metadata"]["namespace"].string_or()),
                std::string(job["metadata"]["name"].string_or())};
  Result<Object> found = client.get(job_resource(), key);
  if (failed_with(found, Code::not_found)) {
    const Json& pod = job["spec"]["template"]["spec"];
    // Keelson's container always runs first.
    const Json& first = pod[pod.contains("initContainers") ? "initContainers" : "containers"][0];
    if (first["image"].string_or().empty()) {
      return JobOutcome{SeedProgress::State::failed,
                        "the operator has no image for its Jobs. Name Keelson's own in "
                        "`keelson run --etcd-job-image`"};
    }
    const Result<Object> created = client.send(Write::create(job_resource(), key.ns, job));
    if (failed_with(created, Code::invalid)) {
      return JobOutcome{SeedProgress::State::failed, created.error().message};
    }
    if (!created && created.error().code != Code::already_exists) return fail(created.error());
    return JobOutcome();
  }
  const Object existing = KEELSON_TRY(std::move(found));
  if (is_deleting(existing)) return JobOutcome();

  const List<> listed = KEELSON_TRY(client.list(
      *find_builtin_resource("v1", "Pod"), key.ns,
      {.label_selector = "batch.kubernetes.io/controller-uid=" + std::string(existing.uid())}));
  std::vector<Json> pods;
  pods.reserve(listed.items.size());
  for (const Object& pod : listed.items) pods.push_back(KEELSON_TRY(pod.json()));
  return outcome_of(KEELSON_TRY(existing.json()), pods);
}

Result<bool> remove_job(const Client& client, const JobIdentity& identity) {
  Result<Object> job = client.get(job_resource(), identity.key());
  if (job && !is_deleting(*job)) {
    job = client.send(
        Write::remove(job_resource(), identity.key(),
                      {.uid = std::string(job->uid()), .propagation = Propagation::foreground}));
  }
  if (failed_with(job, Code::not_found)) return true;
  return job.map([](const Object&) { return false; });
}

}  // namespace keelson::etcd::backup
