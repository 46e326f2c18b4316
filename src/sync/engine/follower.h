#pragma once

#include <atomic>
#include <unordered_map>

#include "engine/pipeline.h"
#include "engine/read_mark.h"

namespace keelson::sync::engine {

/// What the followers of one cluster share.
struct Setting {
  Store& store;
  Pipeline& pipeline;
  const MirrorOptions& options;
  Claim claim;
  const std::vector<KindStatus>& stored;  ///< As the last writer left them.
};

/// Mirrors one kind of one cluster, on a thread that runs from construction to destruction. Without
/// a source, the kind has ceased to exist, and its objects are removed. Thread-safe.
class Follower {
 public:
  /// `changed` is called when its state has changed, and when it ends by itself.
  Follower(Setting setting, std::shared_ptr<Source> source, Kind kind,
           std::function<void()> changed);

  [[nodiscard]] const Kind& kind() const { return kind_; }
  [[nodiscard]] bool has_source() const { return source_ != nullptr; }
  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] bool lost_claim() const;
  [[nodiscard]] KindState state();

  void request_recheck();
  /// Ends the watch if something else is due.
  void tick();
  void request_stop() { thread_.request_stop(); }

 private:
  using Stamps = std::unordered_map<Key, Stamp>;

  void run(const std::stop_token& stop);
  [[nodiscard]] Result<> step(const std::stop_token& stop);
  [[nodiscard]] Result<> copy(const std::stop_token& stop);
  [[nodiscard]] Result<> recheck(const std::stop_token& stop);
  [[nodiscard]] Result<> remove_strays(const std::stop_token& stop);
  [[nodiscard]] Result<> watch(const std::stop_token& stop);

  [[nodiscard]] Result<Stamps> stored(const std::stop_token& stop);
  void enter(std::string_view state, std::string message = {});
  void plan_recheck();
  void note_arrival(bool backlog);
  [[nodiscard]] Duration calm(const Lane::State& lane) const;

  Setting setting_;
  Clock& clock_;
  std::shared_ptr<Source> source_;
  Kind kind_;
  std::function<void()> changed_;
  Counter failures_total_;
  Counter gaps_total_;
  Counter repairs_total_;
  Time started_;
  Lane lane_;

  // For the thread alone.
  bool opened_ = false;
  bool must_list_ = false;
  bool copied_ = false;
  int failures_ = 0;
  bool just_expired_ = false;  // No watch has worked since.
  std::string position_;       // After the last change that was queued.
  std::string gap_;            // Why changes are missed, if the next list finds an earlier copy.
  Duration gap_lead_{};
  Stamps strays_;  // Stored, not in the last re-check, and not yet explained by the watch.

  std::atomic<std::int64_t> listed_ = 0;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> lost_ = false;

  mutable std::mutex mutex_;
  std::string state_ = "listing";
  std::string message_;
  std::optional<Time> current_;
  ReadMark mark_;
  std::optional<Instant> watching_since_;
  Instant recheck_at_ = Instant::max();
  bool has_strays_ = false;
  bool strays_due_ = false;
  std::stop_source interrupt_;

  std::jthread thread_;
};

}  // namespace keelson::sync::engine
