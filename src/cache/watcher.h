#pragma once

#include <stop_token>
#include <string>

#include <keelson/cache/informer.h>

#include "intake.h"
#include "sync_state.h"

namespace keelson::detail {

/// Keeps a store in step with a source. Each step is one request, and names the next step:
///
///     step     what happened                           next
///     stream   the initial events ended                carries on as a watch
///     stream   anything else                           list
///     list     it ended                                watch
///     list     it failed                               back off, start over
///     watch    it ended in good order                  watch
///     watch    no connection, 429, 503, closed at once back off, watch
///     watch    410, or silence after an outage         start over
///     watch    any other failure                       back off, start over
///
/// Starting over means `stream`, or `list` if streaming lists are turned off.
class Watcher {
 public:
  Watcher(ListWatch source, std::string name, const CacheOptions& options, Clock& clock,
          Intake::Lane& store, SyncState& state);

  void run(const std::stop_token& stop);

 private:
  enum class Step { stream, list, watch };

  Step stream(const std::stop_token& stop);
  Step list(const std::stop_token& stop);
  Step watch(const std::stop_token& stop);

  [[nodiscard]] Step start_over() const { return streaming_list_ ? Step::stream : Step::list; }
  void finish_list(std::string_view version);
  void begin_watch();
  void on_event(const WatchEvent<>& event);
  void apply(const WatchEvent<>& event, std::string_view version);
  Step after_watch(const Result<>& outcome, const std::stop_token& stop);
  Step back_off(const Error& error, Step then, const std::stop_token& stop);

  ListWatch source_;
  std::string name_;
  bool streaming_list_;
  Backoff backoff_;
  Clock& clock_;
  Intake::Lane& store_;
  SyncState& state_;

  int failures_ = 0;           // Since a watch last proved healthy.
  bool after_outage_ = false;  // Nothing has been heard since a watch failed.
  Instant watch_began_;
  bool watch_heard_ = false;
};

}  // namespace keelson::detail
