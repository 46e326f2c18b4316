#include "engine/cluster_run.h"

#include <algorithm>
#include <set>

#include <keelson/core/log.h>

#include "engine/succession.h"

namespace keelson::sync::engine {

ClusterRun::ClusterRun(Store& store, Pipeline& pipeline, const MirrorOptions& options,
                       std::string id, std::vector<std::shared_ptr<Source>> sources)
    : store_(store),
      pipeline_(pipeline),
      options_(options),
      clock_(*options.clock),
      id_(std::move(id)),
      writer_(options.writer.empty() ? this_writer() : options.writer),
      sources_(std::move(sources)) {}

Result<> ClusterRun::run(const std::stop_token& stop) {
  bool first = true;
  for (int failures = 0; !stop.stop_requested();) {
    const auto stored = await_turn(first, stop).and_then([&] { return stored_kinds(); });
    if (stop.stop_requested()) break;
    const Result<Claim> claim = stored ? store_.claim(id_, writer_) : fail(stored.error());
    if (!claim) {
      const Code code = claim.error().code;
      enter(code == Code::not_found ? "removed" : "failed", claim.error().text());
      ++failures;
      if (code == Code::invalid || code == Code::not_found || code == Code::conflict ||
          (options_.once && failures >= attempts_when_once)) {
        return fail(claim.error());
      }
      // The writer may have died in the same outage, and its lease is timed from our next look.
      const Duration delay = options_.backoff.delay(failures);
      clock_.sleep_for(stored || options_.once ? delay : std::min(delay, options_.report_interval),
                       stop);
      continue;
    }
    first = false;
    failures = 0;
    const auto holder = store_.holder(id_);
    Result<> led = lead({store_, pipeline_, options_, *claim, *stored}, stop);
    if (!failed_with(led, Code::conflict)) return led;
    enter("stopped", led.error().text());
    // If the store can't tell when the other writer is gone, two would take turns.
    if (options_.once || (holder && !*holder)) return led;
  }
  return {};
}

Result<> ClusterRun::await_turn(bool first, const std::stop_token& stop) {
  Succession succession(options_.lease_duration);
  for (bool existed = !first;; existed = true) {
    const std::optional<Holder> holder = KEELSON_TRY(store_.holder(id_));
    if (!holder && existed) return fail(Code::not_found, "it was removed from the store");
    // Containers may share a host name, so this shortcut is taken only at the start.
    if (!holder || (!existed && has_exited(holder->writer))) return {};
    const auto verdict = succession.observe(*holder, clock_.now());
    if (verdict == Succession::Verdict::claim) return {};
    if (verdict == Succession::Verdict::alive && options_.once) {
      return fail(Code::conflict, holder->writer + " is mirroring it already; stop that first");
    }
    enter("standby", holder->writer + " is its writer");
    if (!clock_.sleep_for(options_.report_interval, stop)) return fail(Code::cancelled, "stopped");
  }
}

Result<std::vector<KindStatus>> ClusterRun::stored_kinds() const {
  Catalog catalog;
  if (options_.reader != nullptr) catalog = KEELSON_TRY(options_.reader->catalog());
  const auto ours = std::ranges::find(catalog.clusters, id_, &ClusterStatus::id);
  return ours == catalog.clusters.end() ? std::vector<KindStatus>() : ours->kinds;
}

Result<> ClusterRun::lead(const Setting& setting, const std::stop_token& stop) {
  enter("starting");
  // A writer that was killed has left them as `watching`.
  ClusterState inherited{.state = "starting"};
  for (const KindStatus& kind : setting.stored) {
    if (kind.progress.state == "removed") continue;
    inherited.kinds.push_back({{.kind = kind.kind.resource.name(), .state = "stopped"}});
  }
  KEELSON_TRY(report(setting.claim, inherited));

  std::jthread discovery([&](const std::stop_token& done) { keep_discovering(setting, done); });
  Result<> outcome = supervise(setting.claim, stop);
  discovery = {};

  ClusterState last = state();
  if (outcome && options_.once && !stop.stop_requested()) outcome = outcome_of_copy();
  for (KindState& kind : last.kinds) {
    std::string& word = kind.progress.state;
    if (word != "copied" && word != "removed" && word != "failed") word = "stopped";
    kind.progress.pending = 0;
  }
  Followers ended;
  {
    const std::lock_guard lock(mutex_);
    ended = std::exchange(followers_, {});
    last_kinds_ = last.kinds;
    discovery_ended_ = false;
  }
  for (const auto& [name, follower] : ended) follower->request_stop();
  ended.clear();

  if (failed_with(outcome, Code::conflict)) return outcome;
  // This lets a standby take over at once.
  last.state = "stopped";
  enter(last.state, last.message);
  KEELSON_TRY(report(setting.claim, last));
  return outcome;
}

Result<> ClusterRun::supervise(const Claim& claim, const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    KEELSON_TRY(report(claim, state()));
    std::unique_lock lock(mutex_);
    bool all_ended = discovery_ended_;
    for (const auto& [name, follower] : followers_) {
      if (follower->lost_claim()) return fail(Code::conflict, "another writer has claimed it");
      follower->tick();
      all_ended = all_ended && follower->ended();
    }
    if (all_ended) break;
    clock_.wait_until(changed_, lock, clock_.after(options_.report_interval), stop,
                      [this] { return woken_; });
    woken_ = false;
  }
  return {};
}

