#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include <keelson/core/hash.h>
#include <keelson/core/text.h>
#include <keelson/sync/mirror.h>

namespace keelson::sync::fakes {

inline Kind kind_called(const std::string& plural) {
  return {{"example.com", "v1", plural, plural}};
}

/// A cluster in memory, with one log of changes.
class FakeSource : public Source {
 public:
  explicit FakeSource(const std::vector<std::string>& plurals = {"things"}) {
    for (const std::string& plural : plurals) objects_[plural];
  }

  void put(const std::string& name, const std::string& plural = "things") {
    change(plural, name, false);
  }
  void erase(const std::string& name) { change("things", name, true); }
  /// Watches from before now fail as expired.
  void compact() {
    const std::lock_guard lock(mutex_);
    compacted_ = log_.size();
  }
  [[nodiscard]] std::map<std::string, std::string> versions(const std::string& plural = "things") {
    const std::lock_guard lock(mutex_);
    std::map<std::string, std::string> all;
    for (const auto& [name, at] : objects_[plural]) all[name] = std::to_string(at);
    return all;
  }

  // Set these before the mirror starts.
  std::size_t padding = 0;
  std::function<Result<>(const Resource&, const std::stop_token&)> before_list;

  std::atomic<int> lists = 0;
  std::atomic<int> events_read = 0;

  Result<Offer> discover(const std::stop_token& /*stop*/) override {
    const std::lock_guard lock(mutex_);
    Offer offer;
    for (const auto& [plural, names] : objects_) offer.kinds.push_back(kind_called(plural));
    return offer;
  }

  Result<std::string> list(const Resource& resource, const EachObject& each,
                           const std::stop_token& stop) override {
    if (before_list) KEELSON_TRY(before_list(resource, stop));
    std::unique_lock lock(mutex_);
    const auto names = objects_[resource.plural];
    const std::size_t position = log_.size();
    lock.unlock();
    for (const auto& [name, at] : names) KEELSON_TRY(each(state_of(name, at, false)));
    ++lists;
    return std::to_string(position);
  }

  Result<> watch(const Resource& resource, const std::string& position, const EachEvent& each,
                 const std::stop_token& stop) override {
    KEELSON_TRY(each({}));
    for (std::size_t at = std::stoul(position); !stop.stop_requested();) {
      std::unique_lock lock(mutex_);
      if (at < compacted_) return fail(Code::expired, "too old");
      if (!changed_.wait(lock, stop, [&] { return at < log_.size(); })) break;
      const Entry entry = log_[at++];
      lock.unlock();
      if (entry.plural != resource.plural) continue;
      KEELSON_TRY(each({state_of(entry.name, at, entry.removed), std::to_string(at)}));
      ++events_read;
    }
    return fail(Code::cancelled, "stopped");
  }

  [[nodiscard]] bool is_ahead(std::string_view version, std::string_view position) const override {
    return parse_int(version) > parse_int(position);
  }

 private:
  struct Entry {
    std::string plural;
    std::string name;
    bool removed;
  };

  void change(const std::string& plural, const std::string& name, bool removed) {
    const std::lock_guard lock(mutex_);
    log_.push_back({plural, name, removed});
    objects_[plural][name] = log_.size();
    if (removed) objects_[plural].erase(name);
    changed_.notify_all();
  }

  [[nodiscard]] Change state_of(const std::string& name, std::size_t at, bool removed) const {
    const std::string version = std::to_string(at);
    return {{"ns", name}, "", version, version + std::string(padding, ' '), removed};
  }

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::map<std::string, std::map<std::string, std::size_t>> objects_;
  std::vector<Entry> log_;
  std::size_t compacted_ = 0;
};

/// Takes whatever it is given, replays included, so that it shows what the mirror sent.
class FakeStore : public Store {
 public:
  struct Shelf {
    std::map<std::string, Stamp> stamps;
    std::vector<std::string> log;  ///< `name=version`, or `name-` for a removal.
    std::vector<std::string> gaps;
    std::string position;
    int batches = 0;
  };

  // Set these before the mirror starts.
  std::function<Result<>(const Batch&)> before_apply;
  std::function<Result<>(const Batch&)> after_apply;

  std::atomic<bool> wants_recheck = false;
  std::atomic<int> trims = 0;

