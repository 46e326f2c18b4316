#include <algorithm>
#include <map>

#include <keelson/core/clock.h>
#include <keelson/core/hash.h>

#include "agent.h"
#include "edit_job.h"
#include "read_job.h"
#include "service_blocks.h"

namespace keelson::scheduler::nomad {
namespace {

/// Keelson's own Services. After a write that was cut short, the job written last is right.
std::map<Key, Json> recorded_services(const Json& stubs) {
  std::map<Key, Json> services;
  std::map<Key, std::int64_t> written_at;
  for (const Json& stub : stubs.items()) {
    const Json record = read_record(stub["Meta"]);
    for (const auto& [name, manifest] : record["services"].members()) {
      const Key key{text_of(stub["Namespace"]), name};
      if (written_at[key] > stub["JobModifyIndex"].int_or()) continue;
      written_at[key] = stub["JobModifyIndex"].int_or();
      services[key] = manifest;
    }
  }
  return services;
}

/// Only a whole job shows a service that Consul provides, or one that has no running task.
Manifests whole_jobs(Agent& agent, const Json& stubs, const std::string& ns, const Call& call) {
  std::vector<Details::Wanted> wanted;
  for (const Json& stub : stubs.items()) {
    if (!stub["ParentID"].string_or().empty()) continue;
    wanted.push_back({job_request(key_of_job(stub)), stub["JobModifyIndex"].int_or()});
  }
  return agent.details.fetch(agent.api, "jobs " + ns, wanted, call);
}

Manifests all_services(Agent& agent, const Json& stubs, const std::string& ns, const Call& call) {
  std::map<Key, Service> declared;
  for (const Json& job : KEELSON_TRY(whole_jobs(agent, stubs, ns, call))) {
    for (const Service& service : declared_services(job)) {
      Service& known = declared.try_emplace(service.metadata.key(), service).first->second;
      for (const ServicePort& port : service.ports) {
        if (std::ranges::count(known.ports, port.name, &ServicePort::name) == 0)
          known.ports.push_back(port);
      }
    }
  }
  std::map<Key, Json> services = recorded_services(stubs);
  for (const auto& [key, service] : declared) services.try_emplace(key, to_manifest(service));
  std::vector<Json> manifests;
  manifests.reserve(services.size());
  for (auto& entry : services) manifests.push_back(std::move(entry.second));
  return manifests;
}

Result<> refuse_in_service(const Service& service) {
  const auto no = [](std::string_view field, std::string_view why = {}) {
    return refuse(Kind::service, field, why);
  };
  if (!service.cluster_ip.empty() && service.cluster_ip != "None") {
    return no("spec.clusterIP", "clients look up the pods' own addresses");
  }
  if (service.type == "LoadBalancer" || service.type == "ExternalName")
    return no("spec.type " + service.type);
  if (!service.load_balancer_ip.empty()) return no("spec.loadBalancerIP");
  if (!service.external_ips.empty()) return no("spec.externalIPs");
  if (!service.session_affinity.empty() && service.session_affinity != "None")
    return no("spec.sessionAffinity");
  if (std::ranges::count(service.ports, "SCTP", &ServicePort::protocol) > 0) {
    return no("spec.ports[].protocol SCTP");
  }
  return {};
}

/// Null takes the Service out.
Result<> record_service(Json& job, const std::string& name, const Json& manifest) {
  KEELSON_TRY(check_record(job.get("Meta")));
  Json record = read_record(job.get("Meta"));
  record["services"][name] = manifest;
  if (manifest.is_null()) record["services"].erase(name);
  write_record(job["Meta"], std::move(record));
  hide_record(job);
  return {};
}

Result<> put_service(Json& job, const std::string& name, const Json& manifest) {
  KEELSON_TRY(record_service(job, name, manifest));
  return bind_services(job, name);
}

struct JobChange {
  Json live;
  Json job;
};

/// Checks every change before it makes any.
Result<bool> commit(Agent& agent, const std::vector<JobChange>& changes, bool dry_run,
                    const Call& call) {
  bool changed = false;
  for (const bool trial : {true, false}) {
    if (trial ? !dry_run && changes.size() == 1 : dry_run) continue;
    for (const auto& [live, job] : changes) {
      changed |= KEELSON_TRY(register_job(agent, job, live, trial, call)) != Outcome::unchanged;
    }
  }
  return changed;
}

/// For a service that a job file declares. Null `labels` take it out.
Result<bool> change_in_files(Agent& agent, const Key& key, const Json& labels, bool dry_run,
                             const Call& call) {
  std::vector<JobChange> changes;
  const Json stubs = KEELSON_TRY(job_stubs(agent, key.ns, call));
  for (const Json& live : KEELSON_TRY(whole_jobs(agent, stubs, key.ns, call))) {
    Json job = live;
    change_declared(job, key.name, labels);
    if (job != live) changes.push_back({live, std::move(job)});
  }
  return commit(agent, changes, dry_run, call);
}

bool is_from_a_file(const Json& manifest) {
  return manifest["metadata"]["annotations"].contains(derived("provider"));
}

Result<Written> relabel(Agent& agent, const Submission& submission, const Service& wanted,
                        const Call& call) {
  const Service current = KEELSON_TRY(from_manifest<Service>(submission.current));
  if (to_manifest(wanted).get("spec") != to_manifest(current).get("spec") ||
      !object_of(wanted.metadata.annotations).empty()) {
    return refuse(Kind::service, "a change to the spec or the annotations",
                  "a job file declares it; edit that");
  }
  const Key key = wanted.metadata.key();
  const Json labels = object_of(wanted.metadata.labels);
  const bool changed = KEELSON_TRY(change_in_files(agent, key, labels, submission.dry_run, call));
  const Outcome outcome = changed ? Outcome::configured : Outcome::unchanged;
  if (submission.dry_run)
    return Written{submission.manifest, outcome, Json::object({{"Meta", labels}})};
  return Written{KEELSON_TRY(get_service(agent, key, call)), outcome};
}

/// The jobs that a dry run's batch would have written by now.
Manifests coming_jobs(Agent& agent, const Submission& submission, const std::string& ns,
                      const Call& call) {
  std::vector<Json> jobs;
  for (const Json& other : submission.batch) {
    const Kind kind = kind_of(other).value_or(Kind::node);
    if ((!info(kind).workload && kind != Kind::pod) || key_of(other).ns != ns) continue;
    if (other["apiVersion"] == native_api_version) {
      jobs.push_back(other["job"]);
    } else if (auto job = new_job(KEELSON_TRY(wanted_by(other)),
                                  surroundings(agent, kind, ns, submission.batch, call))) {
      jobs.push_back(*std::move(job));
    }
  }
  return jobs;
}

/// The blocks and ports that the Service comes to, for a dry run.
Json blocks_of(const Json& job, const std::string& name) {
  Json shown = Json::object({{"Job", job["ID"]}, {"Services", Json::array()}});
  for (const Json& group : job["TaskGroups"].items()) {
    for (const Json& block : group["Services"].items()) {
      if (block["Meta"][service_key] != name) continue;
      shown["Services"].push_back(block);
      shown["Networks"] = group["Networks"];
    }
  }
  return shown;
}

}  // namespace

Manifests list_services(Agent& agent, const std::string& ns, const Call& call) {
  return all_services(agent, KEELSON_TRY(job_stubs(agent, ns, call)), ns, call);
}

Result<Json> get_service(Agent& agent, const Key& key, const Call& call) {
  const Json stubs = KEELSON_TRY(job_stubs(agent, key.ns, call));
  if (auto recorded = recorded_services(stubs).extract(key)) return std::move(recorded.mapped());
  for (Json& manifest : KEELSON_TRY(all_services(agent, stubs, key.ns, call))) {
    if (key_of(manifest) == key) return std::move(manifest);
  }
  return not_found();
}

Result<Written> write_service(Agent& agent, const Submission& submission, const Call& call) {
  Service wanted = KEELSON_TRY(from_manifest<Service>(submission.manifest));
  if (is_from_a_file(submission.current)) return relabel(agent, submission, wanted, call);
  KEELSON_TRY(refuse_in_service(wanted));
  const Key key = wanted.metadata.key();
  const bool exists = !submission.current.is_null();
  const Json& old = submission.current["metadata"];
  wanted.metadata.annotations = strings_of(object_of(wanted.metadata.annotations));
  wanted.metadata.uid = exists ? text_of(old["uid"]) : "service-" + random_suffix(10);
  wanted.metadata.created =
      parse_time(old["creationTimestamp"].string_or()).value_or(Clock::system().wall());
  const Json manifest = to_manifest(wanted);

  Json shown = Json::array();
  std::vector<Json> coming;
  if (submission.dry_run) coming = KEELSON_TRY(coming_jobs(agent, submission, key.ns, call));
  for (Json& job : coming) {
    if (!selects(wanted.selector, pod_labels(read_job(job)))) continue;
    KEELSON_TRY(put_service(job, key.name, manifest));
    shown.push_back(blocks_of(job, key.name));
  }
  std::vector<JobChange> changes;
  const Json stubs = KEELSON_TRY(job_stubs(agent, key.ns, call));
  for (const Json& stub : stubs.items()) {
    const bool selected = selects(wanted.selector, pod_labels(read_job(stub)));
    if (!selected && !read_record(stub["Meta"]).get("services").contains(key.name)) continue;
    const bool replaced =
        std::ranges::any_of(coming, [&](const Json& job) { return job["ID"] == stub["ID"]; });
    if (replaced || !stub["ParentID"].string_or().empty()) continue;
    JobChange& change = changes.emplace_back();
    change.job = change.live = KEELSON_TRY(agent.api.send(job_request(key_of_job(stub)), call));
    KEELSON_TRY(put_service(change.job, key.name, selected ? manifest : Json()));
    if (selected) shown.push_back(blocks_of(change.job, key.name));
  }
  if (shown.empty()) {
    return refuse(Kind::service, "a spec.selector that matches no job",
                  "create the workload first");
  }

  const bool changed = KEELSON_TRY(commit(agent, changes, submission.dry_run, call));
  Json stored = submission.current;
  if (exists) stored["metadata"].erase("resourceVersion");
  const Outcome outcome = !exists                         ? Outcome::created
                          : changed || stored != manifest ? Outcome::configured
                                                          : Outcome::unchanged;
  return Written{manifest, outcome, submission.dry_run ? shown : Json()};
}

Result<> remove_service(Agent& agent, const Removal& removal, const Call& call) {
  if (is_from_a_file(removal.current)) {
    KEELSON_TRY(change_in_files(agent, removal.key, {}, removal.dry_run, call));
    return {};
  }
  std::vector<JobChange> changes;
  const Json stubs = KEELSON_TRY(job_stubs(agent, removal.key.ns, call));
  for (const Json& stub : stubs.items()) {
    if (!read_record(stub["Meta"]).get("services").contains(removal.key.name)) continue;
    JobChange& change = changes.emplace_back();
    change.job = change.live = KEELSON_TRY(agent.api.send(job_request(key_of_job(stub)), call));
    KEELSON_TRY(put_service(change.job, removal.key.name, {}));
  }
  KEELSON_TRY(commit(agent, changes, removal.dry_run, call));
  return {};
}

Result<> join_services(Agent& agent, Json& job, const Call& call) {
  const StringMap labels = pod_labels(read_job(job));
  const Json stubs = KEELSON_TRY(job_stubs(agent, key_of_job(job).ns, call));
  const Json held = read_record(job.get("Meta"))["services"];
  for (const auto& [key, manifest] : recorded_services(stubs)) {
    if (held.contains(key.name) || selects(strings_of(manifest["spec"]["selector"]), labels)) {
      KEELSON_TRY(record_service(job, key.name, manifest));
      KEELSON_TRY(bind_services(job, {}));
    }
  }
  return {};
}

}  // namespace keelson::scheduler::nomad
