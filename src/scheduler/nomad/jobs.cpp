#include <map>

#include <keelson/core/text.h>

#include "agent.h"

namespace keelson::scheduler::nomad {
namespace {

Request allocations_request(const std::string& ns, bool for_pods) {
  const std::string flag = for_pods ? "true" : "false";
  return {"allocations", scope_of(ns), {{"task_states", flag}, {"resources", flag}}};
}

/// Such as `web: memory exhausted on 2 nodes`.
std::string placement_failures(const Json& by_group) {
  std::string why;
  for (const auto& [group, metrics] : by_group.members()) {
    std::string reasons;
    for (const char* sort : {"ConstraintFiltered", "DimensionExhausted"}) {
      for (const auto& [what, nodes] : metrics[sort].members()) {
        reasons.append(reasons.empty() ? "" : ", ").append(what);
        reasons.append(*sort == 'C' ? " rules out " : " is exhausted on ")
            .append(nodes.dump() + " node(s)");
      }
    }
    why.append(why.empty() ? "" : "; ").append(group).append(" can't be placed: ");
    why.append(reasons.empty() ? "no node is available" : reasons);
  }
  return printable(why);
}

}  // namespace

Request job_request(const Key& key, const std::string& rest) {
  return {"job/" + net::percent_encode(key.name) + rest, key.ns};
}

Key key_of_job(const Json& job) { return {text_of(job["Namespace"]), text_of(job["ID"])}; }

Result<Json> job_stubs(Agent& agent, const std::string& ns, const Call& call) {
  return agent.api.send({"jobs", scope_of(ns), {{"meta", "true"}}}, call);
}

Result<std::vector<JobState>> read_jobs(Agent& agent, const std::string& ns, bool for_pods,
                                        const Call& call) {
  std::vector<Json> answers = KEELSON_TRY(
      agent.api.send_all({{"jobs", scope_of(ns), {{"meta", "true"}}},
                          {"jobs/statuses", scope_of(ns), {{"include_children", "true"}}},
                          allocations_request(ns, for_pods)},
                         call));
  if (answers[1].is_null() && !answers[0].empty()) {
    return fail(Code::invalid, "this Nomad has no /v1/jobs/statuses; Keelson needs 1.8 or later");
  }
  std::map<Key, JobState> found;
  for (Json& stub : answers[0].edit_items()) {
    JobState& state = found[key_of_job(stub)];
    state.job = std::move(stub);
  }
  for (Json& summary : answers[1].edit_items()) {
    JobState& state = found[key_of_job(summary)];
    state.summary = std::move(summary);
  }
  for (Json& allocation : answers[2].edit_items()) {
    const auto entry =
        found.find({text_of(allocation.get("Namespace")), text_of(allocation.get("JobID"))});
    if (entry != found.end()) entry->second.allocations.push_back(std::move(allocation));
  }
  std::vector<JobState> states;
  for (auto& entry : found) {
    // One that only one answer has is just coming or going.
    if (entry.second.job.is_null() || entry.second.summary.is_null()) continue;
    states.push_back(std::move(entry.second));
  }
  return states;
}

Result<JobState> read_one_job(Agent& agent, const Key& key, bool for_pods, const Call& call) {
  // This names the job in its body. In a path, `web/summary` would mean something else.
  const Json which = Json::object({{"ID", key.name}, {"Namespace", key.ns}});
  const Json body = Json::object({{"Jobs", Json::array({which})}, {"IncludeChildren", true}});
  JobState state;
  state.summary = KEELSON_TRY(agent.api.send({"jobs/statuses", key.ns, {}, "POST", body}, call))[0];
  if (key_of_job(state.summary) != key) return not_found();

  Request allocations = job_request(key, "/allocations");
  if (for_pods) {
    // Only the general list has their resources. A JSON string is one for the filter too.
    allocations = allocations_request(key.ns, true);
    allocations.query.emplace_back("filter", "JobID == " + Json(key.name).dump());
  }
  std::vector<Json> answers =
      KEELSON_TRY(agent.api.send_all({job_request(key), allocations}, call));
  if (key_of_job(answers[0]) != key) return not_found();
  state.job = std::move(answers[0]);
  state.allocations = std::move(answers[1].edit_items());
  return state;
}

Result<Outcome> register_job(Agent& agent, const Json& job, const Json& live, bool dry_run,
                             const Call& call) {
  if (job == live) return Outcome::unchanged;
  const Key key = key_of_job(job);
  // A plan validates, compares with Nomad's own defaults filled in, and tries the placement.
  Request plan = job_request(key, "/plan");
  plan.method = "POST";
  plan.body = Json::object({{"Job", job}, {"Diff", !live.is_null()}});
  const Json planned = KEELSON_TRY(agent.api.send(plan, call));
  if (planned["Diff"]["Type"] == "None") return Outcome::unchanged;
  const Outcome outcome = live.is_null() ? Outcome::created : Outcome::configured;
  if (dry_run) return outcome;

  const Json body = Json::object(
      {{"Job", job}, {"EnforceIndex", true}, {"JobModifyIndex", live["JobModifyIndex"].int_or()}});
  const Json answer = KEELSON_TRY(agent.api.send({"jobs", key.ns, {}, "POST", body}, call));
  for (const std::string& warning : {printable(trim(answer["Warnings"].string_or())),
                                     placement_failures(planned["FailedTGAllocs"])}) {
    if (warning.empty()) continue;
    write_log(agent.logger, log::Level::warn, "Nomad warns",
              {{"job", key.text()}, {"warning", warning}});
  }
  return outcome;
}

Result<std::string> why_unplaced(Agent& agent, const Key& key, const Call& call) {
  const Json evaluations = KEELSON_TRY(agent.api.send(job_request(key, "/evaluations"), call));
  const Json* latest = nullptr;
  for (const Json& evaluation : evaluations.items()) {
    if (evaluation["FailedTGAllocs"].empty()) continue;
    if (latest == nullptr ||
        (*latest)["ModifyIndex"].int_or() < evaluation["ModifyIndex"].int_or()) {
      latest = &evaluation;
    }
  }
  return latest != nullptr ? placement_failures((*latest)["FailedTGAllocs"]) : "";
}

}  // namespace keelson::scheduler::nomad
