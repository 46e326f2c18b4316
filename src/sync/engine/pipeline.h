#pragma once

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

#include <keelson/sync/mirror.h>

namespace keelson::sync::engine {

inline constexpr std::size_t most_changes_in_batch = 1000;
inline constexpr std::size_t most_bytes_in_batch = std::size_t{2} << 20;
/// How often something may fail before `once` gives up on it.
inline constexpr int attempts_when_once = 3;

/// The memory that a queued change takes.
[[nodiscard]] std::size_t weight_of(const Change& change);

class Lane;

/// The writers, and the queues that they serve in turn. It outlives its lanes.
class Pipeline {
 public:
  Pipeline(Store& store, const MirrorOptions& options);

 private:
  friend class Lane;

  void write(const std::stop_token& stop);
  void write_next(Lane& lane, std::unique_lock<std::mutex>& lock);

  Store& store_;
  const MirrorOptions& options_;
  Histogram write_seconds_;
  Gauge queued_bytes_;

  std::mutex mutex_;                  // Guards the lanes too.
  std::condition_variable_any work_;  // For writers.
  std::condition_variable_any room_;  // For those who wait until something is written.
  std::list<Lane*> lanes_;            // The one served last is last.
  std::size_t bytes_ = 0;
  std::uint64_t turn_ = 0;  // Rises whenever there may be new work.
  std::vector<std::jthread> writers_;
};

/// The queue of one kind. Its batches are written one after another, except that the parts of a
/// list, whose keys differ, are written side by side. One that fails is tried again, and holds up
/// only its own lane. One thread fills it; `state` is for any.
class Lane {
 public:
  struct State {
    std::int64_t pending = 0;
    std::int64_t written = 0;
    std::optional<Time> oldest;  ///< When the oldest change that is not yet written was read.
    Instant held_up;             ///< When the reader last had to wait for room.
    std::optional<Error> error;  ///< Until a write succeeds again.
    std::string left_out;        ///< The last object that the store can't take, and why.
  };

  Lane(Pipeline& pipeline, Claim claim, Kind kind);
  Lane(const Lane&) = delete;
  Lane& operator=(const Lane&) = delete;
  /// Waits for running writes and forgets the rest, whose position was never stored.
  ~Lane();

  // These wait for room. They fail only if stopped, or if the lane has given up: its claim is
  // lost, or `once` has run out of attempts.

  [[nodiscard]] Result<> push(Batch batch, const std::stop_token& stop);
  /// Joins the batch that is waiting, so batches grow only while the writers are busy.
  [[nodiscard]] Result<> push(Event event, const std::stop_token& stop);
  /// Waits until all is written.
  [[nodiscard]] Result<> drain(const std::stop_token& stop);

  [[nodiscard]] State state() const;
  /// For a new list, which meets those objects again if they are still there.
  void forget_left_out();

 private:
  friend class Pipeline;

  struct Entry {
    Batch batch;
    std::size_t bytes = 0;
    Time read;
    bool writing = false;
    bool tried = false;
  };

  [[nodiscard]] Result<> await_room(std::unique_lock<std::mutex>& lock,
                                    const std::stop_token& stop);
  void count_in(Entry& entry, std::size_t bytes);
  /// The entry that a writer may take now, or the end.
  [[nodiscard]] std::list<Entry>::iterator next_entry();
  [[nodiscard]] Result<std::size_t> apply(const Batch& batch, bool again);
  /// Takes out what the store can never take, and tells whether there was any. It unlocks
  /// meanwhile.
  [[nodiscard]] bool leave_out_invalid(Batch& batch, std::unique_lock<std::mutex>& lock);

  Pipeline& pipeline_;
  Claim claim_;
  Kind kind_;
  Counter written_total_;
  Counter failures_total_;

  std::list<Entry> entries_;
  std::size_t bytes_ = 0;
  std::int64_t written_ = 0;
  int failures_ = 0;
  Instant retry_at_;
  Instant held_up_;
  std::optional<Error> error_;
  std::string left_out_;
  bool given_up_ = false;
};

}  // namespace keelson::sync::engine
