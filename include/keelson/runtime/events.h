#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <keelson/client/client.h>
#include <keelson/core/clock.h>

namespace keelson {

struct EventOptions {
  /// An object may have this many events of a type at once, and one more for each `refill`.
  int burst = 25;
  Duration refill = std::chrono::minutes(5);
  std::size_t backlog = 1000;  ///< Events that wait to be written. Further ones are dropped.
  Clock* clock = nullptr;      ///< Null: the system's.
};

/// Writes the Events that `kubectl describe` shows, from a thread of its own. Thread-safe.
///
/// Recording never blocks or fails, and so an event may be lost. A repeat raises the count of the
/// first, and from the tenth message for one reason within ten minutes they become one event.
class EventRecorder {
 public:
  /// `component` is shown as the source, such as `greeter`.
  EventRecorder(const Client& client, std::string component, const EventOptions& options = {});
  EventRecorder(const EventRecorder&) = delete;
  EventRecorder& operator=(const EventRecorder&) = delete;
  /// Drops what isn't written yet.
  ~EventRecorder();

  /// `reason` is one CamelCase word. `message` is cut at 1 KiB.
  void normal(const Object& about, std::string_view reason, std::string_view message);
  void warning(const Object& about, std::string_view reason, std::string_view message);

  /// Waits until nothing is left to write. False if that takes longer than `timeout` in real time.
  bool flush(Duration timeout);

  /// How many events were lost to the rate limit, the backlog or the server's refusal.
  [[nodiscard]] std::uint64_t dropped() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace keelson
