#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include <keelson/client/client.h>
#include <keelson/core/clock.h>
#include <keelson/sandbox/cluster.h>

#include "job.h"
#include "member.h"
#include "record.h"

namespace keelson::badday {

struct Settings {
  std::uint64_t seed = 1;
  Duration length{};   ///< Of the faults. Zero: each strikes once, as briefly as it can.
  std::string folder;  ///< For the logs. Empty: the cluster's, which goes with it.

  /// Only then are the limits of time and growth applied in full.
  [[nodiscard]] bool is_long() const { return length >= std::chrono::minutes(10); }
};

/// What the jobs share. The cluster is `test::cluster()`, with three simulated nodes and the real
/// one, so **every pod needs a node selector**: `kubernetes.io/hostname: real-node`, or
/// `simulated_label`. Thread-safe, and whatever goes wrong throws.
class Day {
 public:
  /// Its value is `true`.
  static constexpr std::string_view simulated_label = "badday.keelson.dev/simulated";

  /// Moves the calling thread into the real node's network.
  explicit Day(Settings settings);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// The administrator's. It has no proxy and is never throttled, but meets the restarts.
  [[nodiscard]] const Client& client() const { return client_; }
  [[nodiscard]] const sandbox::RealNode& node() const { return node_; }
  [[nodiscard]] Record& record() { return record_; }

  /// An object of a built-in kind.
  void apply(std::string_view json) const;
  /// The kubeconfig of a new user, who may do anything but can be throttled.
  [[nodiscard]] static std::string add_user(const std::string& name);
  /// Pods can be made in it at once.
  void make_namespace(const std::string& name) const;
  /// Runs `keelson` as the administrator. A failure doesn't throw.
  [[nodiscard]] Output keelson(std::vector<std::string> arguments) const;

  /// It runs until the day ends, and the harness watches its memory, descriptors and writes.
  Member& launch(Launch launch);
  [[nodiscard]] std::vector<Member*> members();
  /// Whether a fault must leave it alive.
  [[nodiscard]] bool spares(const Member& member) const {
    return settings_.is_long() && member.launch().elder;
  }

  /// Prints a line, with the time in UTC, as the logs have it.
  void say(std::string_view text) const;
  /// Fails the run, which goes on.
  void breach(const std::string& text);
  [[nodiscard]] Lines breaches() const;

  /// Runs `outage`, in which nobody can be expected to take `what` over: see `calm_since`.
  void disturb(const std::string& what, const std::function<void()>& outage);
  /// When the last outage of `what` ended, or now if one goes on. It is `api` or `database`.
  [[nodiscard]] Instant calm_since(const std::string& what) const;

 private:
  struct Outages {
    int under_way = 0;
    Instant ended;
  };

  Settings settings_;
  Instant began_ = Clock::system().now();
  sandbox::RealNode node_;
  Client client_;
  Record record_;
  mutable std::mutex mutex_;
  std::list<Member> members_;
  std::map<std::string, Outages> outages_;
  Lines breaches_;
};

/// Polls until `condition` holds; if it throws, it doesn't. The patience only ends a run that has
/// failed, by throwing an error that names `what`.
void await(std::string_view what, const std::function<bool()>& condition,
           Duration patience = std::chrono::minutes(4));

/// False if `stop` fired first.
bool pause(Duration time, const std::stop_token& stop = {});

}  // namespace keelson::badday
