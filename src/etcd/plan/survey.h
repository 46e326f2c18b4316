#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/planner.h"

namespace keelson::etcd::plan {

[[nodiscard]] constexpr int quorum_of(int voters) { return voters / 2 + 1; }

/// What an observation means. It refers to its arguments, and follows changes of the record.
class Survey {
 public:
  Survey(const Goal& goal, const Record& record, const Observation& seen);

  /// The ordinal of a member that has just proved a quorum, and whose list is to be believed.
  [[nodiscard]] std::optional<int> witness() const { return witness_; }
  /// Why there is no witness, although a member claims a quorum.
  [[nodiscard]] const std::string& dispute() const { return dispute_; }
  /// Of the cluster that the volumes hold, even if the record knows none.
  [[nodiscard]] int epoch() const;
  /// The volume is there and holds no data from before a restore.
  [[nodiscard]] bool current(int ordinal) const;

  /// It answers under its own ID and is up to date, and nobody is stopping it.
  [[nodiscard]] bool healthy(const Member& member) const;
  /// Healthy, sealed and, if it votes, taking clients.
  [[nodiscard]] bool steady(const Member& member) const;
  /// Its data is known to be gone. Silence alone never proves that.
  [[nodiscard]] bool lost(const Member& member) const;
  /// It was lost, and its crash loop has started it again. That is no sign of data, nor of none.
  [[nodiscard]] bool retrying(const Member& member) const;
  /// Its data will go with its pod.
  [[nodiscard]] bool doomed(const Member& member) const;
  [[nodiscard]] bool outdated(const Member& member) const;
  [[nodiscard]] bool leads(const Member& member) const;

  [[nodiscard]] int voters() const;
  [[nodiscard]] int healthy_voters() const;
  [[nodiscard]] const KnownMember* learner() const;
  /// A member whose peer URL is none of ours.
  [[nodiscard]] bool has_stranger() const;
  /// Too few voters have their data for a quorum ever to form. The record may be one change
  /// behind, so this is certain only once all the others have run for a while without one.
  [[nodiscard]] bool hopeless() const;
  [[nodiscard]] bool no_space() const;
  [[nodiscard]] bool corrupt() const;

  /// The members are those that the spec asks for, each in its role.
  [[nodiscard]] bool complete() const;
  /// Each has the spec's pod and peer URL.
  [[nodiscard]] bool up_to_date() const;
  /// Complete, up to date and steady.
  [[nodiscard]] bool settled() const;

  [[nodiscard]] std::string name(int ordinal) const;
  [[nodiscard]] std::string claim(int ordinal) const { return "etcd-data-" + name(ordinal); }

 private:
  void find_witness();
  [[nodiscard]] bool proves_quorum(int ordinal) const;
  [[nodiscard]] std::optional<int> vanished_from(const std::vector<Member>& list) const;

  const Goal& goal_;
  const Record& record_;
  const Observation& seen_;
  std::optional<int> witness_;
  std::string dispute_;
};

}  // namespace keelson::etcd::plan
