#include "watcher.h"

#include <algorithm>
#include <utility>

#include <keelson/core/backoff.h>
#include <keelson/core/clock.h>

namespace keelson::scheduler::detail {
namespace {

constexpr Backoff watch_backoff{std::chrono::milliseconds(250), std::chrono::seconds(15)};
/// However busy the backend is, one watch lists no more often than this.
constexpr Duration watch_rest = std::chrono::milliseconds(200);

}  // namespace

Watcher::Watcher(std::shared_ptr<Backend> backend, Query query, Filter filter,
                 const Options& options)
    : backend_(std::move(backend)),
      query_(std::move(query)),
      filter_(std::move(filter)),
      bookmarks_(options.bookmarks),
      capacity_(std::max<std::size_t>(options.queue_size, 1)),
      attempt_(*backend_, options, no_timeout) {}

Result<std::shared_ptr<Watcher>> Watcher::start(std::shared_ptr<Backend> backend,
                                                const Query& query, const Options& options) {
  Filter filter = KEELSON_TRY(Filter::parse(query.kind, options));
  auto watcher = std::make_shared<Watcher>(std::move(backend), query, std::move(filter), options);
  Snapshot first = KEELSON_TRY(watcher->begin(options.resource_version));
  watcher->thread_ = std::jthread(&Watcher::run, watcher.get(), std::move(first));
  return watcher;
}

Result<Snapshot> Watcher::list(const Query& query) const {
  const Call& call = attempt_.call();
  KEELSON_TRY(call.pause({}));
  return take_snapshot(*backend_, query,
                       {call.stop, std::min(call.deadline, Clock::system().after(read_timeout))});
}

Result<Snapshot> Watcher::begin(const std::string& version) {
  if (version.empty() || version == "0") return list(query_);
  Query then = query_;
  then.resource_version = version;
  then.exact = true;
  const auto remembered = backend_->snapshots.find(query_, version);
  Snapshot found = KEELSON_TRY(list(then));
  if (!remembered && found.version != version) {
    return fail(Code::expired, "that resource version is too old; list again");
  }
  known_ = remembered ? remembered->manifests : found.manifests;
  return found;
}

void Watcher::run(Snapshot first) {
  const std::shared_lock running(backend_->watching);
  const Call& call = attempt_.call();
  int failures = 0;
  Result<> outcome =
      call.pause({}).and_then([&] { return follow(std::move(first), true, failures); });
  while (call.pause({})) {
    Duration rest = watch_rest;
    if (!outcome && outcome.error().code != Code::expired) {
      outcome.error().operation = operation(*backend_, "watch", query_.kind, {});
      write_log(backend_->logger, log::Level::warn, "a watch failed and will try again",
                {{"error", outcome.error().text()}});
      if (!push({.type = Change::error, .error = outcome.error()})) break;
      rest = watch_backoff.delay(++failures);
    }
    if (!call.pause(rest)) break;
    outcome = list(query_).and_then(
        [&](Snapshot now) { return follow(std::move(now), false, failures); });
  }
  const std::lock_guard lock(mutex_);
  finished_ = true;
  changed_.notify_all();
}

Result<> Watcher::follow(Snapshot snapshot, bool first, int& failures) {
  const bool bookmark_due = bookmarks_ && (first || known_ != snapshot.manifests);
  for (auto entry = known_.begin(); entry != known_.end();) {
    const Key key = (entry++)->first;
    if (!snapshot.manifests.contains(key)) KEELSON_TRY(observe(key, ""));
  }
  for (const auto& [key, text] : snapshot.manifests) KEELSON_TRY(observe(key, text));
  if (bookmark_due) {
    if (!backend_->adapter->speaks_kubernetes()) {
      backend_->snapshots.keep(
          query_, std::make_shared<Snapshot>(Snapshot{std::exchange(snapshot.manifests, {}),
                                                      snapshot.version, snapshot.position}));
    }
    KEELSON_TRY(push({.type = Change::bookmark, .resource_version = snapshot.version}));
  }

  snapshot.manifests.clear();  // The wait may be long.

  // Only a working watch resets the back-off: lists may succeed while watches are refused.
  const EachChange each = [&](Change change, Json manifest) {
    failures = 0;
    return take_streamed(change, std::move(manifest));
  };
  KEELSON_TRY(backend_->adapter->watch(query_, snapshot.position, each, attempt_.call()));
  failures = 0;
  return {};
}

Result<> Watcher::observe(const Key& key, const std::string& text) {
  const auto entry = known_.find(key);
  if (entry != known_.end() && entry->second == text) return {};
  const auto visible = [&](const std::string& manifest) {
    Json parsed = manifest.empty() ? Json() : Json::parse(manifest).value_or(Json());
    // An API server has selected already, and knows fields by its own defaults.
    return backend_->adapter->speaks_kubernetes() || filter_.matches(parsed) ? std::move(parsed)
                                                                             : Json();
  };
  Json before = entry != known_.end() ? visible(entry->second) : Json();
  Json after = visible(text);
  if (text.empty()) {
    known_.erase(key);
  } else {
    known_[key] = text;
  }

  const bool same_object = !before.is_null() && !after.is_null() &&
                           before.get("metadata")["uid"] == after.get("metadata")["uid"];
  if (!before.is_null() && !same_object) KEELSON_TRY(push({Change::deleted, std::move(before)}));
  if (after.is_null()) return {};
  return push({same_object ? Change::modified : Change::added, std::move(after)});
}

Result<> Watcher::take_streamed(Change change, Json manifest) {
  if (change == Change::bookmark) {
    if (!bookmarks_) return {};
    const std::string version(manifest.get("metadata")["resourceVersion"].string_or());
    return push({.type = change, .resource_version = version});
  }
  const Key key = key_of(manifest);
  const std::string text = stamped(std::move(manifest)).dump();
  if (change != Change::deleted) return observe(key, text);
  // The stream's last state is later than ours.
  if (const auto entry = known_.find(key); entry != known_.end()) entry->second = text;
  return observe(key, "");
}

Result<> Watcher::push(WatchEvent<> event) {
  const Call& call = attempt_.call();
  std::unique_lock lock(mutex_);
  if (!Clock::system().wait_until(changed_, lock, call.deadline, call.stop,
                                  [&] { return queue_.size() < capacity_; })) {
    return fail(Code::cancelled, "the watch has ended");
  }
  queue_.push_back(std::move(event));
  changed_.notify_all();
  return {};
}

std::optional<WatchEvent<>> Watcher::next(const std::stop_token& stop, Duration patience) {
  Clock& clock = Clock::system();
  std::unique_lock lock(mutex_);
  clock.wait_until(changed_, lock, clock.after(patience), stop,
                   [&] { return finished_ || !queue_.empty(); });
  if (queue_.empty() || attempt_.call().stop.stop_requested()) return std::nullopt;
  WatchEvent<> event = std::move(queue_.front());
  queue_.pop_front();
  changed_.notify_all();
  return event;
}

bool Watcher::ended() const {
  const std::lock_guard lock(mutex_);
  return attempt_.call().stop.stop_requested() || (finished_ && queue_.empty());
}

}  // namespace keelson::scheduler::detail
