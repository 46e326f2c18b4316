#pragma once

#include <array>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "day.h"

namespace keelson::badday {

struct PairOptions {
  std::string name;  ///< Such as `sync`. The members are `sync-a`, the elder, and `sync-b`.
  std::vector<std::string> arguments;
  std::string needs;  ///< For a takeover, as `Day::calm_since` names it.
  Lines avoids;       ///< So that the first kill is timed with nothing else in the way.
  /// What a member logs when it finds that the other leads, and when it begins to lead itself.
  std::string logs_standing_by;
  std::string logs_leading;
  std::function<bool(const Member&)> leads;
};

/// Two processes of which one leads, with their default leases. Thread-safe.
class Pair {
 public:
  /// Returns once one leads and the other stands by.
  Pair(Day& day, PairOptions options);

  /// The leader killed, and the leader frozen past its lease. Each times the takeover.
  [[nodiscard]] std::vector<Fault> faults();
  [[nodiscard]] const std::array<Member*, 2>& members() const { return members_; }
  /// Of the takeovers so far.
  [[nodiscard]] std::string summary() const;

 private:
  /// Waits until one leads and the other stands by.
  Member& leader();
  [[nodiscard]] Member& other(const Member& member) const;
  std::string depose(Member& victim, bool kill, Duration length);
  [[nodiscard]] bool stands_by(const Member& member) const;

  Day& day_;
  PairOptions options_;
  std::array<Member*, 2> members_{};
  mutable std::mutex mutex_;
  std::vector<Duration> takeovers_;
  int in_outages_ = 0;
};

}  // namespace keelson::badday
