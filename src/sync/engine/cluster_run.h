#pragma once

#include <map>

#include "engine/follower.h"

namespace keelson::sync::engine {

/// Mirrors one cluster: waits for its turn, claims it, keeps a follower for each kind, and reports.
class ClusterRun {
 public:
  ClusterRun(Store& store, Pipeline& pipeline, const MirrorOptions& options, std::string id,
             std::vector<std::shared_ptr<Source>> sources);

  [[nodiscard]] Result<> run(const std::stop_token& stop);

  /// Thread-safe.
  [[nodiscard]] ClusterState state() const;

 private:
  using Followers = std::map<std::string, std::unique_ptr<Follower>>;

  [[nodiscard]] Result<> await_turn(bool first, const std::stop_token& stop);
  [[nodiscard]] Result<std::vector<KindStatus>> stored_kinds() const;
  /// Fails with `Code::conflict` if the claim is lost.
  [[nodiscard]] Result<> lead(const Setting& setting, const std::stop_token& stop);
  [[nodiscard]] Result<> supervise(const Claim& claim, const std::stop_token& stop);
  [[nodiscard]] Result<> report(const Claim& claim, const ClusterState& state);
  [[nodiscard]] Result<> outcome_of_copy() const;

  void keep_discovering(const Setting& setting, const std::stop_token& stop);
  [[nodiscard]] bool discover(const Setting& setting, std::map<std::string, Kind>& known,
                              const std::stop_token& stop);
  void follow(const Setting& setting, const std::shared_ptr<Source>& source, const Kind& kind);

  void enter(std::string state, std::string message = {});
  void wake();

  Store& store_;
  Pipeline& pipeline_;
  const MirrorOptions& options_;
  Clock& clock_;
  std::string id_;
  std::string writer_;
  std::vector<std::shared_ptr<Source>> sources_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  bool woken_ = false;
  bool discovery_ended_ = false;
  std::string state_ = "starting";
  std::string message_;
  Instant warned_at_;
  std::string details_;
  std::vector<KindState> last_kinds_;  // Of the followers that have been stopped.
  Followers followers_;  // Destroy one only after unlocking: its thread may be in `wake`.
};

}  // namespace keelson::sync::engine
