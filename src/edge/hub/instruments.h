#pragma once

#include <keelson/runtime/metrics.h>

namespace keelson::edge::hub {

/// A hub's own metrics. The default does nothing.
struct Instruments {
  Gauge in_step;
  Gauge unacknowledged_bytes;
  Counter deliveries;
  Counter objects_sent;
  Counter objects_withdrawn;
  Counter answered;    ///< By the API server, with any status.
  Counter unanswered;  ///< The API server wasn't reached.
  Counter denied;
  Counter throttled;
  Counter leases_renewed;
  Counter leases_failed;
  Histogram forwarding_seconds;
  Counter tolerations_written;

  [[nodiscard]] static Instruments in(const Metrics& metrics);
};

}  // namespace keelson::edge::hub
