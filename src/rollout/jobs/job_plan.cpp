#include "job_plan.h"

#include <algorithm>
#include <array>
#include <map>

#include <fmt/format.h>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/runtime/conditions.h>

#include "disruption/disruption.h"
#include "names.h"
#include "worker_spec.h"
#include "writes.h"

namespace keelson::rollout::jobs {
namespace {

// Each is a request to one worker. In a job's spec it would hold for every successor too.
constexpr std::array requests{"reclaim", "releasing", "toDelete"};

struct Listed {
  std::string name;
  bool immutable = false;
  Json metadata;
  Json spec;
  std::string hash;
};

// By replica, which kube-sharding's `-a` and `-b` share.
using Listing = std::map<std::string, Listed, std::less<>>;

Result<Listing> read_listing(const Document& job, std::set<std::string>& ignored) {
  const Json& entries = job.spec()["jobPlan"]["workerNodes"];
  if (is_set(job.spec()["appPlan"]["groups"])) {
    // Ignoring it would release the workers that kube-sharding made of it.
    return fail(Code::invalid, "appPlan is not supported; list the workers in jobPlan.workerNodes");
  }
  if (entries.size() > max_job_workers) {
    return fail(Code::invalid, fmt::format("a job has at most {} workers", max_job_workers));
  }
  Listing listing;
  for (const auto& [key, entry] : entries.members()) {
    const std::string_view name = entry["metadata"]["name"].string_or();
    Listed listed{.name = name.empty() ? key + "-a" : std::string(name),
                  .immutable = entry["immutable"].bool_or(),
                  .spec = entry["spec"]};
    for (const char* field : {"labels", "annotations"}) {
      if (!entry["metadata"][field].empty()) listed.metadata[field] = entry["metadata"][field];
    }
    for (const char* field : requests) {
      if (listed.spec.get(field).bool_or()) ignored.insert(field);
      listed.spec.erase(field);
    }
    listed.hash = short_hash(Json::array({listed.metadata, listed.spec}).dump());

    WorkerSpec spec = WorkerSpec::of({job.key.ns, listed.name}, listed.spec);
    ignored.merge(spec.ignored);
    const std::string replica(replica_of_worker(listed.name));
    if (spec.error.empty() && !listing.emplace(replica, std::move(listed)).second) {
      spec.error = "another worker has its metadata.name; give each its own";
    }
    if (!spec.error.empty()) {
      return fail(Code::invalid, fmt::format("worker {}: {}", quote(key), spec.error));
    }
  }
  return listing;
}

// `worker` is what exists, or null. What others have added to its metadata stays.
Json worker_of(const Document& job, const Listed& listed, Json worker) {
  Json& metadata = worker["metadata"];
  for (const auto& [field, entries] : listed.metadata.members()) {
    for (const auto& [key, value] : entries.members()) metadata[field][key] = value;
  }
  metadata["labels"][job_label] = label_value(job.key.name);
  metadata["labels"][manager_label] = manager_name;
  metadata["annotations"][applied_annotation] = listed.hash;
  Json spec = listed.spec;
  for (const char* field : requests) {
    if (worker.get("spec")[field].bool_or()) spec[field] = true;
  }
  worker["spec"] = std::move(spec);
  return worker;
}

Write create_listed(const Document& job, const Listed& listed) {
  Json worker = worker_of(job, listed, {});
  worker["metadata"]["name"] = listed.name;
  worker["metadata"]["ownerReferences"] = writes::owned_by(carbon_jobs(), job);
  worker["metadata"]["finalizers"].push_back(drain_finalizer);
  return Write::create(worker_nodes(), job.key.ns, std::move(worker));
}

Write adopt(const Document& job, const Document& worker) {
  Json patch = writes::if_unchanged(worker);
  Json& owners = patch["metadata"]["ownerReferences"] = writes::owned_by(carbon_jobs(), job);
  for (const Json& owner : worker.json["metadata"]["ownerReferences"].items()) {
    if (owner["uid"] != job.uid) owners.push_back(owner);
  }
  return Write::patch(worker_nodes(), worker.key, Patch::merge(std::move(patch)));
}

// Until then only its spec says what its pod runs, and nothing would drain that.
bool is_enrolled(const Document& worker) {
  return worker.json["metadata"]["labels"][manager_label] == manager_name;
}

bool is_complete(const Document& worker) {
  return worker.status()["observedGeneration"].int_or() == worker.generation &&
         worker.status()["complete"].bool_or();
}

void count(const Document& worker, bool up_to_date, JobPlan& plan) {
  if (up_to_date && is_complete(worker)) {
    ++plan.succeeded;
    return;
  }
  if (worker.status()["healthStatus"] == "HT_DEAD") ++plan.dead;
  const Json& condition = find_condition(worker.status(), "Complete");
  if (plan.problem.empty() && is_set(condition["message"])) {
    plan.problem = fmt::format("worker {}: {}", worker.key.name, condition["message"].string_or());
  }
}

// kube-sharding may have left a replica with a backup. The better of the two stays.
std::map<std::string_view, const Document*> keepers_of(const std::vector<Document>& workers) {
  const auto rank = [](const Document& worker) {
    return std::tuple(!worker.terminating, !worker.spec()["releasing"].bool_or(),
                      is_complete(worker),
                      worker.json["metadata"]["labels"][role_label] != "backup");
  };
  std::map<std::string_view, const Document*> keepers;
  for (const Document& worker : workers) {
    const Document*& keeper = keepers[replica_of_worker(worker.key.name)];
    if (keeper == nullptr || rank(worker) > rank(*keeper)) keeper = &worker;
  }
  return keepers;
}

}  // namespace

JobPlan plan_job(const Document& job, const std::vector<Document>& workers) {
  JobPlan plan{.target = static_cast<int>(job.spec()["jobPlan"]["workerNodes"].size()),
               .total = static_cast<int>(workers.size())};
  for (const char* field : {"appName", "checksum"}) {
    if (is_set(job.spec()[field])) plan.ignored.insert(field);
  }
  const Result<Listing> listing = read_listing(job, plan.ignored);
  if (!listing) {
    plan.error = listing.error().text();
    for (const Document& worker : workers) count(worker, true, plan);
    return plan;
  }

  const auto keepers = keepers_of(workers);
  for (const auto& [replica, listed] : *listing) {
    if (!keepers.contains(replica)) plan.writes.push_back(create_listed(job, listed));
  }
  for (const Document& worker : workers) {
    if (worker.terminating) continue;
    const std::string_view replica = replica_of_worker(worker.key.name);
    const auto listed = listing->find(replica);
    const Document& keeper = *keepers.at(replica);
    const bool wanted = listed != listing->end() && (&keeper == &worker || !is_complete(keeper));
    const bool outdated = wanted && !listed->second.immutable &&
                          worker.annotation(applied_annotation) != listed->second.hash;
    if (wanted && &keeper == &worker) count(worker, !outdated, plan);

    if (!is_enrolled(worker)) continue;
    if (worker.owner_uid.empty()) {
      plan.writes.push_back(adopt(job, worker));
    } else if (!wanted) {
      plan.writes.push_back(writes::delete_unchanged(worker_nodes(), worker));
    } else if (outdated) {
      plan.writes.push_back(
          Write::replace(worker_nodes(), job.key.ns, worker_of(job, listed->second, worker.json)));
    }
  }
  return plan;
}

Json job_status(const Document& job, const JobPlan& plan, std::string_view refusal, Time now) {
  Json status = Json::object({{"observedGeneration", job.generation},
                              {"targetCount", plan.target},
                              {"totalCount", plan.total},
                              {"successCount", plan.succeeded},
                              {"deadCount", plan.dead},
                              {"conditions", job.status()["conditions"]}});
  Condition complete{"Complete", false, plan.dead > 0 ? "WorkersDead" : "InProgress",
                     fmt::format("{} of {} workers are complete{}{}", plan.succeeded, plan.target,
                                 plan.problem.empty() ? "" : "; ", plan.problem),
                     job.generation};
  if (!plan.error.empty()) {
    complete.reason = "InvalidSpec";
    complete.message = plan.error;
  } else if (!refusal.empty()) {
    complete.reason = "WriteRefused";
    complete.message = refusal;
  } else if (plan.writes.empty() && plan.succeeded == plan.target && plan.total == plan.target) {
    complete.status = true;
    complete.reason = "Complete";
  }
  set_condition(status, complete, now);
  const bool valid = plan.error.empty();
  set_condition(status,
                {"SpecValid", valid, valid ? "Valid" : "InvalidSpec", plan.error, job.generation},
                now);
  report_ignored(status, plan.ignored, job.generation, now);
  return status;
}

}  // namespace keelson::rollout::jobs
