#include "engine/follower.h"

#include <algorithm>

#include <keelson/core/hash.h>
#include <keelson/core/log.h>

#include "engine/list_writer.h"

namespace keelson::sync::engine {
namespace {

constexpr std::chrono::seconds shortest_good_watch{1};
// Of a report, in a process that runs.
constexpr std::chrono::seconds longest_delay{2};

// Takes the object's stamp out of `stamps`, and tells whether the store has this very state.
bool take_if_stored(std::unordered_map<Key, Stamp>& stamps, const Change& change) {
  const auto node = stamps.extract(change.key);
  if (!node) return false;
  const Stamp& stamp = node.mapped();
  if (stamp.hash != 0) return stamp.hash == hash64(change.json);
  return !stamp.version.empty() && stamp.version == change.version && stamp.uid == change.uid;
}

std::optional<Time> last_current(const std::vector<KindStatus>& stored, const Kind& kind) {
  const auto found = std::ranges::find(stored, kind.resource.name(), [](const KindStatus& each) {
    return each.kind.resource.name();
  });
  return found == stored.end() ? std::nullopt : found->progress.current;
}

}  // namespace

Follower::Follower(Setting setting, std::shared_ptr<Source> source, Kind kind,
                   std::function<void()> changed)
    : setting_(std::move(setting)),
      clock_(*setting_.options.clock),
      source_(std::move(source)),
      kind_(std::move(kind)),
      changed_(std::move(changed)),
      started_(clock_.wall()),
      lane_(setting_.pipeline, setting_.claim, kind_),
      mark_(last_current(setting_.stored, kind_),
            setting_.options.report_interval + longest_delay) {
  const Metrics& metrics = setting_.options.metrics;
  const Metrics::Labels labels{{"cluster", setting_.claim.cluster},
                               {"kind", kind_.resource.name()}};
  failures_total_ =
      metrics.counter("keelson_sync_read_failures_total", "Lists and watches that failed", labels);
  gaps_total_ =
      metrics.counter("keelson_sync_gaps_total", "Times that history lost its thread", labels);
  repairs_total_ =
      metrics.counter("keelson_sync_repairs_total", "Objects that a re-check put right", labels);
  plan_recheck();
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Follower::run(const std::stop_token& stop) {
  const MirrorOptions& options = setting_.options;
  while (!stop.stop_requested()) {
    Result<> outcome;
    try {
      outcome = step(stop);
    } catch (const std::exception& thrown) {
      outcome = fail(Code::unknown, thrown.what());
    }
    if (stop.stop_requested()) return;
    if (outcome && (options.once || !source_) && copied_) {
      enter(source_ ? "copied" : "removed");
      break;
    }
    if (outcome) continue;

    const Error& error = outcome.error();
    enter("failed", error.text());
    if (lost_claim()) break;
    constexpr int most_failures = 1000;
    failures_ = std::min(failures_ + 1, most_failures);
    failures_total_.add();
    if (options.once && failures_ >= attempts_when_once) break;
    const Duration delay = options.backoff.delay(failures_);
    log::warn("can't mirror a kind", {{"cluster", setting_.claim.cluster},
                                      {"kind", kind_.resource.name()},
                                      {"error", error.text()},
                                      {"retry_in", format_duration(delay)}});
    clock_.sleep_for(delay, stop);
  }
  ended_ = true;
  changed_();
}

Result<> Follower::step(const std::stop_token& stop) {
  if (!opened_) {
    auto position = setting_.store.open_kind(setting_.claim, kind_);
    lost_ = failed_with(position, Code::conflict);
    position_ = KEELSON_TRY(std::move(position));
    opened_ = true;
    must_list_ = position_.empty() || setting_.options.once || !source_;
    gap_ = "the mirror was not watching";
  }
  if (must_list_) return copy(stop);

  std::unique_lock lock(mutex_);
  const bool strays_due = strays_due_;
  const bool recheck_due = !has_strays_ && clock_.now() >= recheck_at_;
  lock.unlock();
  if (strays_due) return remove_strays(stop);
  if (!recheck_due) return watch(stop);
  return position_.empty() ? copy(stop) : recheck(stop);
}

Result<Follower::Stamps> Follower::stored(const std::stop_token& stop) {
  KEELSON_TRY(lane_.drain(stop));
  lane_.forget_left_out();
  listed_ = 0;
  Stamps stamps;
  const Result<> scanned =
      setting_.store.scan(setting_.claim, kind_.resource.name(), [&](Stamp stamp) {
        Key key = std::move(stamp.key);
        stamps.emplace(std::move(key), std::move(stamp));
      });
  lost_ = failed_with(scanned, Code::conflict);
  KEELSON_TRY(scanned);
  return stamps;
}

Result<> Follower::copy(const std::stop_token& stop) {
  // A list that keeps failing shows as failed until it gets somewhere.
  const bool shown = !copied_ || !position_.empty();
  if (shown && failures_ == 0) enter("listing");
  Stamps stamps = KEELSON_TRY(stored(stop));
  const Time began = clock_.wall();

  // The old position goes before any row moves past it, or a restart would replay older states.
  std::optional<Batch> opening;
  const bool had_copy = !position_.empty() || !stamps.empty();
  if (had_copy && !gap_.empty())
    opening = Batch{.position = "", .listed = true, .gap = gap_, .gap_lead = gap_lead_};
  ListWriter writer(lane_, stop, opening);
  const auto each = [&](Change change) -> Result<> {
    if (++listed_ == 1 && shown) enter("listing");
    if (take_if_stored(stamps, change)) return {};
    return writer.add(std::move(change));
  };
  const std::string position =
      source_ ? KEELSON_TRY(source_->list(kind_.resource, each, stop)) : "";
  KEELSON_TRY(writer.remove(stamps));
  // Equal contents alone prove nothing: an object may have come and gone.
  if (!position.empty() && position == position_ && writer.cancel_opening()) opening.reset();
  KEELSON_TRY(writer.flush({.position = position, .ends_list = true}));
  KEELSON_TRY(lane_.drain(stop));

  if (opening) gaps_total_.add();
  position_ = position;
  gap_.clear();
  gap_lead_ = {};
  strays_.clear();
  must_list_ = false;
  copied_ = true;
  plan_recheck();
  const std::lock_guard lock(mutex_);
  current_ = began;
  mark_.listed(began);
  has_strays_ = strays_due_ = false;
  return {};
}

// The position stays, and whatever happened after it is left to the watch.
Result<> Follower::recheck(const std::stop_token& stop) {
  enter("checking");
  Stamps stamps = KEELSON_TRY(stored(stop));
  const std::int64_t written_before = lane_.state().written;
  plan_recheck();  // If it fails, the watch goes on.
  ListWriter writer(lane_, stop);
  const auto each = [&](Change change) -> Result<> {
    ++listed_;
    if (take_if_stored(stamps, change) || source_->is_ahead(change.version, position_)) return {};
    return writer.add(std::move(change));
  };
  KEELSON_TRY(source_->list(kind_.resource, each, stop));
  KEELSON_TRY(writer.flush({.position = position_, .ends_list = true}));
  KEELSON_TRY(lane_.drain(stop));
  repairs_total_.add(static_cast<double>(lane_.state().written - written_before));

  strays_ = std::move(stamps);
  const std::lock_guard lock(mutex_);
  has_strays_ = !strays_.empty();
  return {};
}

Result<> Follower::remove_strays(const std::stop_token& stop) {
  if (!strays_.empty()) {
    ListWriter writer(lane_, stop);
    KEELSON_TRY(writer.remove(strays_));
    KEELSON_TRY(writer.flush({}));
    repairs_total_.add(static_cast<double>(strays_.size()));
    strays_.clear();
  }
  const std::lock_guard lock(mutex_);
  has_strays_ = strays_due_ = false;
  return {};
}

Result<> Follower::watch(const std::stop_token& stop) {
  std::stop_source interrupt;
  const std::stop_callback forward(stop, [&] { interrupt.request_stop(); });
  const bool polled = position_.empty();
  {
    const std::lock_guard lock(mutex_);
    interrupt_ = interrupt;
  }
  if (polled) enter("watching");

  const Instant began = clock_.now();
  bool alive = false;
  const auto each = [&](Event event) -> Result<> {
    if (!std::exchange(alive, true)) enter("watching");
    if (polled) {
      const std::lock_guard lock(mutex_);
      current_ = clock_.wall();
      return {};
    }
    if (!event.change && (event.position.empty() || event.position == position_)) return {};
    if (event.change) strays_.erase(event.change->key);
    const std::string position = event.position;
    const bool backlog = event.backlog;
    KEELSON_TRY(lane_.push(std::move(event), stop));
    if (!position.empty()) position_ = position;
    note_arrival(backlog);
    failures_ = 0;
    just_expired_ = false;
    return {};
  };
  Result<> outcome = source_->watch(kind_.resource, position_, each, interrupt.get_token());
  const bool lasted = clock_.now() - began >= shortest_good_watch;
  if (alive && lasted) {
    failures_ = 0;
    just_expired_ = false;
  }
  {
    const std::lock_guard lock(mutex_);
    watching_since_.reset();
  }

  if (interrupt.stop_requested()) return {};
  if (polled) {
    must_list_ = true;
    if (outcome) failures_ = 0;
    return outcome;
  }
  if (failed_with(outcome, Code::expired)) {
    log::info("the watch can't resume, so listing again", {{"cluster", setting_.claim.cluster},
                                                           {"kind", kind_.resource.name()},
                                                           {"why", outcome.error().message}});
    must_list_ = true;
    gap_ = "the watch could not resume: " + outcome.error().message;
    const std::lock_guard lock(mutex_);
    gap_lead_ = mark_.lead(current_);
    // A wait widens the gap, so there is one only if the last list didn't help.
    if (std::exchange(just_expired_, true)) return outcome;
    failures_ = 1;
    return {};
  }
  if (outcome && !lasted) clock_.sleep_for(setting_.options.backoff.delay(1), stop);
  return outcome;
}

void Follower::enter(std::string_view state, std::string message) {
  std::unique_lock lock(mutex_);
  const bool is_news = state_ != state;
  state_ = state;
  message_ = std::move(message);
  if (state == "watching" && !position_.empty()) watching_since_ = clock_.now();
  lock.unlock();
  if (is_news) changed_();
}

void Follower::plan_recheck() {
  const Duration interval = setting_.options.recheck_interval;
  const std::lock_guard lock(mutex_);
  recheck_at_ =
      interval > Duration::zero() ? clock_.after(jittered(interval, 0.2)) : Instant::max();
}

void Follower::note_arrival(bool backlog) {
  const std::lock_guard lock(mutex_);
  mark_.arrived(clock_.wall());
  if (backlog) watching_since_ = clock_.now();
}

void Follower::request_recheck() {
  const std::lock_guard lock(mutex_);
  recheck_at_ = clock_.now();
}

Duration Follower::calm(const Lane::State& lane) const {
  const Instant now = clock_.now();
  return now - std::min(std::max(watching_since_.value_or(now), lane.held_up), now);
}

void Follower::tick() {
  const Lane::State lane = lane_.state();
  std::unique_lock lock(mutex_);
  if (has_strays_ && calm(lane) >= catch_up_time) strays_due_ = true;
  // The next re-check waits for the last to be finished.
  if (!strays_due_ && (has_strays_ || clock_.now() < recheck_at_)) return;
  std::stop_source interrupt = interrupt_;
  lock.unlock();
  interrupt.request_stop();
}

bool Follower::lost_claim() const {
  const std::optional<Error> error = lane_.state().error;
  return lost_ || (error && error->code == Code::conflict);
}

KindState Follower::state() {
  const Time now = clock_.wall();
  const Lane::State lane = lane_.state();
  const std::lock_guard lock(mutex_);
  const Duration calm_for = calm(lane);
  mark_.look(now, calm_for);
  if (calm_for >= catch_up_time) {
    current_ = std::max(current_.value_or(Time()), lane.oldest.value_or(now));
  }
  const bool removed = state_ == "removed";
  const std::string& message = message_.empty() ? lane.left_out : message_;
  return {.progress = {.kind = kind_.resource.name(),
                       .state = lane.error ? "failed" : state_,
                       .message = lane.error ? lane.error->text() : message,
                       .current = removed ? now : current_,
                       .pending = lane.pending},
          .listed = listed_,
          .written = lane.written,
          .lag = removed ? Duration() : std::max(Duration(), now - current_.value_or(started_))};
}

}  // namespace keelson::sync::engine
