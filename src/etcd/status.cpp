#include "status.h"

#include <algorithm>

#include <keelson/runtime/conditions.h>

#include "plan/survey.h"

namespace keelson::etcd {
namespace {

using plan::Activity;

void put_condition(Json& status, const Remarks& remarks, Time now, Condition condition) {
  condition.observed_generation = remarks.generation;
  set_condition(status, condition, now);
}

Json status_with_remarks(Json status, const Remarks& remarks, Time now) {
  status["observedGeneration"] = remarks.generation;
  status["controlPaused"] = remarks.paused;
  const bool refused = !remarks.refusal.empty();
  put_condition(status, remarks, now,
                {"SpecAccepted", !refused, refused ? "Refused" : "Accepted", remarks.refusal});
  return status;
}

// Builds the status of a cluster that has been looked at.
class StatusReport {
 public:
  StatusReport(const Spec& spec, const plan::Record& record, const Sighting& sighting,
               const Remarks& remarks)
      : spec_(spec),
        record_(record),
        sighting_(sighting),
        remarks_(remarks),
        goal_(goal_of(spec)),
        survey_(goal_, record, sighting.seen) {}

  [[nodiscard]] std::string_view phase() const {
    if (record_.epoch == 0) return "Creating";
    if (record_.seeding && !record_.seeding->rebuild) return "Updating";
    if (!survey_.witness()) {
      return survey_.hopeless() ? "Failed" : out_of_reach() ? "Unknown" : "UnHealthy";
    }
    if (survey_.no_space() || survey_.corrupt()) return "UnHealthy";
    if (survey_.settled()) return remarks_.claims_behind ? "Updating" : "Running";
    if (record_.activity == Activity::creating) return "Creating";
    if (record_.activity == Activity::recovering) return "UnHealthy";
    const bool planned = record_.activity != Activity::none || unsteady().empty();
    return planned && !(remarks_.hold && !remarks_.hold->passing && !unsteady().empty())
               ? "Updating"
               : "UnHealthy";
  }

  [[nodiscard]] Json members() const {
    Json list = Json::array();
    for (const plan::KnownMember& member : record_.members) {
      if (member.ordinal >= 0) list.push_back(entry(member));
    }
    return list;
  }

  [[nodiscard]] Condition available() const {
    if (survey_.no_space()) return {"Available", false, "NoSpace", "only reads and deletes work"};
    if (survey_.witness()) {
      return {"Available", true, "Quorum",
              std::to_string(survey_.healthy_voters()) + " of " + std::to_string(survey_.voters()) +
                  " voters are healthy"};
    }
    if (out_of_reach()) return {"Available", std::nullopt, "OutOfReach", why_out_of_reach()};
    if (remarks_.hold) return {"Available", false, remarks_.hold->reason, remarks_.hold->message};
    return {"Available", false, "NoQuorum", "no member has a quorum"};
  }

  [[nodiscard]] Condition scaling() const {
    const bool active = !survey_.complete() || record_.activity == Activity::scaling;
    return progress("Scaling", active && !recovering_now(),
                    "going to " + std::to_string(spec_.size) + " members");
  }

  [[nodiscard]] Condition upgrading() const {
    return progress("Upgrading", !survey_.up_to_date() || record_.activity == Activity::upgrading,
                    "restarting members one at a time");
  }

  [[nodiscard]] Condition recovering() const {
    return progress("Recovering", recovering_now(), "bringing back members");
  }

  [[nodiscard]] Condition degraded() const {
    if (survey_.corrupt()) {
      return {"Degraded", true, "Corrupt", "etcd has raised a CORRUPT alarm. Restore a backup"};
    }
    // What the planner advises for a lost quorum would harm a cluster that has one.
    if (out_of_reach()) return {"Degraded", true, "OutOfReach", why_out_of_reach()};
    for (const auto& why : {remarks_.hold, remarks_.trouble}) {
      if (why && !why->passing) return {"Degraded", true, why->reason, why->message};
    }
    const bool expected = phase() == "Creating" || phase() == "Updating";
    if (const std::string names = unsteady(); !names.empty() && !expected) {
      return {"Degraded", true, "MemberUnhealthy", "not healthy: " + names};
    }
    return {"Degraded", false, "AsExpected"};
  }

 private:
  [[nodiscard]] bool recovering_now() const {
    return record_.seeding || record_.activity == Activity::recovering;
  }

  // The kubelets see a quorum that we don't.
  [[nodiscard]] bool out_of_reach() const {
    const auto ready = std::ranges::count_if(record_.members, [&](const plan::Member& member) {
      if (member.ordinal < 0 || member.learner) return false;
      const auto& pod = sighting_.seen.at(member.ordinal).pod;
      return pod && pod->ready && !pod->deleting;
    });
    return !survey_.witness() && survey_.dispute().empty() && !survey_.hopeless() &&
           !record_.seeding && ready >= plan::quorum_of(survey_.voters());
  }