// Only a lost claim is an error: the next report makes up for any other.
Result<> ClusterRun::report(const Claim& claim, const ClusterState& state) {
  Report report{.state = state.state, .message = state.message};
  for (const KindState& kind : state.kinds) report.kinds.push_back(kind.progress);
  std::unique_lock lock(mutex_);
  report.details = details_;
  lock.unlock();

  const auto rechecks = store_.report(claim, report);
  if (failed_with(rechecks, Code::conflict)) return fail(rechecks.error());
  if (!rechecks) {
    log::debug("can't report to the store", {{"cluster", id_}, {"error", rechecks.error().text()}});
    return {};
  }
  lock.lock();
  for (const std::string& kind : *rechecks) {
    if (const auto found = followers_.find(kind); found != followers_.end()) {
      found->second->request_recheck();
    }
  }
  return {};
}

Result<> ClusterRun::outcome_of_copy() const {
  const ClusterState now = state();
  std::string problems = now.message;
  for (const KindState& kind : now.kinds) {
    if (kind.progress.state != "failed" && kind.progress.message.empty()) continue;
    problems += (problems.empty() ? "" : "\n") + kind.progress.kind + ": " + kind.progress.message;
  }
  if (problems.empty()) return {};
  return fail(Code::unavailable, problems);
}

void ClusterRun::keep_discovering(const Setting& setting, const std::stop_token& stop) {
  std::map<std::string, Kind> known;
  for (const KindStatus& kind : setting.stored) {
    if (kind.progress.state != "removed") known.emplace(kind.kind.resource.name(), kind.kind);
  }
  for (int failures = 0; !stop.stop_requested();) {
    failures = discover(setting, known, stop) ? 0 : failures + 1;
    if (options_.once && (failures == 0 || failures >= attempts_when_once)) {
      const std::lock_guard lock(mutex_);
      discovery_ended_ = true;
      break;
    }
    clock_.sleep_for(failures == 0 ? options_.discovery_interval : options_.backoff.delay(failures),
                     stop);
  }
  wake();
}

bool ClusterRun::discover(const Setting& setting, std::map<std::string, Kind>& known,
                          const std::stop_token& stop) {
  bool complete = true;
  std::string problems;
  const auto note = [&](const std::string& text) {
    problems += (problems.empty() ? "" : "; ") + text;
  };
  std::set<std::string> offered;
  for (const auto& source : sources_) {
    const Result<Offer> offer = source->discover(stop);
    if (stop.stop_requested()) return false;
    if (!offer) {
      complete = false;
      note(offer.error().text());
      continue;
    }
    std::ranges::for_each(offer->problems, note);
    for (const Kind& kind : offer->kinds) {
      offered.insert(kind.resource.name());
      known[kind.resource.name()] = kind;
      follow(setting, source, kind);
    }
    const std::lock_guard lock(mutex_);
    if (!offer->details.empty()) details_ = offer->details;
  }

  std::erase_if(known, [&](const auto& entry) {
    const Kind& kind = entry.second;
    const auto says_gone = [&](const auto& source) { return source->is_gone(kind.resource, stop); };
    if (!complete || offered.contains(entry.first) || std::ranges::none_of(sources_, says_gone)) {
      return false;
    }
    follow(setting, nullptr, kind);
    return true;
  });
  enter(complete ? "running" : "failed", problems);
  return complete;
}

void ClusterRun::follow(const Setting& setting, const std::shared_ptr<Source>& source,
                        const Kind& kind) {
  const std::string name = kind.resource.name();
  std::unique_lock lock(mutex_);
  const auto old = followers_.find(name);
  if (old != followers_.end()) {
    if (old->second->kind() == kind && old->second->has_source() == (source != nullptr)) return;
    auto replaced = followers_.extract(old);
    lock.unlock();
    replaced = {};
    lock.lock();
  }
  followers_[name] = std::make_unique<Follower>(setting, source, kind, [this] { wake(); });
}

ClusterState ClusterRun::state() const {
  const std::lock_guard lock(mutex_);
  ClusterState state{id_, state_, message_, last_kinds_};
  for (const auto& [name, follower] : followers_) state.kinds.push_back(follower->state());
  return state;
}

void ClusterRun::enter(std::string state, std::string message) {
  const std::lock_guard lock(mutex_);
  const bool problem = !message.empty() && state != "standby";
  // One that lasts is told again, so that the end of a log always says why nothing is mirrored.
  if (problem && (message != message_ || clock_.now() - warned_at_ >= std::chrono::minutes(1))) {
    log::warn("a cluster has a problem", {{"cluster", id_}, {"state", state}, {"why", message}});
    warned_at_ = clock_.now();
  }
  if (state == state_ && message == message_) return;
  if (!problem && (!options_.once || state == "standby")) {
    log::info("cluster", {{"id", id_}, {"state", state + (message.empty() ? "" : ": ") + message}});
  }
  if (state != "stopped") last_kinds_.clear();
  state_ = std::move(state);
  message_ = std::move(message);
  woken_ = true;
  changed_.notify_all();
}

void ClusterRun::wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  changed_.notify_all();
}

}  // namespace keelson::sync::engine
