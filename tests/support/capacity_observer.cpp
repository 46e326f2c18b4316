#include "support/capacity_observer.h"

#include <algorithm>
#include <stdexcept>

#include <keelson/api/core/v1.h>
#include <keelson/core/clock.h>
#include <keelson/core/text.h>

#include "support/pod_facts.h"

namespace keelson::test {
namespace {

using core::v1::Pod;

/// Resource versions are numbers in etcd, which is all that the tests run on.
std::int64_t revision_of(std::string_view version) { return parse_int(version).value_or(0); }

}  // namespace

PodFacts facts_of(const Pod& pod, const ObserverOptions& options) {
  PodFacts facts{.uid = std::string(pod.uid()),
                 .name = std::string(pod.name()),
                 .shard = std::string(pod.label(options.shard_label).value_or("")),
                 .ip = std::string(pod.status().pod_ip()),
                 .node = std::string(pod.spec().node_name())};
  bool withdrawn = pod.metadata().deletion_timestamp().has_value();
  for (const auto condition : pod.status().conditions()) {
    if (condition.type() == "Ready") facts.ready = condition.status() == "True";
    if (condition.type() == "keelson.dev/serving" && condition.status() == "False")
      withdrawn = true;
  }
  facts.ready = facts.ready && !withdrawn;
  for (const auto container : pod.status().container_statuses()) {
    facts.version.append(facts.version.empty() ? "" : ",").append(container.image());
    facts.containers.append(container.container_id());
  }
  if (!options.version_label.empty()) facts.version = pod.label(options.version_label).value_or("");
  return facts;
}

CapacityObserver::CapacityObserver(Client client, ObserverOptions options)
    : client_(std::move(client)), options_(std::move(options)), ledger_(options_.promise) {
  options_.selector += (options_.selector.empty() ? "" : ",") + options_.shard_label;
  const auto existing =
      client_.api<Pod>(options_.ns).list({.label_selector = options_.selector}).value();
  for (const Pod& pod : existing.items) {
    ledger_.adopt(facts_of(pod, options_));
    versions_[std::string(pod.uid())] = revision_of(pod.resource_version());
  }
  ledger_.start_over();
  reached_ = revision_of(existing.resource_version);
  watcher_ = std::jthread(
      [this, version = existing.resource_version](std::stop_token stop) { follow(version, stop); });
}

void CapacityObserver::follow(std::string version, const std::stop_token& stop) {
  const auto watch_once = [&]() -> Result<> {
    auto watch = KEELSON_TRY(
        client_.watch(Pod::resource(), options_.ns,
                      {.label_selector = options_.selector, .resource_version = version}, stop));
    while (const auto event = KEELSON_TRY(watch.next(stop))) {
      version = event->object.resource_version();
      record(event->type, event->object);
    }
    return {};
  };
  do {
    if (const Result<> ended = watch_once(); failed_with(ended, Code::expired)) {
      const std::lock_guard lock(mutex_);
      failure_ = "the observer has missed events: " + ended.error().text();
      advanced_.notify_all();
      return;
    }
  } while (Clock::system().sleep_for(std::chrono::milliseconds(100), stop));
}

void CapacityObserver::record(EventType type, const Object& object) {
  const std::lock_guard lock(mutex_);
  reached_ = revision_of(object.resource_version());
  if (type != EventType::bookmark) {
    const PodFacts facts = facts_of(Pod(object), options_);
    if (type == EventType::deleted) {
      ledger_.pod_removed(facts);
      versions_.erase(facts.uid);
    } else {
      ledger_.pod_changed(facts);
      versions_[facts.uid] = reached_;
    }
  }
  advanced_.notify_all();
}

std::unique_lock<std::mutex> CapacityObserver::catch_up() {
  const auto now =
      client_.api<Pod>(options_.ns).list({.label_selector = options_.selector}).value();
  std::map<std::string, std::int64_t> wanted;
  for (const Pod& pod : now.items) {
    wanted[std::string(pod.uid())] = revision_of(pod.resource_version());
  }
  // The list's own version may belong to another kind's write, which the watch never reaches.
  std::unique_lock lock(mutex_);
  const bool arrived = advanced_.wait_for(lock, std::chrono::minutes(1), [&] {
    return !failure_.empty() || reached_ >= revision_of(now.resource_version) ||
           versions_ == wanted;
  });
  if (!failure_.empty()) throw std::runtime_error(failure_);
  if (!arrived) throw std::runtime_error("the observer's watch is stuck");
  return lock;
}

CapacityReport CapacityObserver::report() {
  const auto lock = catch_up();
  return ledger_.report();
}

bool CapacityObserver::complete(const std::string& version) const {
  const std::lock_guard lock(mutex_);
  if (!failure_.empty()) throw std::runtime_error(failure_);
  return ledger_.report().complete(options_.promise, version);
}

void CapacityObserver::exempt(const std::string& pod_name) {
  const auto lock = catch_up();
  ledger_.exempt(pod_name);
}

void CapacityObserver::change(Promise next, const std::function<void()>& edit) {
  {
    const auto lock = catch_up();
    options_.promise = next;
    ledger_.begin_change(std::move(next));
  }
  edit();
  const auto lock = catch_up();
  ledger_.end_change();
}

void CapacityObserver::start_over() {
  const auto lock = catch_up();
  ledger_.start_over();
}

}  // namespace keelson::test
