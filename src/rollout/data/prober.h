#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_map>

#include <keelson/core/clock.h>
#include <keelson/core/key.h>

#include "check_plan.h"
#include "health.h"

namespace keelson {
class Manager;
}

namespace keelson::rollout {

struct PodFacts;

struct ProberOptions {
  Duration period = std::chrono::seconds(5);
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
  /// Pods whose last check failed get at most half, so that a dead rack doesn't hold up the rest.
  std::size_t max_in_flight = 256;
  Clock* clock = nullptr;  ///< Null: the system's.
  /// Nothing is sent while this says no. Empty: always yes.
  std::function<bool()> may_send;
};

/// Sends the HTTP health checks of a whole process, from one thread. Thread-safe.
class Prober {
 public:
  using Listener = std::function<void(const Key& worker)>;
  using Observer = std::function<void(const CheckPlan& plan, bool success, Duration took)>;

  explicit Prober(ProberOptions options = {});
  Prober(const Prober&) = delete;
  Prober& operator=(const Prober&) = delete;
  ~Prober();

  // Set these before `run`, on whose thread they are called.

  /// Hears of each change of a verdict, as the pod's `Checkups` do.
  void on_change(Listener listener);
  /// Hears of each finished request.
  void on_answer(Observer observer);

  /// Sends checks until `stop` fires, and then abandons those in flight.
  Result<> run(const std::stop_token& stop);

  /// Nothing if the pod is not being checked. A verdict on an earlier state of it reads as unknown.
  [[nodiscard]] std::optional<Health> last(const PodFacts& pod) const;

 private:
  friend class Checkups;
  struct Probe;
  struct State;
  std::unique_ptr<State> state_;
};

/// A prober that runs while the manager leads.
std::shared_ptr<Prober> add_prober(Manager& manager);

/// The checks of one owner's pods, which end with it. One thread uses it at a time.
class Checkups {
 public:
  /// Checks nothing: every pod is unknown.
  Checkups() = default;
  /// `changed` is called on the prober's thread when a pod's state, acknowledgement or problem
  /// changes. A last call may follow this object's end.
  Checkups(std::shared_ptr<Prober> prober, std::function<void()> changed);
  Checkups(Checkups&& other) noexcept;
  Checkups& operator=(Checkups&& other) noexcept;
  ~Checkups();

  void begin() { ++pass_; }
  /// The verdict on this template and run of the pod, which is checked by `plan` from now on. It is
  /// unknown, and nothing is sent, unless the pod's containers are ready and its template is
  /// `applied`.
  Health of(const std::shared_ptr<const CheckPlan>& plan, const PodFacts& pod, bool applied);
  /// Forgets the pods that were not asked about since `begin`.
  void end();

 private:
  struct Entry {
    std::shared_ptr<Prober::Probe> probe;
    std::uint64_t pass = 0;
  };

  std::shared_ptr<Prober> prober_;
  std::shared_ptr<const std::function<void()>> changed_;
  std::unordered_map<std::string, Entry> entries_;  ///< By the pod's UID.
  std::uint64_t pass_ = 0;
};

}  // namespace keelson::rollout
