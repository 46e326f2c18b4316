#include "support/capacity_ledger.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

namespace keelson::test {
namespace {

/// Far above the error of summing a few fractions, and far below the worth of one pod.
constexpr double rounding_error = 1e-12;

template <class Map>
typename Map::mapped_type value_at(const Map& map, const std::string& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : typename Map::mapped_type{};
}

int sum_of(const std::map<std::string, int>& counts) {
  int sum = 0;
  for (const auto& [key, count] : counts) sum += count;
  return sum;
}

}  // namespace

double Promise::capacity_floor() const {
  if (max_unavailable.is_percent) return std::max(0.0, 1 - max_unavailable.value / 100.0);
  double floor = 1;
  for (const auto& [name, size] : shards) {
    if (size > 0) floor = std::min(floor, 1 - static_cast<double>(max_unavailable.value) / size);
  }
  return std::max(0.0, floor);
}

int Promise::least_ready(int size) const {
  const int value = max_unavailable.value;
  return std::max(0, size - (max_unavailable.is_percent ? size * value / 100 : value));
}

int Promise::most_pods(int size) const {
  const int surge = max_surge.is_percent ? (size * max_surge.value + 99) / 100 : max_surge.value;
  return size + (surge == 0 && size > 0 && least_ready(size) == size ? 1 : surge);
}

bool CapacityReport::complete(const Promise& promise, const std::string& version) const {
  return std::ranges::all_of(promise.shards, [&](const auto& shard) {
    const auto& [name, size] = shard;
    const auto by_version = value_at(ready, name);
    const bool any = version.empty() || promise.unchanged.contains(name);
    return value_at(pods, name) == size &&
           (any ? sum_of(by_version) : value_at(by_version, version)) == size;
  });
}

void CapacityLedger::adopt(const PodFacts& pod) {
  pods_.emplace(pod.uid, pod);
  count(pod, +1);
  note_if_complete(pod.shard);
}

void CapacityLedger::begin_change(Promise next) {
  previous_ = std::exchange(promise_, std::move(next));
  std::erase_if(once_complete_, [&](const std::string& shard) {
    return !previous_->shards.contains(shard);  // It has been removed, and may come back as new.
  });
}

void CapacityLedger::start_over() {
  report_ = {.violations = report_.violations, .pods = report_.pods, .ready = report_.ready};
  for (const auto& [uid, pod] : pods_) note(pod);
  note_capacity();
}

void CapacityLedger::record(const PodFacts& pod, bool removed) {
  const double capacity_before = capacity(promise_);
  const double previous_capacity_before = previous_ ? capacity(*previous_) : 0;

  const auto old = pods_.extract(pod.uid);
  const PodFacts* before = old ? &old.mapped() : nullptr;
  const PodFacts* after = removed ? nullptr : &pod;
  if (before != nullptr) count(*before, -1);
  if (after != nullptr) {
    count(pod, +1);
    note(pod);
    pods_.emplace(pod.uid, pod);
  }

  if ((before != nullptr || after != nullptr) && !exempt_.contains(pod.name) &&
      !(previous_ && judge(*previous_, before, after, previous_capacity_before).empty())) {
    for (const std::string& violation : judge(promise_, before, after, capacity_before)) {
      report_.violations.push_back(fmt::format("pod {}: {}", pod.name, violation));
    }
  }
  if (removed) exempt_.erase(pod.name);

  note_if_complete(pod.shard);
  note_capacity();
}

std::vector<std::string> CapacityLedger::judge(const Promise& promise, const PodFacts* before,
                                               const PodFacts* after,
                                               double capacity_before) const {
  std::vector<std::string> found;
  const std::string& shard = (before != nullptr ? before : after)->shard;
  const int size = value_at(promise.shards, shard);

  if (before == nullptr) {
    const auto pods = std::ranges::count_if(pods_, [&](const auto& entry) {
      return entry.second.shard == shard && !exempt_.contains(entry.second.name);
    });
    if (pods > promise.most_pods(size)) {
      found.push_back(fmt::format("shard {} has {} pods, and may have {}", shard, pods,
                                  promise.most_pods(size)));
    }
    return found;
  }
  if (!before->ready) return found;

  const bool still_ready = after != nullptr && after->ready && after->shard == shard;
  if (still_ready && after->containers != before->containers) {
    found.emplace_back("a container was restarted while the pod counted as ready");
  }
  if (!still_ready && ready_in(shard) < promise.least_ready(size)) {
    found.push_back(fmt::format("shard {} fell to {} ready pods, and needs {}", shard,
                                ready_in(shard), promise.least_ready(size)));
  }
  const double now = capacity(promise);
  if (now < std::min(capacity_before, promise.capacity_floor()) - rounding_error) {
    found.push_back(fmt::format("capacity fell from {:.1f}% to {:.1f}%, and its floor is {:.1f}%",
                                100 * capacity_before, 100 * now, 100 * promise.capacity_floor()));
  }
  return found;
}

double CapacityLedger::capacity(const Promise& promise) const {
  std::set<std::string> versions;
  std::vector<std::pair<std::string, int>> counted;
  for (const auto& [shard, size] : promise.shards) {
    if (size == 0 || !once_complete_.contains(shard)) continue;
    counted.emplace_back(shard, size);
    if (promise.unchanged.contains(shard)) continue;
    for (const auto& [version, ready] : report_.ready.at(shard)) versions.insert(version);
  }
  if (versions.empty()) versions.insert("any");

  double sum = 0;
  for (const std::string& version : versions) {
    double weakest = 1;
    for (const auto& [shard, size] : counted) {
      const int ready = promise.unchanged.contains(shard)
                            ? ready_in(shard)
                            : value_at(report_.ready.at(shard), version);
      weakest = std::min(weakest, static_cast<double>(ready) / size);
    }
    sum += weakest;
  }
  return sum;
}

void CapacityLedger::count(const PodFacts& pod, int change) {
  report_.pods[pod.shard] += change;
  auto& ready = report_.ready[pod.shard];
  if (!pod.ready) return;
  ready[pod.version] += change;
  if (ready[pod.version] == 0) ready.erase(pod.version);
}

void CapacityLedger::note(const PodFacts& pod) {
  report_.most_pods[pod.shard] = std::max(report_.most_pods[pod.shard], report_.pods[pod.shard]);
  report_.uids.insert(pod.uid);
  if (!pod.ip.empty()) report_.ips.insert(pod.ip);
  if (!pod.node.empty()) report_.nodes.insert(pod.node);
}

void CapacityLedger::note_capacity() {
  const double now = std::max(capacity(promise_), previous_ ? capacity(*previous_) : 0);
  report_.lowest_capacity = std::min(report_.lowest_capacity, now);
}

void CapacityLedger::note_if_complete(const std::string& shard) {
  const int size = value_at(promise_.shards, shard);
  if (size > 0 && ready_in(shard) >= size) once_complete_.insert(shard);
}

int CapacityLedger::ready_in(const std::string& shard) const {
  return sum_of(value_at(report_.ready, shard));
}

}  // namespace keelson::test
