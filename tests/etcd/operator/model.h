#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "plan/planner.h"

namespace keelson::etcd::plan {

/// Kubernetes and etcd, as far as membership goes. Its etcd refuses nothing that has a quorum, so
/// all safety is the planner's. It judges by what is really on the disks, with no code of the
/// planner's, and notes the first broken guarantee in `violation`.
class Model {
 public:
  struct Data {
    std::size_t cluster = 0;
    MemberId id = 0;
    std::size_t writes = 0;  ///< How much of its cluster's log it has.
  };
  struct Claim {
    Volume facts;
    int version = 0;
    std::map<std::string, Data> folders;
  };
  /// What a pod is made from.
  struct Build {
    int number = 0;
    bool broken = false;
    Version version{3, 4, 16};
    std::int64_t quota_bytes = 20'000;
  };
  struct Container {
    Pod facts;
    int uid = 0;
    Build build;
    bool peer_tls = false;
    std::string folder;
    std::vector<MemberId> roster;
    std::optional<Data> running;  ///< Who it is. The writes are counted on its disk.
  };
  struct Place {
    std::optional<Claim> claim;
    std::optional<Container> pod;
    bool node_down = false;
    bool unseen = false;  ///< Only the operator can't reach it.
    bool bloated = false;
  };
  struct Raft {
    std::vector<Member> members;
    MemberId leader = 0;
    std::size_t writes = 0;  ///< All acknowledged.
    bool no_space = false;   ///< At its worst: no pod is ready meanwhile.
  };
  /// The chances that the operator dies before a step, and that a step is held up on its way.
  struct Mishaps {
    double crash = 0;
    double delay = 0;
  };

  explicit Model(std::uint64_t seed) : random_(seed) {}

  Goal goal{.name = "m",
            .version = Build{}.version,
            .defragment_above = 1000,
            .quota_bytes = Build{}.quota_bytes};
  Build build;
  Record record;
  std::array<Place, max_members> places;
  std::vector<Raft> clusters;  ///< The last is the one that clients should reach.
  std::optional<Source> restore;
  std::optional<Backup> backup = Backup{{.description = "the backup", .location = 0}};
  std::int64_t live_bytes = 100;
  bool jobs_fail = false;
  Time now{std::chrono::hours(500'000)};

  std::string violation;
  std::vector<Step> taken;
  std::optional<Hold> hold;

  bool chance(double probability);
  int pick(int low, int high);
  Place& at(int ordinal) { return places.at(static_cast<std::size_t>(ordinal)); }
  [[nodiscard]] const Place& at(int ordinal) const {
    return places.at(static_cast<std::size_t>(ordinal));
  }

  /// Each kubelet and member moves on with that probability, and a client tries to write.
  void tick(double liveliness = 1);
  /// Says whether the planner had anything to write.
  bool pass(Mishaps mishaps);
  /// Runs without faults until nothing has happened for half an hour. False if that never comes.
  bool settle();
  [[nodiscard]] Observation observe() const;

  void kill(int ordinal);
  void wipe(int ordinal);
  void change_build(bool broken = false);
  /// Does nothing without a quorum.
  void take_backup();
  /// As when the object is restored without its status.
  void forget();

  [[nodiscard]] bool has_quorum() const {
    return !clusters.empty() && quorate(clusters.size() - 1);
  }
  /// Enough voters have a disk that is not being deleted for a quorum to form.
  [[nodiscard]] bool recoverable() const;
  /// As the spec has it, with every acknowledged write on every member.
  [[nodiscard]] bool converged() const;

 private:
  struct Sent {
    Step step;
    int pod_uid = 0;
    int claim_version = 0;
    std::size_t cluster = 0;
  };

  // model.cpp
  void run_kubelet(int ordinal);
  void start_etcd(int ordinal);
  void run_raft(std::size_t cluster, double liveliness);
  [[nodiscard]] bool runs(std::size_t cluster, const Member& member) const;
  [[nodiscard]] bool quorate(std::size_t cluster) const;
  [[nodiscard]] const Data* data_of(const Member& member) const;
  Data& disk(int ordinal) { return at(ordinal).claim->folders.at(at(ordinal).pod->folder); }
  void expect(bool holds, const char* guarantee);

  // model_operator.cpp
  [[nodiscard]] Answer answer_of(int ordinal) const;
  bool apply(const Sent& sent);
  bool apply_to_etcd(const Sent& sent);
  void run_seed_job(const Step& step);
  void commit(int ordinal, const Mark& mark);

  std::mt19937_64 random_;
  std::vector<Sent> delayed_;
  int serial_ = 0;
  int committed_epoch_ = 0;
  bool forgotten_ = false;
};

}  // namespace keelson::etcd::plan
