#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "agent/store.h"
#include "agent/upstream.h"

namespace keelson::edge::agent {

/// Events that have yet to reach the API server, oldest first. One that repeats keeps one place.
class EventBacklog {
 public:
  static constexpr std::size_t max_event_bytes = std::size_t{16} << 10;
  static constexpr std::size_t window = 4;

  EventBacklog(Store& store, Upstream& upstream, const Clock& clock, std::size_t limit)
      : store_(store), upstream_(upstream), clock_(clock), limit_(limit) {}

  [[nodiscard]] static bool is_about(const Route& route);

  [[nodiscard]] Result<> load();
  /// Takes a POST or a PATCH. A PATCH of an event that has left is `Code::not_found`, upon which
  /// a client posts all of it again.
  [[nodiscard]] Result<> take(const Exchange& exchange);
  /// It needs a link.
  void send_due();

  [[nodiscard]] std::size_t size() const { return paths_.size(); }
  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  Result<> add(const std::string& path, const Json& event);
  [[nodiscard]] Result<Json> read(std::uint64_t number) const;
  void send(std::uint64_t number, bool as_patch, const Json& event);
  void finish(std::uint64_t number, const Response& response);

  Store& store_;
  Upstream& upstream_;
  const Clock& clock_;
  std::size_t limit_;
  std::map<std::uint64_t, std::string> paths_;  ///< Each event's own, by its number in the store.
  std::set<std::uint64_t> under_way_;
  std::uint64_t last_number_ = 0;
  std::uint64_t dropped_ = 0;
  Instant paused_until_;
};

}  // namespace keelson::edge::agent
