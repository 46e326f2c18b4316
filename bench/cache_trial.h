#pragma once

#include <array>
#include <stop_token>
#include <string>
#include <vector>

#include "fleet.h"

namespace keelson::bench {

/// Events a second. The fewer, the more of their cost is that of waking up.
inline constexpr std::array event_rates = {100, 1000};

struct TrialSettings {
  int objects = standard_fleet_size;
  int rounds = 3;
  int settle = 5;  ///< Seconds from a sync to the reading of memory.
  int window = 2;  ///< Seconds of events, for each rate and round.
  std::string client_node;
  std::string recording;  ///< The file to record the traffic in.
  bool hold = false;
};

/// Seconds and bytes. Those of a list are net of `empty_resident` and `empty_cpu`.
struct Figures {
  std::string name;
  std::string ours;  ///< For a peer, the name of the figures to compare with.
  double empty_resident = 0;
  double empty_cpu = 0;
  double resident = 0;
  double relist_peak = 0;
  double sync_cpu = 0;
  double received = 0;
  std::array<double, event_rates.size()> event_cpu{};
};

struct TrialResult {
  std::vector<Figures> contenders;
  Figures floor;                ///< curl's, which has no figures of memory.
  double object_bytes = 0;      ///< The mean, on the wire.
  double greeter_resident = 0;  ///< On the standard fleet.
};

/// Starts a cluster, and takes each contender through an empty list, a sync, events and a relist.
Result<TrialResult> run_cache_trial(FleetKind kind, const TrialSettings& settings,
                                    const std::stop_token& stop);

}  // namespace keelson::bench
