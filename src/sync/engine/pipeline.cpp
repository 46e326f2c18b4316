#include "engine/pipeline.h"

#include <algorithm>

#include <keelson/core/log.h>
#include <keelson/core/text.h>

namespace keelson::sync::engine {
namespace {

constexpr std::size_t bytes_every_lane_has = std::size_t{64} << 10;
// No one kind, whose writes may be failing, can take the whole queue.
constexpr std::size_t lanes_that_fill_the_queue = 3;

bool is_part_of_list(const Batch& batch) {
  return batch.listed && !batch.position && !batch.ends_list && batch.gap.empty();
}

}  // namespace

std::size_t weight_of(const Change& change) {
  return sizeof change + change.json.capacity() + change.key.ns.size() + change.key.name.size() +
         change.uid.size();
}

Pipeline::Pipeline(Store& store, const MirrorOptions& options)
    : store_(store),
      options_(options),
      write_seconds_(options.metrics.histogram("keelson_sync_write_duration_seconds",
                                               "How long the store takes for a batch")),
      queued_bytes_(options.metrics.gauge("keelson_sync_queue_bytes",
                                          "Memory of the changes that are not yet written")) {
  const std::size_t count =
      std::max<std::size_t>(1, std::min(options.writers, store.max_writers()));
  for (std::size_t i = 0; i < count; ++i) {
    writers_.emplace_back([this](const std::stop_token& stop) { write(stop); });
  }
}

void Pipeline::write(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const Instant now = options_.clock->now();
    Instant wake = Instant::max();
    const auto ready = std::ranges::find_if(lanes_, [&](Lane* lane) {
      if (lane->next_entry() == lane->entries_.end()) return false;
      wake = std::min(wake, lane->retry_at_);
      return lane->retry_at_ <= now;
    });
    if (ready == lanes_.end()) {
      options_.clock->wait_until(work_, lock, wake, stop,
                                 [this, seen = turn_] { return turn_ != seen; });
      continue;
    }
    lanes_.splice(lanes_.end(), lanes_, ready);
    write_next(*lanes_.back(), lock);
    ++turn_;
    work_.notify_all();
    room_.notify_all();
  }
}

void Pipeline::write_next(Lane& lane, std::unique_lock<std::mutex>& lock) {
  const auto entry = lane.next_entry();
  entry->writing = true;
  const bool again = std::exchange(entry->tried, true);
  lock.unlock();
  const Instant began = options_.clock->now();
  const Result<std::size_t> applied = lane.apply(entry->batch, again);
  write_seconds_.observe(std::chrono::duration<double>(options_.clock->now() - began).count());
  if (!applied) {
    log::warn("can't write to the store", {{"cluster", lane.claim_.cluster},
                                           {"kind", entry->batch.kind},
                                           {"error", applied.error().text()}});
  }
  lock.lock();
  const bool mended =
      failed_with(applied, Code::invalid) && lane.leave_out_invalid(entry->batch, lock);
  entry->writing = false;

  if (!applied) {
    constexpr int most_failures = 1000;
    lane.failures_total_.add();
    if (mended) return;
    lane.failures_ = std::min(lane.failures_ + 1, most_failures);
    lane.retry_at_ = options_.clock->after(options_.backoff.delay(lane.failures_));
    lane.error_ = applied.error();
    lane.given_up_ = lane.given_up_ || applied.error().code == Code::conflict ||
                     (options_.once && lane.failures_ >= attempts_when_once);
    return;
  }
  lane.failures_ = 0;
  if (!lane.given_up_) lane.error_.reset();
  lane.written_ += static_cast<std::int64_t>(*applied);
  lane.written_total_.add(static_cast<double>(*applied));
  lane.bytes_ -= entry->bytes;
  bytes_ -= entry->bytes;
  queued_bytes_.set(static_cast<double>(bytes_));
  lane.entries_.erase(entry);
}

Lane::Lane(Pipeline& pipeline, Claim claim, Kind kind)
    : pipeline_(pipeline), claim_(std::move(claim)), kind_(std::move(kind)) {
  const Metrics& metrics = pipeline.options_.metrics;
  const Metrics::Labels labels{{"cluster", claim_.cluster}, {"kind", kind_.resource.name()}};
  written_total_ = metrics.counter("keelson_sync_changes_written_total",
                                   "Changes that made a difference to the store", labels);
  failures_total_ = metrics.counter("keelson_sync_write_failures_total",
                                    "Batches that the store did not take", labels);
  const std::lock_guard lock(pipeline_.mutex_);
  pipeline_.lanes_.push_front(this);
}

Lane::~Lane() {
  std::unique_lock lock(pipeline_.mutex_);
  pipeline_.lanes_.remove(this);
  pipeline_.room_.wait(lock, [this] { return std::ranges::none_of(entries_, &Entry::writing); });
  pipeline_.bytes_ -= bytes_;
  pipeline_.queued_bytes_.set(static_cast<double>(pipeline_.bytes_));
  pipeline_.room_.notify_all();
}

