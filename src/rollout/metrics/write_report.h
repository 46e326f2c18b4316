#pragma once

#include <keelson/client/client.h>

#include "knowledge.h"
#include "series.h"

namespace keelson::rollout::telemetry {

/// Counts and logs the request if it is a write, and counts it if it lists workers.
void report_request(const RequestInfo& request, const Feeds& feeds, SeriesTable& table,
                    Instant now);

inline double milliseconds_of(Duration duration) {
  return std::chrono::duration<double, std::milli>(duration).count();
}

}  // namespace keelson::rollout::telemetry