  [[nodiscard]] Shelf shelf(const std::string& plural = "things", const std::string& id = "a") {
    const std::lock_guard lock(mutex_);
    return shelves_[id + "/" + plural + ".example.com"];
  }
  void tamper(const std::function<void(Shelf&)>& edit) {
    const std::lock_guard lock(mutex_);
    edit(shelves_["a/things.example.com"]);
  }
  [[nodiscard]] std::map<std::string, std::string> versions(const std::string& plural = "things",
                                                            const std::string& id = "a") {
    const std::lock_guard lock(mutex_);
    std::map<std::string, std::string> all;
    const Shelf& found = shelves_[id + "/" + plural + ".example.com"];
    for (const auto& [name, stamp] : found.stamps) all[name] = stamp.version;
    return all;
  }

  Result<Claim> claim(const std::string& cluster, const std::string& /*writer*/) override {
    return Claim{cluster, 1};
  }
  Result<std::string> open_kind(const Claim& claim, const Kind& kind) override {
    const std::lock_guard lock(mutex_);
    return shelves_[claim.cluster + "/" + kind.resource.name()].position;
  }
  Result<> scan(const Claim& claim, const std::string& kind,
                const std::function<void(Stamp)>& visit) override {
    const std::lock_guard lock(mutex_);
    for (const auto& [name, stamp] : shelves_[claim.cluster + "/" + kind].stamps) visit(stamp);
    return {};
  }
  Result<std::size_t> apply(const Claim& claim, const Batch& batch) override {
    if (before_apply) KEELSON_TRY(before_apply(batch));
    std::unique_lock lock(mutex_);
    Shelf& to = shelves_[claim.cluster + "/" + batch.kind];
    for (const Change& change : batch.changes) {
      const std::string& name = change.key.name;
      to.log.push_back(name + (change.removed ? "-" : "=" + change.version));
      to.stamps[name] = {change.key, change.uid, change.version, hash64(change.json)};
      if (change.removed) to.stamps.erase(name);
    }
    if (!batch.gap.empty()) to.gaps.push_back(batch.gap);
    to.position = batch.position.value_or(to.position);
    ++to.batches;
    lock.unlock();
    if (after_apply) KEELSON_TRY(after_apply(batch));
    return batch.changes.size();
  }
  [[nodiscard]] std::size_t max_writers() const override { return 16; }
  Result<std::vector<std::string>> report(const Claim& /*claim*/, const Report& report) override {
    std::vector<std::string> kinds;
    if (report.kinds.empty() || !wants_recheck.exchange(false)) return kinds;
    for (const Progress& each : report.kinds) kinds.push_back(each.kind);
    return kinds;
  }
  Result<bool> trim(const Retention& /*retention*/) override { return ++trims < 3; }

 private:
  std::mutex mutex_;
  std::map<std::string, Shelf> shelves_;
};

inline MirrorOptions hasty() {
  using std::chrono::milliseconds;
  return {.discovery_interval = milliseconds(100),
          .report_interval = milliseconds(20),
          .backoff = {.initial = milliseconds(5), .limit = milliseconds(50)}};
}

/// A mirror of the cluster `a` that runs for as long as this lives.
class Running {
 public:
  Running(Store& store, std::shared_ptr<Source> source, MirrorOptions options = hasty())
      : mirror_(store, std::move(options)) {
    mirror_.add("a", {std::move(source)});
    thread_ = std::jthread([this](const std::stop_token& stop) {
      [[maybe_unused]] const Result<> outcome = mirror_.run(stop);
    });
  }

  [[nodiscard]] ClusterState cluster() const { return mirror_.state().front(); }
  /// Of the kind whose name starts so.
  [[nodiscard]] KindState kind(std::string_view name = "things") const {
    for (const KindState& each : cluster().kinds) {
      if (each.progress.kind.starts_with(name)) return each;
    }
    return {};
  }
  [[nodiscard]] bool watching(std::string_view name = "things") const {
    return kind(name).progress.state == "watching";
  }

 private:
  Mirror mirror_;
  std::jthread thread_;
};

/// The sum of a metric's series in a scrape.
inline double metric(const std::string& scrape, const std::string& name) {
  double sum = 0;
  for (const std::string_view line : split(scrape, '\n')) {
    if (line.starts_with(name + " ") || line.starts_with(name + "{")) {
      sum += std::stod(std::string(line.substr(line.rfind(' '))));
    }
  }
  return sum;
}

}  // namespace keelson::sync::fakes
