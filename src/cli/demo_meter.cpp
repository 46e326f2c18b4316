#include "demo_meter.h"

#include <algorithm>

#include <keelson/rollout/kinds.h>

namespace keelson::cli {
namespace {

bool is_serving(const core::v1::Pod& pod) {
  bool ready = false;
  for (const auto condition : pod.status().conditions()) {
    if (condition.type() == "Ready") ready = condition.status() == "True";
    if (condition.type() == rollout::serving_gate && condition.status() != "True") return false;
  }
  return ready && !pod.metadata().deletion_timestamp();
}

}  // namespace

Result<std::unique_ptr<DemoMeter>> DemoMeter::start(const Client& client,
                                                    std::map<std::string, int> sizes,
                                                    std::stop_token stop) {
  auto meter = std::make_unique<DemoMeter>(client, std::move(sizes));
  KEELSON_TRY(meter->pods_.wait_synced(stop));
  meter->subscription_.wait_caught_up(stop);
  const std::scoped_lock lock(meter->mutex_);
  meter->reading_ = {};
  return meter;
}

DemoMeter::DemoMeter(const Client& client, std::map<std::string, int> sizes)
    : sizes_(std::move(sizes)),
      pods_(client, {.ns = client.config().ns}),
      subscription_(pods_.subscribe(
          {.added = [this](const core::v1::Pod& pod) { count({}, pod); },
           .updated = [this](const auto& before, const auto& after) { count(before, after); },
           .deleted = [this](const core::v1::Pod& pod) { count(pod, {}); }})) {}

DemoMeter::Reading DemoMeter::reading() const {
  const std::scoped_lock lock(mutex_);
  return reading_;
}

void DemoMeter::count(const core::v1::Pod& before, const core::v1::Pod& after) {
  const std::scoped_lock lock(mutex_);
  if (!before) ++reading_.pods_created;
  for (const auto& [pod, change] : {std::pair(&before, -1), std::pair(&after, 1)}) {
    if (!is_serving(*pod)) continue;
    const std::string image(pod->status().container_statuses()[0].image());
    ready_[image][std::string(pod->label(rollout::set_label).value_or(""))] += change;
  }

  double capacity = 0;
  for (auto& [image, ready] : ready_) {
    double weakest = 1;
    for (const auto& [set, size] : sizes_) weakest = std::min(weakest, 1.0 * ready[set] / size);
    capacity += weakest;
  }
  reading_.lowest_capacity = std::min(reading_.lowest_capacity, capacity);
}

}  // namespace keelson::cli