  [[nodiscard]] std::string why_out_of_reach() const {
    std::string why = "the pods are ready, but no member proves a quorum to the operator";
    for (const plan::Member& member : record_.members) {
      if (member.ordinal < 0 || complaint_of(member).empty()) continue;
      return why.append(". ")
          .append(spec_.member(member.ordinal))
          .append(": ")
          .append(complaint_of(member));
    }
    return why;
  }

  [[nodiscard]] const std::string& complaint_of(const plan::Member& member) const {
    return sighting_.complaints.at(static_cast<std::size_t>(member.ordinal));
  }

  [[nodiscard]] std::string unsteady() const {
    std::string names;
    for (const plan::Member& member : record_.members) {
      if (member.ordinal < 0 || survey_.steady(member)) continue;
      names += (names.empty() ? "" : ", ") + spec_.member(member.ordinal);
    }
    return names;
  }

  [[nodiscard]] Condition progress(std::string type, bool active, std::string message) const {
    if (!active) return {std::move(type), false, "AsExpected"};
    if (remarks_.paused) return {std::move(type), true, "Paused", "control is paused"};
    if (remarks_.hold && !out_of_reach())
      return {std::move(type), true, remarks_.hold->reason, remarks_.hold->message};
    return {std::move(type), true, "InProgress", std::move(message)};
  }

  [[nodiscard]] Json entry(const plan::KnownMember& member) const {
    const plan::Slot& slot = sighting_.seen.at(member.ordinal);
    const std::string url = spec_.client_url(member.ordinal);
    const bool healthy = survey_.healthy(member);
    const bool silent = !slot.answer && slot.pod && slot.pod->ready;
    Json fields = Json::object({{"name", spec_.member(member.ordinal)},
                                {"hexID", hex_id(member.id)},
                                {"endpoint", url},
                                {"clientURLs", Json::array({url})},
                                {"role", member.learner          ? "Learner"
                                         : survey_.leads(member) ? "Leader"
                                                                 : "Follower"},
                                {"status", healthy           ? "Running"
                                           : !member.started ? "UnStarted"
                                           : silent          ? "Unknown"
                                                             : "UnHealthy"}});
    if (member.id <= INT64_MAX) fields["id"] = member.id;
    if (member.version) fields["version"] = member.version.text();
    // Rounded, so that clients' writes seldom cause one of ours.
    constexpr std::int64_t step = 1 << 20;
    if (slot.answer) fields["dbSize"] = (slot.answer->db_size / step + 1) * step;
    if (!healthy && !complaint_of(member).empty()) fields["message"] = complaint_of(member);
    if (survey_.doomed(member)) {
      fields["message"] = "its data lasts only as long as its pod, so it is to be replaced";
    }
    return fields;
  }

  const Spec& spec_;
  const plan::Record& record_;
  const Sighting& sighting_;
  const Remarks& remarks_;
  plan::Goal goal_;
  plan::Survey survey_;
};

}  // namespace

Json cluster_status(const Json& before, const Spec& spec, const Stored& stored,
                    const Sighting& sighting, const Remarks& remarks) {
  const Time now = sighting.seen.now;
  const StatusReport report(spec, stored.record, sighting, remarks);
  Json status =
      status_with_remarks(Json::object({{"conditions", before["conditions"]}}), remarks, now);
  status["phase"] = report.phase();
  status["members"] = report.members();
  for (const Condition& condition : {report.available(), report.scaling(), report.upgrading(),
                                     report.recovering(), report.degraded()}) {
    put_condition(status, remarks, now, condition);
  }
  if (const Version oldest = stored.record.oldest_version()) status["version"] = oldest.text();
  if (spec.tls.client) status["clientCertSecretName"] = spec.tls.client.secret;
  if (!remarks.load_balancer.empty()) status["loadBalancer"] = remarks.load_balancer;
  const Json& record = status["record"] = write_stored(stored);
  for (const std::string_view outcome : {"restore", "rebuild"}) {
    if (record.contains(outcome)) status[outcome] = record[outcome];
  }
  return status;
}

Json unseen_status(const Json& before, const Remarks& remarks, const std::string& why, Time now) {
  Json status = status_with_remarks(before, remarks, now);
  const bool never_accepted = !remarks.refusal.empty() && before["members"].empty();
  status["phase"] = never_accepted ? "Failed" : "Unknown";
  if (status.contains("members")) {
    for (Json& member : status["members"].edit_items()) member["status"] = "Unknown";
  }
  put_condition(status, remarks, now, {"Available", std::nullopt, "NotObserved", why});
  put_condition(status, remarks, now, {"Degraded", true, "NotObserved", why});
  return status;
}

}  // namespace keelson::etcd
