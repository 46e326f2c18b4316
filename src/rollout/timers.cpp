#include "timers.h"

#include <algorithm>

namespace keelson::rollout {

void Timers::begin(Instant now, Time wall) {
  now_ = now;
  wall_ = wall;
  wake_.reset();
  // A pass that ended before it looked at the pods has no say.
  if (std::exchange(surveyed_, false)) {
    unready_since_.turn();
    witnesses_.turn();
  }
}

bool Timers::reached(Instant instant) {
  if (instant > now_) wake_in(instant - now_);
  return instant <= now_;
}

bool Timers::reached(Time time) {
  if (time > wall_) wake_in(time - wall_);
  return time <= wall_;
}

bool Timers::drained(const PodFacts& pod, Duration delay) {
  return reached(unready_since_.at(pod.uid, now_) + delay);
}

bool Timers::restarted(const PodFacts& pod) {
  return runs_new_images(pod) && pod.restart->resize == Resize::done;
}

// A kubelet lowers a memory limit only once it knows the container's usage. If it is asked too soon
// after a restart, it backs off for minutes.
bool Timers::resize_due(const PodFacts& pod) {
  constexpr std::chrono::seconds first_statistics{15};
  const Restart& restart = *pod.restart;
  if (restart.resize != Resize::unsent) return false;
  const auto restarts = [](const ContainerFacts& each) { return each.before.has_value(); };
  if (!restart.lowers_memory || std::ranges::none_of(restart.containers, restarts)) return true;
  return runs_new_images(pod) && drained(pod, first_statistics);
}

bool Timers::runs_new_images(const PodFacts& pod) {
  const auto verdict = witnesses_.at(pod.uid, {}).judge(*pod.restart, now_);
  if (verdict.ask_again) wake_in(*verdict.ask_again);
  return verdict.done;
}

void Timers::wake_in(Duration left) { wake_ = std::min(left, wake_.value_or(left)); }

}  // namespace keelson::rollout
