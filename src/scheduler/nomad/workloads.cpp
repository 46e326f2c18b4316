#include <algorithm>
#include <map>

#include <keelson/core/clock.h>
#include <keelson/core/text.h>

#include "../batch.h"
#include "agent.h"
#include "edit_job.h"
#include "read_job.h"

namespace keelson::scheduler::nomad {
namespace {

/// Only a job that Keelson didn't make has its CPU read back from MHz.
Result<Workload> whole_workload(Agent& agent, const JobState& state, const Call& call) {
  if (read_record(state.job["Meta"]).contains("workload")) return workload_of(state);
  return workload_of(state, KEELSON_TRY(mhz_for_reading(agent, call)));
}

Result<Json> changed_job(Agent& agent, const Submission& submission, const Workload& wanted,
                         const JobState& state, const Surroundings& around, const Call& call) {
  const std::string_view read_at = submission.current["metadata"]["resourceVersion"].string_or();
  if (submission.kind != Kind::pod &&
      !read_at.starts_with(state.job["JobModifyIndex"].dump() + "-")) {
    return fail(Code::conflict, "it has changed since it was read; read it again and retry");
  }
  const Workload current = KEELSON_TRY(whole_workload(agent, state, call));
  return edit_job(state.job, current, wanted, around);
}

/// A Pod can be applied again as it is, or as it was read.
Result<Written> leave_pod(Agent& agent, const Submission& submission, const Workload& wanted,
                          const Call& call) {
  const auto same_as = [&](const Workload& other) {
    return to_manifest(other.pod_template) == to_manifest(wanted.pod_template);
  };
  const auto state = read_one_job(agent, wanted.metadata.key(), false, call);
  if (!state && state.error().code != Code::not_found) return fail(state.error());
  if (same_as(KEELSON_TRY(wanted_by(submission.current))) ||
      (state && same_as(read_job(state->job)))) {
    return Written{submission.current, Outcome::unchanged,
                   submission.dry_run && state ? state->job : Json()};
  }
  return refuse(Kind::pod, "update", "delete it and create it again");
}

}  // namespace

Manifests list_workloads(Agent& agent, const Query& query, const Call& call) {
  std::vector<Json> manifests;
  for (const JobState& state : KEELSON_TRY(read_jobs(agent, query.ns, false, call))) {
    const Workload workload = workload_of(state);
    if (workload.kind == query.kind) manifests.push_back(to_manifest(workload));
  }
  return manifests;
}

Result<> check_name_is_free(Agent& agent, const Key& key, const Call& call) {
  const auto state = read_one_job(agent, key, false, call);
  if (failed_with(state, Code::not_found)) return {};
  const Kind other = read_job(KEELSON_TRY(state).job).kind;
  return fail(Code::already_exists,
              "a " + std::string(info(other).name) +
                  " has that name, and on Nomad all workloads share one set of names");
}

Result<Json> get_job_as(Agent& agent, Kind kind, const Key& key, const Call& call) {
  if (kind == Kind::pod) return get_pod(agent, key, call);
  const JobState state = KEELSON_TRY(read_one_job(agent, key, false, call));
  Workload workload = KEELSON_TRY(whole_workload(agent, state, call));
  if (workload.kind != kind) return not_found();
  if (const Json& cron = state.job["Periodic"]; cron.is_object()) {
    workload.metadata.annotations[derived("schedule")] =
        text_of(cron["Specs"].empty() ? cron["Spec"] : cron["Specs"][0]);
  }
  if (workload.status.replicas < workload.status.desired) {
    const std::string why = KEELSON_TRY(why_unplaced(agent, key, call));
    if (!why.empty())
      workload.status.conditions.push_back({"Placed", "False", "Unschedulable", why});
  }
  return to_manifest(workload);
}

Result<Workload> wanted_by(const Json& manifest) {
  if (manifest["kind"] != "Pod") return from_manifest<Workload>(manifest);
  Pod pod = KEELSON_TRY(from_manifest<Pod>(manifest));
  PodTemplate pod_template{.labels = pod.metadata.labels,
                           .annotations = strings_of(object_of(pod.metadata.annotations)),
                           .spec = std::move(pod.spec)};
  return Workload{.kind = Kind::pod,
                  .metadata = std::move(pod.metadata),
                  .pod_template = std::move(pod_template)};
}

Surroundings surroundings(Agent& agent, Kind kind, const std::string& ns,
                          std::span<const Json> batch, const Call& call) {
  const auto read = std::make_shared<std::map<std::string, Result<Config>>>();
  const auto config = [&agent, ns, batch, call, read](const std::string& name) {
    if (const Json* coming = find_in_batch(batch, Kind::config, {ns, name})) {
      return from_manifest<Config>(*coming);
    }
    const auto [entry, added] = read->try_emplace(name);
    if (added) entry->second = get_config(agent, {ns, name}, call).and_then(from_manifest<Config>);
    return entry->second;
  };
  return {config, [&agent, call] { return mhz_per_core(agent, call); },
          [&agent, kind, call](const std::string& address) {
            return host_network_at(agent, kind, address, call);
          }};
}

Result<Written> write_workload(Agent& agent, const Submission& submission, const Call& call) {
  Workload wanted = KEELSON_TRY(wanted_by(submission.manifest));
  const Key key = wanted.metadata.key();
  const bool exists = !submission.current.is_null();
  if (exists && submission.kind == Kind::pod) return leave_pod(agent, submission, wanted, call);
  const Surroundings around = surroundings(agent, submission.kind, key.ns, submission.batch, call);

  JobState state;
  Json job;
  if (exists) {
    state = KEELSON_TRY(read_one_job(agent, key, false, call));
    job = KEELSON_TRY(changed_job(agent, submission, wanted, state, around, call));
  } else {
    wanted.metadata.created = Clock::system().wall();
    job = KEELSON_TRY(new_job(wanted, around));
    if (!KEELSON_TRY(check_namespace(agent, submission, call))) {
      return Written{submission.manifest, Outcome::created, job};
    }
    KEELSON_TRY(check_name_is_free(agent, key, call));
  }
  KEELSON_TRY(join_services(agent, job, call));
  const bool has_claims = !job.get("TaskGroups")[0]["Volumes"].empty();
  if (has_claims) {
    if (!submission.dry_run) KEELSON_TRY(register_job(agent, job, state.job, true, call));
    KEELSON_TRY(provide_volumes(agent, wanted, submission.dry_run, call));
  }
  const Outcome outcome =
      KEELSON_TRY(register_job(agent, job, state.job, submission.dry_run, call));
  if (submission.dry_run) return Written{submission.manifest, outcome, job};

  if (outcome != Outcome::unchanged && wanted.pod_template.spec.init_containers.size() > 1) {
    write_log(agent.logger, log::Level::warn,
              "Nomad runs init containers side by side, not in turn", {{"job", key.text()}});
  }
  return Written{KEELSON_TRY(get_job_as(agent, submission.kind, key, call)), outcome};
}

Result<> purge_job(Agent& agent, const Key& key, const Call& call) {
  Request request = job_request(key);
  request.method = "DELETE";
  request.query = {{"purge", "true"}};
  KEELSON_TRY(agent.api.send(request, call));
  return {};
}

Result<bool> refresh_users(Agent& agent, const Submission& config, bool dry_run, const Call& call) {
  const Key source = key_of(config.manifest);
  const Json stubs = KEELSON_TRY(job_stubs(agent, source.ns, call));
  bool changed = false;
  for (const Json& stub : stubs.items()) {
    const Workload listed = read_job(stub);
    const Key key = listed.metadata.key();
    // A Pod never changes, and a workload in the same batch is about to anyway.
    if (listed.kind == Kind::pod || find_in_batch(config.batch, listed.kind, key) != nullptr ||
        !std::ranges::binary_search(configs_used(listed.pod_template.spec), source.name)) {
      continue;
    }
    const JobState state = KEELSON_TRY(read_one_job(agent, key, false, call));
    const Workload current = workload_of(state);
    auto job = edit_job(state.job, current, current,
                        surroundings(agent, current.kind, key.ns, config.batch, call));
    if (!job) {
      job.error().message = "the job " + quote(key.name) + " uses it: " + job.error().message;
      return fail(job.error());
    }
    changed |=
        KEELSON_TRY(register_job(agent, *job, state.job, dry_run, call)) != Outcome::unchanged;
  }
  return changed;
}

}  // namespace keelson::scheduler::nomad
