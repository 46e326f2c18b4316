#include "watcher.h"

#include <algorithm>
#include <atomic>
#include <thread>

#include <keelson/core/log.h>

namespace keelson::detail {
namespace {

using std::chrono::seconds;

// A server that ignores `sendInitialEvents` accepts the watch and never marks the end of the list.
constexpr seconds longest_pause_in_stream{10};
// A server restored from a backup accepts a watch from a version that it hasn't reached, and says
// nothing. So the watch after an outage is a short one, and if it stays silent we list again.
constexpr seconds watch_timeout_after_outage{70};
constexpr seconds shortest_healthy_watch{1};
constexpr seconds shortest_healthy_failed_watch{60};

// Whether the resource version is still good to watch from.
bool is_outage(const Error& error) {
  const bool unanswered =
      error.status == 0 && (error.code == Code::unavailable || error.code == Code::timeout);
  return unanswered || error.code == Code::too_many_requests || error.status == 502 ||
         error.status == 503;
}

}  // namespace

Watcher::Watcher(ListWatch source, std::string name, const CacheOptions& options, Clock& clock,
                 Intake::Lane& store, SyncState& state)
    : source_(std::move(source)),
      name_(std::move(name)),
      streaming_list_(options.streaming_list),
      backoff_(options.backoff),
      clock_(clock),
      store_(store),
      state_(state) {}

void Watcher::run(const std::stop_token& stop) {
  for (Step step = start_over(); !stop.stop_requested();) {
    switch (step) {
      case Step::stream:
        step = stream(stop);
        break;
      case Step::list:
        step = list(stop);
        break;
      case Step::watch:
        step = watch(stop);
        break;
    }
  }
}

Watcher::Step Watcher::stream(const std::stop_token& stop) {
  std::stop_source request;
  const std::stop_callback forward(stop, [&] { request.request_stop(); });
  std::atomic<bool> moving = false;
  // Until then the request has a timeout of its own, which allows for a person logging in.
  std::atomic<bool> accepted = false;
  std::jthread watchdog([&](const std::stop_token& done) {
    while (clock_.sleep_for(longest_pause_in_stream, done)) {
      if (accepted && !moving.exchange(false)) request.request_stop();
    }
  });

  bool listed = false;
  const auto each = [&](const WatchEvent<>& event) {
    if (listed) return on_event(event);
    moving = true;
    accepted = true;
    if (!event.initial_events_end) return apply(event, {});
    watchdog = {};
    listed = true;
    finish_list(event.object.resource_version());
    begin_watch();
  };
  store_.begin_list();
  const Result<> outcome = source_.watch({.send_initial_events = true}, each, request.get_token());
  if (listed) return after_watch(outcome, stop);
  log::debug("no streaming list, so listing in pages",
             {{"resource", name_}, {"why", outcome ? "it ended early" : outcome.error().text()}});
  return Step::list;
}

Watcher::Step Watcher::list(const std::stop_token& stop) {
  store_.begin_list();
  const auto version = source_.list([this](const Object& object) { store_.put(object); }, stop);
  if (!version) return back_off(version.error(), start_over(), stop);
  finish_list(*version);
  return Step::watch;
}

Watcher::Step Watcher::watch(const std::stop_token& stop) {
  const WatchOptions options{.resource_version = store_.resource_version(),
                             .timeout = after_outage_ ? watch_timeout_after_outage : seconds(0)};
  begin_watch();
  const auto each = [this](const WatchEvent<>& event) { on_event(event); };
  return after_watch(source_.watch(options, each, stop), stop);
}

void Watcher::finish_list(std::string_view version) {
  store_.end_list(version);
  after_outage_ = false;
  state_.listed();
  log::debug("listed", {{"resource", name_}, {"version", version}});
}

void Watcher::begin_watch() {
  watch_began_ = clock_.now();
  watch_heard_ = false;
}

void Watcher::on_event(const WatchEvent<>& event) {
  if (!watch_heard_) state_.recovered();
  if (!event.object) return;  // The server has accepted the watch, and no more.
  watch_heard_ = true;
  after_outage_ = false;
  apply(event, event.object.resource_version());
  state_.count_event();
}

void Watcher::apply(const WatchEvent<>& event, std::string_view version) {
  switch (event.type) {
    case EventType::added:
    case EventType::modified:
      return store_.put(event.object, version);
    case EventType::deleted:
      return store_.remove(event.object, version);
    case EventType::bookmark:
      return store_.advance(version);
  }
}

Watcher::Step Watcher::after_watch(const Result<>& outcome, const std::stop_token& stop) {
  const Duration lasted = clock_.now() - watch_began_;
  // Events alone prove little of a watch that then fails: it may do so every time.
  const bool healthy = outcome ? watch_heard_ || lasted >= shortest_healthy_watch
                               : lasted >= shortest_healthy_failed_watch;
  if (healthy) failures_ = 0;

  if (outcome && healthy) return after_outage_ ? start_over() : Step::watch;
  const Error error = outcome ? Error{.code = Code::unavailable,
                                      .message = "the server closed the watch at once",
                                      .operation = "watch " + name_}
                              : outcome.error();
  // A server that has restarted says this to every watch, which has had its pause already.
  if (error.code == Code::expired && (failures_ == 0 || after_outage_)) {
    log::info("the watch fell too far behind, so listing again", {{"resource", name_}});
    failures_ = 1;
    return start_over();
  }
  if (!is_outage(error)) return back_off(error, start_over(), stop);
  if (watch_heard_) failures_ = 0;
  after_outage_ = true;
  return back_off(error, Step::watch, stop);
}

Watcher::Step Watcher::back_off(const Error& error, Step then, const std::stop_token& stop) {
  if (stop.stop_requested()) return then;
  constexpr int most_failures = 1000;
  failures_ = std::min(failures_ + 1, most_failures);
  const Duration delay = backoff_.delay(failures_);
  log::warn("a cache can't follow the server",
            {{"resource", name_}, {"error", error.text()}, {"retry_in", format_duration(delay)}});
  state_.failed(error);
  clock_.sleep_for(delay, stop);
  return then;
}

}  // namespace keelson::detail
