#include <algorithm>
#include <atomic>
#include <deque>
#include <thread>

#include <keelson/core/backoff.h>
#include <keelson/core/log.h>
#include <keelson/core/text.h>
#include <keelson/runtime/events.h>

#include "event_correlator.h"

namespace keelson {

class EventRecorder::State {
 public:
  State(Client client, std::string component, const EventOptions& options)
      : client_(std::move(client)),
        component_(std::move(component)),
        backlog_limit_(options.backlog),
        clock_(options.clock != nullptr ? *options.clock : Clock::system()),
        correlator_(options.burst, options.refill) {}

  void record(const Object& about, std::string type, std::string_view reason,
              std::string_view message) {
    detail::Occurrence occurrence{Json::object({{"apiVersion", about.api_version()},
                                                {"kind", about.kind()},
                                                {"name", about.name()},
                                                {"uid", about.uid()}}),
                                  std::move(type), std::string(truncate(reason, 128)),
                                  std::string(truncate(message, 1024))};
    if (!about.ns().empty()) occurrence.about["namespace"] = about.ns();

    const std::lock_guard lock(mutex_);
    auto event = correlator_.correlate(occurrence, clock_.now(), clock_.wall());
    if (!event || !enqueue(*std::move(event))) ++dropped_;
  }

  bool flush(Duration timeout) {
    std::unique_lock lock(mutex_);
    return Clock::system().wait_until(changed_, lock, Clock::system().after(timeout), {},
                                      [&] { return backlog_.empty() && !writing_; });
  }

  [[nodiscard]] std::uint64_t dropped() const { return dropped_; }

 private:
  struct Pending {
    std::string name;
    bool first = false;  // So it can't exist yet.
    Json event;
  };

  bool enqueue(Json event) {
    event["source"]["component"] = component_;
    event["reportingComponent"] = component_;
    const std::string name(event.get("metadata")["name"].string_or());
    if (const auto same = std::ranges::find(backlog_, name, &Pending::name);
        same != backlog_.end()) {
      same->event = std::move(event);
      return true;
    }
    if (backlog_.size() >= backlog_limit_) return false;
    const bool first = event.get("count") == 1;
    backlog_.push_back({name, first, std::move(event)});
    changed_.notify_all();
    return true;
  }

  void write_backlog(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, stop, [&] { return !backlog_.empty(); }) && !stop.stop_requested()) {
      const Pending next = std::move(backlog_.front());
      backlog_.pop_front();
      writing_ = true;
      lock.unlock();
      write_with_retries(next, stop);
      lock.lock();
      writing_ = false;
      changed_.notify_all();
    }
  }

  void write_with_retries(const Pending& pending, const std::stop_token& stop) {
    Result<Object> written = write(pending, stop);
    for (int failures = 1; failures < 5; ++failures) {
      if (!failed_with(written, Code::unavailable) && !failed_with(written, Code::timeout)) break;
      if (!clock_.sleep_for(Backoff().delay(failures), stop)) return;
      written = write(pending, stop);
    }
    // If it exists, an earlier attempt has arrived after all.
    if (written || failed_with(written, Code::already_exists) || stop.stop_requested()) return;
    ++dropped_;
    // A missing permission would otherwise fill the log.
    if (clock_.now() < quiet_until_) return;
    quiet_until_ = clock_.after(std::chrono::minutes(1));
    log::warn("can't write an event",
              {{"component", component_}, {"error", written.error().text()}});
  }

  [[nodiscard]] Result<Object> write(const Pending& pending, const std::stop_token& stop) const {
    const Json& event = pending.event;
    const auto events = client_.api(Resource{"", "v1", "Event", "events"},
                                    std::string(event["metadata"]["namespace"].string_or()));
    if (!pending.first) {
      const Json change = Json::object({{"count", event["count"]},
                                        {"lastTimestamp", event["lastTimestamp"]},
                                        {"message", event["message"]}});
      auto patched = events.patch(pending.name, Patch::merge(change), {}, stop);
      // The server deletes events after an hour.
      if (!failed_with(patched, Code::not_found)) return patched;
    }
    return events.create(event, {}, stop);
  }

  Client client_;
  std::string component_;
  std::size_t backlog_limit_;
  Clock& clock_;
  std::atomic<std::uint64_t> dropped_ = 0;
  Instant quiet_until_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  detail::EventCorrelator correlator_;
  std::deque<Pending> backlog_;
  bool writing_ = false;
  std::jthread writer_{[this](std::stop_token stop) { write_backlog(stop); }};
};

EventRecorder::EventRecorder(const Client& client, std::string component,
                             const EventOptions& options)
    : state_(std::make_unique<State>(client, std::move(component), options)) {}

EventRecorder::~EventRecorder() = default;

void EventRecorder::normal(const Object& about, std::string_view reason, std::string_view message) {
  state_->record(about, "Normal", reason, message);
}

void EventRecorder::warning(const Object& about, std::string_view reason,
                            std::string_view message) {
  state_->record(about, "Warning", reason, message);
}

bool EventRecorder::flush(Duration timeout) { return state_->flush(timeout); }

std::uint64_t EventRecorder::dropped() const { return state_->dropped(); }

}  // namespace keelson
