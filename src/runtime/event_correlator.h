#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include <keelson/core/json.h>
#include <keelson/core/time.h>

namespace keelson::detail {

/// A map that forgets what has gone unused for longest.
template <class V>
class RecentlyUsed {
 public:
  static constexpr std::size_t capacity = 4096;

  V& operator[](std::uint64_t key) {
    const auto [place, fresh] = places_.try_emplace(key);
    if (fresh) place->second = entries_.emplace(entries_.end(), key, V());
    entries_.splice(entries_.end(), entries_, place->second);
    if (entries_.size() > capacity) {
      places_.erase(entries_.front().first);
      entries_.pop_front();
    }
    return entries_.back().second;
  }

 private:
  std::list<std::pair<std::uint64_t, V>> entries_;
  std::unordered_map<std::uint64_t, typename decltype(entries_)::iterator> places_;
};

struct Occurrence {
  Json about;  ///< An ObjectReference, without a resource version.
  std::string type;
  std::string reason;
  std::string message;
};

/// Decides which Event object an occurrence belongs to, and whether to write it. It does no I/O.
class EventCorrelator {
 public:
  EventCorrelator(int burst, Duration refill) : burst_(burst), refill_(refill) {}

  /// The Event as it should now be, or nothing if the object has had its share. An occurrence
  /// that is held back still shows in the count of the next.
  [[nodiscard]] std::optional<Json> correlate(const Occurrence& occurrence, Instant now, Time wall);

 private:
  struct Similar {
    std::set<std::uint64_t> messages;
    Instant last;
  };
  struct Series {
    std::string name;
    Time first;
    std::int64_t count = 0;
  };

  bool combines(std::uint64_t reason, std::uint64_t message, Instant now);
  bool admits(std::uint64_t subject, Instant now);

  int burst_;
  Duration refill_;
  RecentlyUsed<Instant> refilled_at_;  // When each subject will have its whole burst again.
  RecentlyUsed<Similar> similar_;
  RecentlyUsed<Series> series_;
};

}  // namespace keelson::detail
