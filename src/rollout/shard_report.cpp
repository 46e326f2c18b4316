#include "shard_report.h"

#include <algorithm>

#include <fmt/format.h>

#include "plan/course.h"

namespace keelson::rollout {
namespace {

std::string_view activity_of(const Replica& replica, const Member& member) {
  if (replica.unreachable) return "on an unreachable node";
  switch (replica.stage) {
    case Stage::unborn:
      return "being created";
    case Stage::starting:
      return member.pod->restart->began ? "restarting" : "starting";
    case Stage::draining:
      return "draining";
    case Stage::finished:
      return "failed";
    case Stage::leaving:
      return "terminating";
    case Stage::open:
      break;
  }
  if (replica.ready) return "within minReadySeconds";
  return member.pod->containers_ready ? "about to serve" : "unready";
}

std::string describe_pods(const Shard& shard, const ShardSurvey& found) {
  std::map<std::string_view, int> activities;
  for (std::size_t index = 0; index < shard.replicas.size(); ++index) {
    const Replica& replica = shard.replicas[index];
    if (!replica.available) ++activities[activity_of(replica, found.members[index])];
  }
  std::string text;
  for (const auto& [activity, count] : activities) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, activity);
  }
  return text.empty() ? "taking its next step" : text;
}

std::string describe_wait(const Survey& survey, std::size_t index, const ShardOutlook& outlook) {
  const ShardSurvey& found = survey.shards[index];
  if (!found.set) return fmt::format("waits for RollingSet {}", found.spec->set_name);
  switch (outlook.wait) {
    case Wait::own_pods:
      return describe_pods(survey.group.shards[index], found);
    case Wait::other_shard:
      return "waits for shard " + survey.shards[outlook.awaited].spec->key;
    case Wait::paused:
      return "paused";
    case Wait::surge_held:
      return "keeps a surge pod to hold the floor";
    case Wait::no_way:
      return "any further step would break the floor";
    case Wait::nothing:
      break;
  }
  return {};
}

// The latest template first, then the others from the newest version back.
Json versions_of(const Group& group, const Shard& shard, const ShardSurvey& found) {
  std::vector<std::size_t> forms{shard.form_of[group.latest]};
  forms.insert(forms.end(), shard.form_of.rbegin(), shard.form_of.rend());
  for (std::size_t form = 0; form < shard.forms.size(); ++form) forms.push_back(form);

  Json versions = Json::array();
  std::vector<bool> listed(shard.forms.size());
  for (const std::size_t form : forms) {
    if (listed[form]) continue;
    listed[form] = true;
    int live = 0;
    int available = 0;
    for (const Replica& replica : shard.replicas) {
      live += replica.form == form && is_live(replica) ? 1 : 0;
      available += replica.form == form && replica.available ? 1 : 0;
    }
    if (live == 0 && !versions.empty()) continue;
    versions.push_back(Json::object(
        {{"version", found.forms[form]}, {"replicas", live}, {"readyReplicas", available}}));
  }
  return versions;
}

}  // namespace

ShardReport ShardReport::of(const Survey& survey, const Plan& plan, std::size_t index) {
  const Shard& shard = survey.group.shards[index];
  const ShardSurvey& found = survey.shards[index];
  const std::size_t latest = shard.form_of[survey.group.latest];
  ShardReport report{.workers = static_cast<int>(found.vacant.size()),
                     .wait = found.set ? plan.shards[index].wait : Wait::own_pods,
                     .waiting = describe_wait(survey, index, plan.shards[index])};
  int lingering = 0;
  for (std::size_t member = 0; member < shard.replicas.size(); ++member) {
    const Replica& replica = shard.replicas[member];
    const Shared<PodFacts>& pod = found.members[member].pod;
    report.workers += found.members[member].worker ? 1 : 0;
    // What ails a pod that is about to be updated says nothing about the update.
    const bool stays = replica.form == latest || plan.shards[index].goal < found.size;
    if (pod && stays && report.problem.empty() && !pod->problem.empty()) {
      report.problem = fmt::format("pod {}: {}", pod->key.name, pod->problem);
    }
    if (!is_live(replica)) {
      ++report.leaving;
      lingering += replica.unreachable ? 0 : 1;
      continue;
    }
    ++report.live;
    report.updated += replica.form == latest ? 1 : 0;
    report.ready += replica.ready ? 1 : 0;
    report.available += replica.available ? 1 : 0;
    report.allocated += pod && !pod->node.empty() ? 1 : 0;
  }
  report.surged = report.live > found.size;
  report.complete = found.set && lingering == 0 && report.live == found.size &&
                    report.updated == found.size && report.available == found.size;

  if (report.wait == Wait::nothing && shard.paused && !report.complete) {
    report.waiting = "paused";
  }
  if (!report.problem.empty()) report.waiting = report.problem;
  report.entry = Json::object({{"name", found.spec->key},
                               {"replicas", found.size},
                               {"goal", plan.shards[index].goal},
                               {"versions", versions_of(survey.group, shard, found)}});
  if (!report.waiting.empty()) report.entry["waiting"] = report.waiting;
  return report;
}

}  // namespace keelson::rollout
