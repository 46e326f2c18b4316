#pragma once

#include <list>
#include <memory>

#include <keelson/core/clock.h>

#include "agent/filter.h"

namespace keelson::edge::agent {

/// Lists and watches of what the store holds. A watch is a filter and a handle to its stream.
class Watches final : public Observer {
 public:
  static constexpr std::size_t max_watches = 10000;

  Watches(const Holdings& holdings, const Clock& clock) : holdings_(holdings), clock_(clock) {}

  [[nodiscard]] Result<> list(const Exchange& exchange, const Resource& resource) const;
  [[nodiscard]] Result<> start(const Exchange& exchange, const Resource& resource);

  /// Sends bookmarks, and ends the watches whose time is up or whose client has left.
  void tick();
  [[nodiscard]] std::size_t size() const { return watches_.size(); }

  [[nodiscard]] bool cares_about(const ObjectId& id) const override;
  void changed(const Change& change) override;

 private:
  struct Watch {
    Filter filter;
    const Resource* resource = nullptr;
    std::shared_ptr<net::Reply> reply;
    bool bookmarks = false;
    std::uint64_t bookmarked = 0;
    Instant ends;
  };

  /// The events that bring a client from `version`, or with 0 from nothing, to the present.
  [[nodiscard]] Result<std::vector<std::string>> events_since(const Filter& filter,
                                                              std::uint64_t version) const;
  void bookmark(Watch& watch, bool ends_initial_events = false) const;

  const Holdings& holdings_;
  const Clock& clock_;
  std::list<Watch> watches_;
  Instant next_bookmarks_;
};

/// One line of a watch.
[[nodiscard]] std::string watch_event(std::string_view type, std::string_view object);

/// A list up to its items, which are followed by `]}`.
[[nodiscard]] std::string list_opening(const Resource& resource, std::uint64_t version);

}  // namespace keelson::edge::agent
