#include "shard_report.h"

#include <algorithm>

#include <fmt/format.h>

#include "plan/course.h"

namespace keelson::rollout {
namespace {

std::string_view activity_of(const Replica& replica, const Member& member) {
  if (replica.unreachable) return "on an unreachable node";
  if (member.activity != nullptr) return member.activity;
  switch (replica.stage) {
    case Stage::unborn:
      return "being created";
    case Stage::starting:
      return member.pod->restart && member.pod->restart->began ? "restarting" : "starting";
    case Stage::draining:
      return "draining";
    case Stage::finished:
    case Stage::dead:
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
  std::string_view detail;
  for (std::size_t index = 0; index < shard.replicas.size(); ++index) {
    const Replica& replica = shard.replicas[index];
    const Member& member = found.members[index];
    if (!replica.available) ++activities[activity_of(replica, member)];
    if (replica.available && replica.fate != Fate::stays) ++activities["to be replaced"];
    if (detail.empty() && (!replica.available || found.withdrawing)) detail = member.waits_for;
  }
  std::string text;
  for (const auto& [activity, count] : activities) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, activity);
  }
  if (text.empty()) text = found.withdrawing ? "going offline" : "taking its next step";
  return detail.empty() ? text : fmt::format("{} ({})", text, detail);
}

std::string describe_wait(const Survey& survey, std::size_t index, const ShardOutlook& outlook) {
  const ShardSurvey& found = survey.shards[index];
  if (!found.set) return fmt::format("waits for RollingSet {}", found.spec->set_name);
  switch (outlook.wait) {
    case Wait::own_pods:
      return describe_pods(survey.group.shards[index], found);
    case Wait::other_shard:
      return "waits for shard " + survey.shards[outlook.awaited].spec->key;
    case Wait::dependency:
      return fmt::format("depends on shard {}", survey.shards[outlook.awaited].spec->key);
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

// The planner knows nothing of a change that makes no new version, such as one of `online`.
ShardOutlook with_loose_ends(ShardOutlook outlook, const ShardSurvey& found) {
  const bool rests = outlook.wait == Wait::nothing || outlook.wait == Wait::surge_held;
  if (rests && (!found.chores.empty() || found.withdrawing)) outlook.wait = Wait::own_pods;
  return outlook;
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
      if (replica.form != form || !holds_place(replica)) continue;
      ++live;
      available += replica.available ? 1 : 0;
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
  const ShardOutlook outlook = with_loose_ends(plan.shards[index], found);
  ShardReport report{.workers = static_cast<int>(found.vacant.size()),
                     .wait = found.set ? outlook.wait : Wait::own_pods,
                     .waiting = describe_wait(survey, index, outlook)};
  int lingering = 0;
  int standing_in = 0;
  for (std::size_t member = 0; member < shard.replicas.size(); ++member) {
    const Replica& replica = shard.replicas[member];
    const Member& objects = found.members[member];
    const Shared<PodFacts>& pod = objects.pod;
    report.replacing = report.replacing || replica.fate != Fate::stays;
    // What ails a pod that is about to be updated says nothing about the update.
    const bool stays = replica.form == latest || plan.shards[index].goal < found.size;
    if (report.problem.empty()) report.problem = objects.unrecovered;
    // A starting pod that is still loading its data is no problem yet.
    if (report.problem.empty() && replica.unfit && replica.stage != Stage::starting &&
        !objects.waits_for.empty()) {
      report.problem = "pod " + objects.waits_for;
    }
    objects.for_each_part([&](const Part& part) {
      report.workers += part.worker ? 1 : 0;
      if (part.pod && stays && report.problem.empty() && !part.pod->problem.empty()) {
        report.problem = fmt::format("pod {}: {}", part.pod->key.name, part.pod->problem);
      }
    });
    if (!holds_place(replica)) {
      ++report.leaving;
      lingering += replica.unreachable ? 0 : 1;
      standing_in += replica.available ? 1 : 0;
      continue;
    }
    lingering += replica.fate == Fate::stays ? 0 : 1;
    ++report.live;
    report.updated += replica.form == latest ? 1 : 0;
    report.ready += replica.ready ? 1 : 0;
    report.available += replica.available ? 1 : 0;
    report.allocated += pod && !pod->node.empty() ? 1 : 0;
  }
  report.surged = report.live > found.size;
  report.complete = found.set && lingering == 0 && report.live == found.size &&
                    report.updated == found.size && report.available == found.size &&
                    report.wait == Wait::nothing;
  // A replica serves as long as either it or its backup does.
  report.available = std::min(report.live, report.available + standing_in);
  report.ready = std::max(report.ready, report.available);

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
