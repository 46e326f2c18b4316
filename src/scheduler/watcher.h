#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "backend.h"
#include "filter.h"

namespace keelson::scheduler::detail {

/// The one watch of all backends. It remembers what it has told, and tells only how a new list or a
/// streamed change differs from that. So any failure is mended by listing again.
class Watcher {
 public:
  [[nodiscard]] static Result<std::shared_ptr<Watcher>> start(std::shared_ptr<Backend> backend,
                                                              const Query& query,
                                                              const Options& options);

  Watcher(std::shared_ptr<Backend> backend, Query query, Filter filter, const Options& options);
  ~Watcher() { stop(); }

  [[nodiscard]] std::optional<WatchEvent<>> next(const std::stop_token& stop, Duration patience);
  [[nodiscard]] bool ended() const;
  void stop() { attempt_.stop(); }

 private:
  [[nodiscard]] Result<Snapshot> list(const Query& query) const;
  /// Sets what counts as told, and gives the state to go on from.
  [[nodiscard]] Result<Snapshot> begin(const std::string& version);
  void run(Snapshot first);
  [[nodiscard]] Result<> follow(Snapshot snapshot, bool first, int& failures);
  /// `text` is the object's manifest now, or empty if it is gone.
  [[nodiscard]] Result<> observe(const Key& key, const std::string& text);
  [[nodiscard]] Result<> take_streamed(Change change, Json manifest);
  [[nodiscard]] Result<> push(WatchEvent<> event);

  const std::shared_ptr<Backend> backend_;
  const Query query_;
  const Filter filter_;
  const bool bookmarks_;
  const std::size_t capacity_;
  Attempt attempt_;
  std::map<Key, std::string> known_;  // Whether or not it matches the filter.

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<WatchEvent<>> queue_;
  bool finished_ = false;

  std::jthread thread_;
};

}  // namespace keelson::scheduler::detail
