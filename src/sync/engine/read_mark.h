#pragma once

#include <optional>

#include <keelson/core/clock.h>

namespace keelson::sync::engine {

/// A watch that has run so long without waiting for the store is taken to have no backlog.
inline constexpr std::chrono::seconds catch_up_time{1};
/// So long a dead connection may go unnoticed: the client's wait before a ping, and for its answer.
inline constexpr std::chrono::seconds longest_silence{45};

/// The time before which all of a kind's changes have been read, and so where a gap would begin.
/// Changes carry no date, so it moves only on evidence that the watch keeps up.
class ReadMark {
 public:
  /// `inherited` is when an earlier writer last called the kind current. Looks that are further
  /// apart than `longest_pause` mean that the process stood still.
  ReadMark(std::optional<Time> inherited, Duration longest_pause);

  void listed(Time began) { mark_ = began; }
  void arrived(Time now) { arrival_ = now; }
  /// Call it often. `calm` is how long this watch has run with no backlog and no wait for the
  /// store.
  void look(Time now, Duration calm);

  /// How long before `current` a gap begins. Without one, the store has an earlier writer's.
  [[nodiscard]] Duration lead(std::optional<Time> current) const;

 private:
  void raise(Time time);

  Duration longest_pause_;
  std::optional<Time> mark_;
  Time looked_;
  Time awake_since_;
  Time arrival_;
  Time burst_;  // An arrival that no later one has vouched for yet.
};

}  // namespace keelson::sync::engine
