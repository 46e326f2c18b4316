#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "plan/planner.h"
#include "plan/survey.h"

namespace keelson::etcd::plan {

/// How long a passing trouble may hold up other work.
inline constexpr Duration patience = std::chrono::minutes(1);

/// One run of `decide`. A method that gives a bool says whether the pass ends with it, because it
/// has chosen the change or because nothing else should begin yet.
class Planning {
 public:
  Planning(const Goal& goal, const Record& record, const Observation& seen);

  void take_note();
  [[nodiscard]] Plan decide();
  [[nodiscard]] const Record& record() const { return record_; }

 private:
  using Kind = Step::Kind;

  // planner.cpp
  void note_members(const std::vector<Member>& list);
  void begin_life();
  void run_with_quorum();
  [[nodiscard]] bool down_for(const KnownMember& member, Duration duration) const;
  [[nodiscard]] std::string version_obstacle() const;
  [[nodiscard]] int first_voter() const { return goal_.learner == 0 ? 1 : 0; }
  void chore(Step step) { plan_.chores.push_back(std::move(step)); }
  bool change(Step step, Activity activity);
  bool hold(Hold why);

  // chores.cpp
  void tend(const KnownMember& member);
  void tend_pod(const KnownMember& member);
  void clear_slot(int ordinal);
  void start_on_data(int ordinal, bool peer_tls, bool serving);
  bool clear_finished_pod(int ordinal);

  // membership.cpp
  bool drop_failed();
  bool settle_learner();
  bool grow();
  bool shrink();
  bool remove(const KnownMember& member, const std::string& why, Activity activity);
  bool move_leadership_from(const Member& member, Activity activity);
  [[nodiscard]] int size() const;
  [[nodiscard]] std::optional<int> next_to_join() const;
  [[nodiscard]] std::vector<int> voters_to_ask_about(int subject) const;

  // restarts.cpp
  bool restart_failing();
  bool roll();
  [[nodiscard]] bool new_pods_fail() const;
  [[nodiscard]] const KnownMember* unsteady_voter() const;
  [[nodiscard]] std::string pause_note(const Member& member) const;

  // space.cpp
  bool clear_no_space();
  bool defragment_bloated();
  bool defragment(const Member& member);

  // recovery.cpp
  void run_without_quorum();
  void consider_rebuild();
  void begin_seeding(Source source, int ordinal, bool rebuild);
  void seed();
  bool stop_for_seeding();
  void commit_seeding();

  const Goal& goal_;
  const Observation& seen_;
  Record record_;
  Survey survey_;
  Plan plan_;
};

/// Ends a seeding before its commit, so that the old members start again.
void give_up_seeding(Record& record, const std::string& why);

}  // namespace keelson::etcd::plan