Result<> Lane::await_room(std::unique_lock<std::mutex>& lock, const std::stop_token& stop) {
  const std::size_t limit = pipeline_.options_.queue_bytes;
  const auto has_room = [&] {
    return given_up_ || bytes_ < bytes_every_lane_has ||
           (bytes_ < limit / lanes_that_fill_the_queue && pipeline_.bytes_ < limit);
  };
  if (!has_room()) {
    held_up_ = Instant::max();
    const bool got_room = pipeline_.room_.wait(lock, stop, has_room);
    held_up_ = pipeline_.options_.clock->now();
    if (!got_room) return fail(Code::cancelled, "cancelled");
  }
  if (given_up_) return fail(error_.value_or(Error()));
  return {};
}

void Lane::count_in(Entry& entry, std::size_t bytes) {
  entry.bytes += bytes;
  bytes_ += bytes;
  pipeline_.bytes_ += bytes;
  pipeline_.queued_bytes_.set(static_cast<double>(pipeline_.bytes_));
  ++pipeline_.turn_;
}

Result<> Lane::push(Batch batch, const std::stop_token& stop) {
  std::size_t bytes = sizeof(Entry);
  for (const Change& change : batch.changes) bytes += weight_of(change);
  batch.kind = kind_.resource.name();

  std::unique_lock lock(pipeline_.mutex_);
  KEELSON_TRY(await_room(lock, stop));
  entries_.push_back({.batch = std::move(batch), .read = pipeline_.options_.clock->wall()});
  count_in(entries_.back(), bytes);
  lock.unlock();
  pipeline_.work_.notify_one();
  return {};
}

Result<> Lane::push(Event event, const std::stop_token& stop) {
  std::unique_lock lock(pipeline_.mutex_);
  KEELSON_TRY(await_room(lock, stop));
  const auto has_space = [](const Entry& entry) {
    return !entry.tried && !entry.batch.listed && entry.bytes < most_bytes_in_batch &&
           entry.batch.changes.size() < most_changes_in_batch;
  };
  const bool was_idle = entries_.empty();
  if (was_idle || !has_space(entries_.back())) {
    entries_.push_back(
        {.batch = {.kind = kind_.resource.name()}, .read = pipeline_.options_.clock->wall()});
  }
  Entry& entry = entries_.back();
  count_in(entry, event.change ? weight_of(*event.change) : 0);
  if (event.change) entry.batch.changes.push_back(std::move(*event.change));
  if (!event.position.empty()) entry.batch.position = std::move(event.position);
  lock.unlock();
  if (was_idle) pipeline_.work_.notify_one();
  return {};
}

Result<> Lane::drain(const std::stop_token& stop) {
  std::unique_lock lock(pipeline_.mutex_);
  if (!pipeline_.room_.wait(lock, stop, [this] { return given_up_ || entries_.empty(); })) {
    return fail(Code::cancelled, "cancelled");
  }
  if (given_up_) return fail(error_.value_or(Error()));
  return {};
}

Lane::State Lane::state() const {
  const std::lock_guard lock(pipeline_.mutex_);
  State state{.written = written_, .held_up = held_up_, .error = error_, .left_out = left_out_};
  for (const Entry& entry : entries_) state.pending += std::ssize(entry.batch.changes);
  if (!entries_.empty()) state.oldest = entries_.front().read;
  return state;
}

void Lane::forget_left_out() {
  const std::lock_guard lock(pipeline_.mutex_);
  left_out_.clear();
}

bool Lane::leave_out_invalid(Batch& batch, std::unique_lock<std::mutex>& lock) {
  lock.unlock();
  const Store& store = pipeline_.store_;
  std::vector<Change> kept;
  std::string why;
  for (const Change& change : batch.changes) {
    const Result<> valid = store.check(change);
    if (valid) {
      kept.push_back(change);
      continue;
    }
    why = quote(change.key.text()) + " is left out: " + valid.error().text();
    // An earlier state may be stored, and has to go even if the last one can't be kept.
    Change bare{change.key, change.uid, change.version, "", true};
    if (change.removed && store.check(bare)) kept.push_back(std::move(bare));
  }
  lock.lock();
  if (why.empty()) return false;
  batch.changes = std::move(kept);
  // It names no object, since readers who are limited to other namespaces see it too.
  if (batch.gap.empty()) batch.gap = "the store could not take an object";
  left_out_ = std::move(why);
  return true;
}

std::list<Lane::Entry>::iterator Lane::next_entry() {
  if (given_up_) return entries_.end();
  for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
    const bool parallel = is_part_of_list(entry->batch);
    if (!entry->writing) return parallel || entry == entries_.begin() ? entry : entries_.end();
    if (!parallel) break;
  }
  return entries_.end();
}

Result<std::size_t> Lane::apply(const Batch& batch, bool again) {
  Store& store = pipeline_.store_;
  try {
    // Only the answer may have been lost, and replaying a deleted object would revive it.
    if (again && !batch.listed && batch.position &&
        KEELSON_TRY(store.open_kind(claim_, kind_)) == *batch.position) {
      return batch.changes.size();
    }
    return store.apply(claim_, batch);
  } catch (const std::exception& thrown) {
    return fail(Code::unknown, thrown.what());
  }
}

}  // namespace keelson::sync::engine
