#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include <keelson/core/clock.h>

#include "hub/catalog.h"
#include "hub/instruments.h"
#include "hub/parcel.h"
#include "link/channel.h"

namespace keelson::edge::hub {

/// Sizes are before compression.
struct DeliveryLimits {
  std::size_t parcel = std::size_t{256} << 10;
  std::size_t transaction = std::size_t{32} << 20;  ///< A pod with what it needs.
  /// No more goes to a node while it has yet to acknowledge this much.
  std::size_t window = std::size_t{1} << 20;
  std::size_t window_deliveries = 32;
  /// The same for all nodes together. Past it, each may have one delivery under way: a `medium` one
  /// while the `reserve` lasts, if its last acknowledgement was `prompt`, and else a `small` one.
  std::size_t all_windows = std::size_t{64} << 20;
  std::size_t reserve = std::size_t{128} << 20;
  Duration prompt = std::chrono::seconds(10);
  std::size_t medium = std::size_t{4} << 20;
  std::size_t small = std::size_t{16} << 10;
  /// For an acknowledgement, on top of a second for each 4 KiB.
  Duration patience = std::chrono::minutes(2);
};

/// Keeps the catalog, and on a thread of its own sends each connected node what it is owed, taking
/// the nodes in turn. Thread-safe.
class Courier {
 public:
  Courier(Fetch fetch, Instruments instruments, Clock& clock, DeliveryLimits limits = {});

  /// Whether it has really changed.
  bool put(Kind kind, const Object& object);
  void remove(Kind kind, const Object& object);

  /// Runs `use` under the lock.
  void read(const std::function<void(const Catalog&)>& use) const;

  /// Says that the catalog is complete. No node gets anything before. Of those that are attached
  /// already, it gives the ones for which `attach` would now be true.
  std::vector<std::string> open();

  /// True unless the node holds pods, and just what it should. This hub may be the one that is
  /// behind, so the node then gets nothing until `resume`.
  bool attach(const Audience& audience, const std::vector<Holding>& held,
              std::shared_ptr<Channel> channel);
  void detach(const std::string& node);
  void acknowledge(const std::string& node, std::uint64_t sequence);
  void close_all(const Error& why);

  /// Disputes each pod on which the catalog differs from `uids`, the API server's list for a
  /// waiting node. Gives all that is in dispute, which includes where the node differs from the
  /// catalog.
  [[nodiscard]] std::vector<Id> dispute(const std::string& node,
                                        const std::map<Key, std::string>& uids);
  /// Ends a dispute, if the catalog agrees with the API server's `truth`.
  void settle(const std::string& node, const Id& id, Digest truth);
  /// False while a dispute is left.
  bool resume(const std::string& node);
  /// Says that the catalog has all that the API server had at `as_of`. From the first call on, a
  /// node that came later gets no change, and a pod that appeared later doesn't go without what it
  /// names.
  void vouch(Instant as_of);
  /// Returns once something waits for `vouch`. False if stopped.
  bool await_doubt(const std::stop_token& stop);

  /// Whether the node has said what it holds, and isn't waiting for `resume` or `vouch`.
  [[nodiscard]] bool is_current(const std::string& node) const;

 private:
  struct Sent {
    std::uint64_t sequence = 0;
    std::size_t bytes = 0;
  };
  struct Line {
    std::shared_ptr<Channel> channel;
    Follower* follower = nullptr;
    std::set<Id> disputed;
    std::vector<Sent> unacknowledged;
    std::size_t bytes = 0;  // Of those.
    std::uint64_t sequence = 0;
    Instant came;
    Instant progress;       // Since when it has been at work on the first of them.
    bool is_new = false;    // When it came, it held nothing.
    bool had_pods = false;  // When it came.
    bool slow = false;
    bool waiting = true;
    bool queued = false;
    bool told_in_step = false;  // By the latest delivery.
    bool counted = false;       // In `instruments_.in_step`.
  };

  void run(const std::stop_token& stop);
  void serve(const std::string& node, std::unique_lock<std::mutex>& lock);
  void drop_stalled(Instant now);

  // These need the lock.
  bool judge(const std::string& node, Line& line);
  [[nodiscard]] Room room_for(const Line& line) const;
  void enqueue(const std::string& node);
  void doubt(const std::string& node);
  void forget(const std::string& node);
  void give_back(Line& line, std::size_t bytes);
  void count(Line& line) const;

  const Fetch fetch_;
  const Instruments instruments_;
  Clock& clock_;
  const DeliveryLimits limits_;

  mutable std::mutex mutex_;
  std::condition_variable_any work_;
  Catalog catalog_;
  std::map<std::string, Line> lines_;
  std::deque<std::string> turns_;
  std::set<std::pair<Instant, std::string>> retries_;
  std::set<std::string> crowded_out_;  // They need more room than they got.
  std::set<std::string> doubted_;      // They wait for `vouch`.
  std::condition_variable_any doubt_;
  Instant proven_ = Instant::max();
  std::size_t bytes_ = 0;
  bool open_ = false;
  std::jthread thread_;
};

}  // namespace keelson::edge::hub
