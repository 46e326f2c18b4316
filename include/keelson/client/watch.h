#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include <keelson/api/object.h>
#include <keelson/core/result.h>

namespace keelson {

struct WatchOptions {
  std::string label_selector;
  std::string field_selector;
  /// Report what happened after this version. Empty: first an `added` for all that the server has
  /// cached, which may lag, and then every change from there.
  std::string resource_version;
  bool bookmarks = true;  ///< Needs a `resource_version`.
  /// A streaming list: an `added` for all that exists, then a bookmark with `initial_events_end`.
  /// A server that can't do it fails the call or the first `next()`.
  bool send_initial_events = false;
  /// When the server should end the watch. Zero: at random, in 5 to 10 minutes.
  std::chrono::seconds timeout{0};
  bool metadata_only = false;  ///< Receive `PartialObjectMetadata`.
};

enum class EventType { added, modified, deleted, bookmark };

template <class T = Object>
struct WatchEvent {
  EventType type = EventType::added;
  T object;  ///< A bookmark's holds little but a resource version.
  bool initial_events_end = false;
};

namespace detail {

class WatchReader;
struct WatchReaderDeleter {
  void operator()(WatchReader* reader) const;
};
using WatchHandle = std::unique_ptr<WatchReader, WatchReaderDeleter>;
Result<std::optional<WatchEvent<>>> next_event(WatchReader& reader, std::stop_token stop);

}  // namespace detail

/// One watch request. It doesn't reconnect: a cache does. Events are decoded by the thread that
/// asks for them, and a slow reader slows only this watch. One thread uses it at a time. Dropping
/// it ends the request.
template <class T = Object>
class Watch {
 public:
  explicit Watch(detail::WatchHandle reader) : reader_(std::move(reader)) {}
  template <class Other>
  explicit Watch(Watch<Other>&& other) : reader_(std::move(other.reader_)) {}

  /// Waits for an event. Gives nothing when the server has ended the watch in good order. An
  /// `ERROR` event is a failure with its status: `Code::expired` calls for a new list. Only after
  /// `Code::cancelled` can the watch be read on. An event may take 64 MiB.
  [[nodiscard]] Result<std::optional<WatchEvent<T>>> next(std::stop_token stop = {}) {
    auto event = KEELSON_TRY(detail::next_event(*reader_, std::move(stop)));
    if (!event) return std::nullopt;
    return WatchEvent<T>{event->type, T(std::move(event->object)), event->initial_events_end};
  }

 private:
  template <class>
  friend class Watch;

  detail::WatchHandle reader_;
};

}  // namespace keelson
