#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include <keelson/core/time.h>

#include "facts.h"
#include "restart.h"

namespace keelson::rollout {

/// The waits of one group that are timed on our own clock, since a node's may differ and a
/// condition's timestamp has whole seconds. A new process starts them over, which is safe.
class Timers {
 public:
  /// Starts a pass, and forgets the pods that the last one didn't ask about.
  void begin(Instant now, Time wall);

  [[nodiscard]] Instant now() const { return now_; }
  [[nodiscard]] Time wall() const { return wall_; }

  // Each of these that says no also asks for another pass, if time alone will change the answer.

  bool reached(Instant instant);
  bool reached(Time time);
  /// Whether `delay` has passed since the pod was first asked about.
  bool drained(const PodFacts& pod, Duration delay);
  /// Whether a starting pod runs what its spec says.
  bool restarted(const PodFacts& pod);
  /// Whether a starting pod's resize is to be sent now.
  bool resize_due(const PodFacts& pod);

  /// Says that this pass has asked about every pod that it cares for.
  void end_survey() { surveyed_ = true; }

  /// When the next pass is due.
  [[nodiscard]] std::optional<Duration> wake() const { return wake_; }

  void wake_in(Duration left);

 private:
  template <class T>
  struct PerPod {
    std::unordered_map<std::string, T> current;
    std::unordered_map<std::string, T> previous;

    T& at(const std::string& uid, const T& fresh) {
      current.insert(previous.extract(uid));
      return current.try_emplace(uid, fresh).first->second;
    }
    void turn() { previous = std::exchange(current, {}); }
  };

  bool runs_new_images(const PodFacts& pod);

  bool surveyed_ = false;
  Instant now_;
  Time wall_;
  std::optional<Duration> wake_;
  PerPod<Instant> unready_since_;
  PerPod<RestartWitness> witnesses_;
};

}  // namespace keelson::rollout
