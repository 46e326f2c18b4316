#pragma once

#include <map>
#include <vector>

#include "agent/delivery.h"
#include "agent/upstream.h"

namespace keelson::edge::agent {

/// Sends what the holdings have unsent, one write at a time for each object: its creation, then its
/// latest state, then its deletion. So a pod's last status arrives before it goes.
class Replay {
 public:
  static constexpr std::size_t window = 8;

  Replay(Holdings& holdings, Upstream& upstream, const Clock& clock)
      : holdings_(holdings), upstream_(upstream), clock_(clock) {}

  /// Starts the writes that are due. It needs a link.
  void send_due();
  void forget_old_writes();
  /// A patch that got no verdict may yet land, even after a newer one. So once that can't happen
  /// any more, this puts its fields back into the backlog, to be sent with their latest values.
  void repeat_doubtful();
  /// At the start: an earlier process may have been sending any of it.
  void doubt_backlog();
  /// A new link gives every write a fresh try.
  void forget_failures() { failures_.clear(); }

  [[nodiscard]] std::span<const RecentWrite> recent_writes() const { return recent_; }
  [[nodiscard]] std::uint64_t refused() const { return refused_; }

 private:
  /// An object as it was when a write about it left.
  struct Sent {
    ObjectId id;
    std::string uid;
    std::uint64_t version = 0;
    std::string patch;
    Json touched;  ///< What the patch was made from.
  };
  struct Doubt {
    std::string uid;
    Json touched;
    Instant ends;
  };
  struct Failures {
    int count = 0;
    Instant retry;
  };
  /// Takes in an answer, if the object is still the one that the write was about.
  using Outcome = Result<> (Replay::*)(const Sent&, const Entry&, const Response&);

  Result<> start(const ObjectId& id);
  void call(Request request, Sent sent, Outcome outcome);
  void note(const ObjectId& id, const Result<>& result);
  void doubt(const ObjectId& id, const std::string& uid, const Json& touched);

  Result<> created(const Sent& sent, const Entry& entry, const Response& response);
  Result<> patched(const Sent& sent, const Entry& entry, const Response& response);
  Result<> read_back(const Sent& sent, const Entry& entry, const Response& response);
  Result<> deleted(const Sent& sent, const Entry& entry, const Response& response);
  Result<> leave_unsent(const ObjectId& id, Unsent rest);

  Holdings& holdings_;
  Upstream& upstream_;
  const Clock& clock_;
  std::multiset<ObjectId> under_way_;
  std::map<ObjectId, Failures> failures_;
  std::map<ObjectId, Doubt> doubts_;
  std::vector<RecentWrite> recent_;
  std::uint64_t refused_ = 0;
};

}  // namespace keelson::edge::agent
